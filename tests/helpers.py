"""Small data sets, and ways to run experiments in this process or through the real commands."""

import json
import os
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from ccfexp.data.batches import TrainingData
from ccfexp.data.dataset import Log, Sizes
from ccfexp.data.history import History
from ccfexp.data.prepare import prepare
from ccfexp.data.source import Source, Tables
from ccfexp.frameworks.losses.bpr import BPR
from ccfexp.frameworks.settings import TrainingSettings
from ccfexp.recsys.command import COMMAND
from ccfexp.recsys.experiment import prepared_data
from ccfexp.report.collect import collect
from ccfexp.reporters import REPORTERS
from ccfexp.store.folder import WEIGHTS
from tests.forked import run_module

ROOT = Path(__file__).resolve().parents[1]
TINY = [
    "dataset.users=60",
    "dataset.items=70",
    "dataset.visits=30",
    "trainer.max_epochs=3",
    "training.batch_size=256",
    "evaluation.paradox.draws=2",
    "evaluation.paradox.k=10",
    "evaluation.paradox.curve=[5,10]",
]


def plan(runs_dir, *overrides, base=TINY):
    settings = [f"runs_dir={runs_dir}", "trainer.enable_progress_bar=false", *base, *overrides]
    return COMMAND.plan(COMMAND.compose(settings))


def load(tmp_path, data_dir, *overrides):
    job = plan(tmp_path, f"data_dir={data_dir}", *overrides, base=[])
    return prepared_data(job)[0]


def run(runs_dir, *overrides, base=TINY):
    return COMMAND.run(plan(runs_dir, *overrides, base=base))


def weights(outcome):
    return torch.load(outcome.folder / WEIGHTS, weights_only=True)


def same_weights(one, other):
    return all(torch.equal(tensor, other[name]) for name, tensor in one.items())


def command(*arguments, cwd, module="ccfexp", env=None, check=True):
    arguments = list(map(str, arguments))
    # Launchers start processes of their own, and libraries read the environment on import.
    if env or not module.startswith("ccfexp") or any("launcher" in a for a in arguments):
        line, env = [sys.executable, "-m", module, *arguments], os.environ | (env or {})
        done = subprocess.run(line, cwd=cwd, env=env, capture_output=True, text=True, timeout=280)
    else:
        done = run_module(module, arguments, cwd, timeout=280)
    assert "Traceback" not in done.stderr, done.stderr
    assert not check or done.returncode == 0, done.stderr
    return done


def documented_commands(page):
    """The `python -m ccfexp...` commands of a docs page, as (module, arguments)."""
    text = (ROOT / "docs" / page).read_text().replace("\\\n", " ")
    lines = [line for line in text.splitlines() if line.startswith("python -m ccfexp")]
    return [(words[2], words[3:]) for words in (shlex.split(line, comments=True) for line in lines)]


def collected(runs_dir):
    return collect(runs_dir, REPORTERS)


def results_in(runs_dir):
    return [json.loads(path.read_text()) for path in sorted(Path(runs_dir).rglob("result.json"))]


@dataclass(frozen=True, kw_only=True)
class Protocol(Source):
    def read(self, files, data_seed):
        raise AssertionError("the tests pass their tables in")


def prepared(table, data_seed=0, users=None, randomized=None, **settings):
    def with_text_ids(rows):
        return None if rows is None else pd.DataFrame(rows).astype({"user": str, "item": str})

    tables = Tables(with_text_ids(table), users, with_text_ids(randomized))
    return prepare(tables, Protocol(**settings), data_seed)


def random_table(seed=0, users=30, items=40, rows=20):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        [
            {"user": user, "item": item, "rating": rng.choice([2, 4, 5, 5]), "time": time}
            for user in range(users)
            for time, item in enumerate(rng.choice(items, rows, replace=False))
        ]
    )


def history_of(*rows, length=4):
    """Each row lists items, oldest first; ~item stands for a dislike."""
    padded = torch.tensor([[0] * (length - len(row)) + list(row) for row in rows])
    present = torch.tensor([[False] * (length - len(row)) + [True] * len(row) for row in rows])
    return History(torch.where(padded < 0, ~padded, padded), (padded >= 0) & present, present)


def events_of(history):
    signed = torch.where(history.liked, history.items, ~history.items)
    return [row[present].tolist() for row, present in zip(signed, history.present, strict=True)]


def training_data(*users, n_items, length=4):
    """Each argument is one user's events, in the notation of `history_of`."""
    events = np.array([event for user in users for event in user])
    offsets = np.cumsum([0, *map(len, users)])
    log = Log(offsets, np.where(events < 0, ~events, events), events >= 0)
    return TrainingData(log, Sizes(len(users), n_items), length)


def attached(framework, data, **training):
    framework.loss = BPR()
    framework.attach(data, TrainingSettings(**training), seed=0)
    return framework
