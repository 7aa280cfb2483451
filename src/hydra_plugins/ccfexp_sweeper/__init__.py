"""Hydra accepts sweepers only from this namespace, and every Hydra program imports all of it.

So this stays a shell, and the work is in `ccfexp.sweeps`.
"""
