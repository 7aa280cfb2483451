"""Sweeps on a real Ray cluster on loopback, and on a stand-in for Slurm's commands."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
import pytest

from ccfexp.sweeps.engines import PRIVATE_RAY
from tests.helpers import TINY, results_in
from tests.sweeps.test_sweeps import findings, sweep

# In its second epoch it says where it is, and waits while a file named "hold" is there.
# One named "step" lets it go on to the third.
SLOW = """
import os, time
from pathlib import Path
from ccfexp.frameworks.base import Framework

class Slow(Framework):
    def start_epoch(self, epoch):
        here = Path(__file__).parent
        if epoch and (here / "hold").exists():
            (here / ("stepped" if epoch == 2 else f"pid-{os.getpid()}")).touch()
            while (here / "hold").exists() and not (epoch == 1 and (here / "step").exists()):
                time.sleep(0.02)
"""
SETTINGS = ["model=mf", "framework=slow.py:Slow", "threads=1"]
# Ray keeps to loopback only in its one-machine mode, in which `ray start` adds no worker.
RAY_START = """
from ray._private import ray_constants, services
from ray.scripts.scripts import main
ray_constants.ENABLE_RAY_CLUSTER, services.get_node_ip_address = True, lambda *_: "127.0.0.1"
main()
"""


@pytest.fixture(scope="module")
def serial(tmp_path_factory):
    folder = tmp_path_factory.mktemp("serial")
    (folder / "slow.py").write_text(SLOW)
    sweep(folder, *SETTINGS, "seed=0,1,2")
    return findings(folder / "runs")


def until(condition):
    deadline = time.monotonic() + 120
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return value


def kill_tree(pid):
    with suppress(psutil.NoSuchProcess):
        for process in [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                process.kill()


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@contextmanager
def started(*arguments, folder, env=()):
    with (folder / "output").open("a") as output:
        process = subprocess.Popen(
            [sys.executable, *arguments],
            cwd=folder,
            env=os.environ | dict(env),
            stdout=output,
            stderr=output,
        )
    try:
        yield process
    finally:
        kill_tree(process.pid)
        process.wait()


@contextmanager
def held_sweep(folder, *settings, env=()):
    """The sweep's process, and the id of a worker that is in the middle of a job."""
    (folder / "slow.py").write_text(SLOW)
    (folder / "hold").touch()
    with started(
        "-m", "ccfexp", "-m", *TINY, *SETTINGS, *settings, folder=folder, env=env
    ) as process:
        until(lambda: list(folder.glob("pid-*")) or process.poll() is not None)
        assert process.poll() is None, (folder / "output").read_text()
        yield process, int(next(folder.glob("pid-*")).name[4:])


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def test_a_ray_cluster_that_loses_a_node_gives_the_serial_results(serial, tmp_path):
    port, temp = free_port(), tempfile.mkdtemp()  # its sockets need a short path
    env = PRIVATE_RAY | {
        "RAY_AUTH_TOKEN": secrets.token_hex(32),  # the nodes and the sweep must share one
        "RAY_health_check_period_ms": "300",
        "RAY_health_check_initial_delay_ms": "0",
    }
    with ExitStack() as stack:
        stack.callback(shutil.rmtree, temp, ignore_errors=True)

        def node(*options):
            common = ["--block", "--node-ip-address=127.0.0.1", "--object-store-memory=80000000"]
            common += ["--disable-usage-stats", "--dashboard-agent-listen-port=0"]
            return stack.enter_context(
                started("-c", RAY_START, "start", *common, *options, folder=tmp_path, env=env)
            )

        node(
            "--head",
            f"--port={port}",
            "--num-cpus=0",
            "--include-dashboard=false",
            f"--temp-dir={temp}",
        )
        until(lambda: "Ray runtime started" in (tmp_path / "output").read_text())
        first = node(f"--address=127.0.0.1:{port}", "--num-cpus=1")
        settings = ["seed=0,1,2", "launcher=ray", f"launcher.ray.init.address=127.0.0.1:{port}"]
        process, _ = stack.enter_context(held_sweep(tmp_path, *settings, env=env))
        sockets = [
            s for p in psutil.Process().children(recursive=True) for s in p.net_connections("tcp")
        ]
        assert {s.laddr.ip.removeprefix("::ffff:") for s in sockets} == {"127.0.0.1"}
        kill_tree(first.pid)
        (tmp_path / "hold").unlink()
        node(f"--address=127.0.0.1:{port}", "--num-cpus=1")
        assert process.wait(200) == 0, (tmp_path / "output").read_text()
    assert findings(tmp_path / "runs") == serial


@pytest.fixture
def slurm(tmp_path):
    """The environment of a cluster whose arrays hold two tasks."""
    (tmp_path / "bin").mkdir()
    for name in ("sbatch", "srun", "squeue", "scancel", "scontrol"):
        mock = Path(__file__).with_name("mock_slurm.py")
        (path := tmp_path / "bin" / name).write_text(
            f'#!/bin/sh\nexec {sys.executable} -S {mock} {name} "$@"\n'
        )
        path.chmod(0o755)
    return {"PATH": f"{tmp_path / 'bin'}:{os.environ['PATH']}", "MOCK_SLURM": str(tmp_path / "bin")}


def test_slurm_splits_a_long_array_and_a_death_costs_one_task(tmp_path, slurm):
    home = {"HOME": str(tmp_path / "home")}
    with held_sweep(
        tmp_path, "seed=0,1,2", "launcher=slurm", "runs_dir=~/runs", env=slurm | home
    ) as (process, worker):
        os.kill(worker, signal.SIGKILL)
        (tmp_path / "hold").unlink()
        assert process.wait(200) == 1
    assert "2 trained, 0 already finished, 1 failed" in (tmp_path / "output").read_text()
    assert len(list(tmp_path.glob("bin/*.state"))) == 3
    errors = [result.get("error", "") for result in results_in(tmp_path / "home/runs")]
    assert sum("process died" in error for error in errors) == 1
    assert not (tmp_path / "~").exists()


def test_a_preempted_slurm_job_is_queued_again_and_resumes(serial, tmp_path, slurm):
    with held_sweep(tmp_path, "seed=0", "launcher=slurm", env=slurm) as (process, worker):
        os.kill(worker, signal.SIGTERM)
        (tmp_path / "step").touch()
        until(lambda: (tmp_path / "stepped").exists() or has_ended(worker))
        os.kill(worker, signal.SIGUSR2)
        until(lambda: has_ended(worker))
        (tmp_path / "hold").unlink()
        assert process.wait(200) == 0, (tmp_path / "output").read_text()
    assert findings(tmp_path / "runs").items() <= serial.items()
    assert "Resuming after epoch 2" in next(tmp_path.rglob("run.log")).read_text()


def test_workers_end_when_their_sweep_is_killed(tmp_path):
    with held_sweep(tmp_path, "seed=0", "launcher=joblib", "launcher.n_jobs=2") as (
        process,
        worker,
    ):
        process.kill()
        try:
            until(lambda: has_ended(worker))
        finally:
            kill_tree(worker)
