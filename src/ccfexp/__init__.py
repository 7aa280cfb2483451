"""An experiment runner for causal recommendation."""

import os

# By default torch's idle threads spin for milliseconds. On a busy machine they then keep the cores
# from the threads that they wait for, and training runs a hundred times slower. This is read when
# torch is first imported.
if "OMP_WAIT_POLICY" not in os.environ:
    os.environ.setdefault("GOMP_SPINCOUNT", "1000")
