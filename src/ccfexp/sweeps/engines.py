"""What each of Hydra's launchers needs from a sweep."""

import os
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from omegaconf import DictConfig, open_dict

# Even with usage statistics off, a starting Ray node asks cloud metadata addresses over plain HTTP
# where it runs. A proxy on a closed local port keeps those requests on this machine.
PRIVATE_RAY = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on any system, this makes Ray listen on loopback
    "http_proxy": "http://127.0.0.1:9",
    "no_proxy": "127.0.0.1,localhost",
}


def is_serial(launcher: DictConfig) -> bool:
    return bool(launcher._target_.endswith("BasicLauncher"))


def threads_per_job(launcher: DictConfig) -> int | None:
    """A job's share of the cores, or None to leave it to torch."""
    if "n_jobs" in launcher:
        import joblib

        return max(1, int(joblib.cpu_count() // joblib.effective_n_jobs(launcher.n_jobs)))
    if "ray" in launcher:
        return max(1, int(launcher.ray.remote.get("num_cpus", 1)))
    cpus: Any = launcher.get("cpus_per_task")
    return cpus if cpus else None


def launching_scope(launcher: DictConfig) -> AbstractContextManager[None]:
    if "submitit_folder" not in launcher:
        return nullcontext()
    from ccfexp.sweeps.slurm import patient_arrays

    return patient_arrays()


def prepare_environment(launcher: DictConfig) -> dict[str, str]:
    """Set what the engine must start under, and return what each job should put back."""
    if "ray" not in launcher:
        return {}
    init = launcher.ray.init
    init.address = init.get("address") or os.environ.get("RAY_ADDRESS") or "local"
    if init.address != "local":
        with open_dict(init):  # Hydra would set it, and Ray refuses it for a running cluster
            init.object_store_memory = None
        return {}
    before = {name: os.environ.get(name, "") for name in ("http_proxy", "no_proxy")}
    os.environ.update(PRIVATE_RAY)
    return before
