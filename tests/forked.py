"""`python -m MODULE` in a process that has already spent the seconds on importing the libraries."""

import multiprocessing
import os
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(
    ["pytorch_lightning", "torch._dynamo", "pandas", "scipy.stats", "matplotlib.figure", "optuna"]
)


def run_module(module, arguments, cwd, timeout):
    with tempfile.TemporaryDirectory() as folder:
        outputs = [Path(folder, name) for name in ("stdout", "stderr")]
        process = _CONTEXT.Process(
            target=_main, args=(module, arguments, cwd, dict(os.environ), outputs)
        )
        process.start()
        process.join(timeout)
        process.kill()
        return subprocess.CompletedProcess(
            module, process.exitcode, *(p.read_text() for p in outputs)
        )


def _main(module, arguments, cwd, env, outputs):
    for descriptor, path in enumerate(outputs, 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), descriptor)
    os.environ.clear()
    os.environ.update(env)
    os.chdir(cwd)
    sys.path.insert(0, str(cwd))
    sys.argv = [module, *arguments]
    runpy.run_module(module, run_name="__main__", alter_sys=True)
