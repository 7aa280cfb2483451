import json
import os
import random
import signal
import subprocess
import sys
import time

import pandas as pd
import pytest

from tests.helpers import TINY, command, results_in, run
from tests.wandb_files import offline_runs

SMALL = ["model=mf", "framework=original,ccf_r1r", "framework.omega=0.5", "seed=1,0", "threads=1"]
TWELVE = ["model=mf,gru4rec", "framework=original,ccf_r1r", "framework.omega=0.1,1", "seed=0,1"]

# Breaks when its `fate` says so, unless a file named "mended" is there.
FRAGILE = """
import os, signal
from pathlib import Path
from ccfexp.frameworks.base import Framework

class Fragile(Framework):
    def __init__(self, model, *, fate: str = "fine"):
        super().__init__(model)
        self.fate = fate

    def start_epoch(self, epoch):
        if epoch == 1 and not Path("mended").exists():
            if self.fate == "killed":
                os.kill(os.getpid(), signal.SIGKILL)
            if self.fate.startswith("raises"):
                raise ValueError("it broke")
"""


def sweep(folder, *settings, **options):
    return command("-m", *TINY, *settings, cwd=folder, **options)


def findings(runs_dir):
    """Everything measured, by run identity."""
    return {
        path.parent.name: (
            [
                json.loads(path.read_text())[key]
                for key in ("epochs", "best_epoch", "valid", "test")
            ],
            pd.read_parquet(path.parent / "per_user.parquet").fillna(-1).to_dict("list"),
        )
        for path in runs_dir.rglob("result.json")
    }


@pytest.fixture(scope="module")
def serial(tmp_path_factory):
    folder = tmp_path_factory.mktemp("serial")
    sweep(folder, *SMALL)
    return findings(folder / "runs")


def test_a_job_in_a_sweep_equals_the_job_alone(serial, tmp_path):
    run(tmp_path, "model=mf", "framework=ccf_r1r", "framework.omega=0.5", "seed=0")
    assert len(serial) == 4
    assert findings(tmp_path).items() <= serial.items()


@pytest.mark.parametrize("launcher", ["joblib", "ray", "slurm_local"])
def test_every_engine_gives_the_serial_results(serial, tmp_path, launcher):
    seeds = ["seed=0"] if launcher == "slurm_local" else []  # it starts every job at once
    sweep(tmp_path, *SMALL, *seeds, f"launcher={launcher}")
    found = findings(tmp_path / "runs")
    assert len(found) == (2 if seeds else 4)
    assert found.items() <= serial.items()


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("undisturbed")
    assert "12 trained" in sweep(folder, *TWELVE, "trainer.max_epochs=4").stdout
    return findings(folder / "runs")


@pytest.mark.parametrize("launcher", [[], ["launcher=joblib", "launcher.n_jobs=2", "threads=1"]])
def test_a_killed_sweep_ends_like_an_undisturbed_one(undisturbed, tmp_path, launcher):
    settings, rng = [*TWELVE, "trainer.max_epochs=4", *launcher], random.Random(0)
    for finished in sorted(rng.sample(range(9), 1 if launcher else 2)):
        process = subprocess.Popen(
            [sys.executable, "-m", "ccfexp", "-m", *TINY, *settings],
            cwd=tmp_path,
            start_new_session=True,
            stderr=subprocess.DEVNULL,
        )
        while process.poll() is None and not (
            len(list(tmp_path.glob("runs/*/*/result.json"))) >= finished
            and any(tmp_path.glob("runs/*/*/last.ckpt"))
        ):
            time.sleep(0.005)
        time.sleep(rng.uniform(0, 0.05))
        os.killpg(process.pid, signal.SIGKILL)
        assert process.wait() == -signal.SIGKILL
    sweep(tmp_path, *settings)
    assert findings(tmp_path / "runs") == undisturbed
    assert not list(tmp_path.rglob(".partial-*"))
    if not launcher:
        assert "0 trained, 12 already finished" in sweep(tmp_path, *settings).stdout


def test_failures_are_shown_and_only_they_are_repeated(tmp_path):
    (tmp_path / "fragile.py").write_text(FRAGILE)
    fates = "framework.fate=fine,raises,killed,well,raises_too,good"
    settings = ["model=mf", "framework._target_=fragile.Fragile", fates]
    done = sweep(tmp_path, *settings, "launcher=joblib", "launcher.n_jobs=2", check=False)
    assert done.returncode == 1
    assert "3 trained, 0 already finished, 3 failed" in done.stdout
    assert "during training: ValueError: it broke" in done.stderr
    errors = {
        r["config"]["framework"]["fate"]: r.get("error") for r in results_in(tmp_path / "runs")
    }
    assert "process died" in errors["killed"]
    (tmp_path / "mended").touch()
    assert "3 trained, 3 already finished, 0 failed" in sweep(tmp_path, *settings).stdout


def test_each_job_is_its_own_wandb_run_in_one_group(tmp_path):
    (tmp_path / "fragile.py").write_text(FRAGILE)
    settings = ["framework._target_=fragile.Fragile", "framework.fate=fine,raises,well"]
    assert sweep(tmp_path, "model=mf", *settings, "logger=wandb", check=False).returncode == 1
    mirrors = offline_runs(tmp_path)
    assert (len({m.id for m in mirrors}), len({m.group for m in mirrors})) == (3, 1)
    assert mirrors[0].group.startswith("sweep-")
    exit_codes = {mirror.config["framework/fate"]: mirror.exit_code for mirror in mirrors}
    assert exit_codes == {"fine": 0, "raises": 1, "well": 0}


def test_a_key_that_no_swept_framework_has_is_refused_before_anything_runs(tmp_path):
    done = sweep(tmp_path, "framework=original,ips", "framework.omega=1,2", check=False)
    assert (done.returncode, "framework.omega" in done.stderr) == (2, True)
    assert not list(tmp_path.iterdir())


def test_two_launches_of_one_run_share_it(tmp_path):
    arguments = [
        sys.executable,
        "-m",
        "ccfexp",
        *TINY,
        "trainer.max_epochs=10",
        "training.patience=null",
    ]
    both = [
        subprocess.Popen(arguments, cwd=tmp_path, stdout=subprocess.PIPE, text=True) for _ in "ab"
    ]
    outputs = [process.communicate()[0] for process in both]
    assert [process.returncode for process in both] == [0, 0]
    assert sorted("Already finished" in output for output in outputs) == [False, True]
    assert len(results_in(tmp_path / "runs")) == len(list(tmp_path.glob("runs/.cache/*.npz"))) == 1


def test_a_search_gives_each_framework_the_same_budget_and_picks_on_validation(tmp_path):
    settings = [
        "model=mf",
        "framework=original,ips",
        "seed=0,1",
        "search=optuna",
        "search.trials=3",
    ]
    command(*TINY, *settings, "training.weight_decay=0.25", cwd=tmp_path)
    runs = pd.json_normalize(results_in(tmp_path / "runs"))
    assert runs.groupby("config.framework.name").size().tolist() == [6, 6]
    assert set(runs["config.training.weight_decay"]) == {0.25}
    assert runs["config.framework.eta"].nunique() == 3
    rates = runs.groupby("config.framework.name")["config.training.lr"].agg(set)
    assert rates["ips"] == rates["original"]
    assert len(rates["ips"]) == 3
    (summary,) = tmp_path.glob("runs/sweep-*.json")
    for name, best in zip(["original", "ips"], json.loads(summary.read_text()), strict=True):
        own = runs[runs["config.framework.name"] == name]
        means = own.groupby("config.training.lr")["valid.ndcg@10"].mean()
        assert best["value"] == pytest.approx(means.max())
        assert best["settings"]["training.lr"] == means.idxmax()
    assert (
        "0 trained" in command(*TINY, *settings, "training.weight_decay=0.25", cwd=tmp_path).stdout
    )
