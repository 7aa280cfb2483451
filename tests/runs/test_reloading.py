"""What was tested is what is exported, and a run folder executes nothing unasked."""

import json
import shutil
from pathlib import Path

import pytest
import torch

from ccfexp import api
from ccfexp.errors import RunError, SettingError
from tests.helpers import ROOT, command, run, weights

CLASSES = """
import numpy as np, torch
from ccfexp.frameworks.base import Framework
from ccfexp.models import Recommender

class Plain(Framework):
    def prepare(self, data):
        self.penalty = 2 * data.like_counts.log1p()
    def rank_scores(self, users, history, items):
        return super().rank_scores(users, history, items) - self.penalty[items]

class Unseeded(Plain):
    def prepare(self, data):
        self.noise = np.random.default_rng().random(data.sizes.n_items)
        self.penalty = torch.as_tensor(self.noise).float()

class Nested(Framework):
    def prepare(self, data):
        self.by_item = {"odd": dict(enumerate(torch.rand(data.sizes.n_items).tolist()))}
    def rank_scores(self, users, history, items):
        extra = torch.tensor(list(self.by_item["odd"].values()))
        return super().rank_scores(users, history, items) + extra[items]

class Blend(Framework):
    needs_original = True
    def use_original(self, model):
        self.teacher = (model,)
    def rank_scores(self, users, history, items):
        theirs = self.teacher[0].score(self.teacher[0].encode(users, history), items)
        return super().rank_scores(users, history, items) - 3 * theirs

class WarmStart(Framework):
    needs_original = True
    def use_original(self, model):
        self.model.load_state_dict(model.state_dict())

class Forgetful(Plain):
    def start_epoch(self, epoch):
        self.penalty = self.penalty.flip(0) + torch.rand(len(self.penalty))

class Idle(Framework):
    def objective(self, batch):
        return super().objective(batch) * 1.0

class Graph(Recommender):
    def __init__(self, sizes):
        super().__init__(sizes, width=8)
    def prepare(self, data):
        pairs, shape = torch.stack([data.users, data.targets]), tuple(vars(data.sizes).values())
        self.register_buffer("edges", torch.sparse_coo_tensor(pairs, torch.ones(len(data)), shape))
    def encode(self, users, history):
        return torch.sparse.mm(self.edges, self.item_table.weight)[users]
"""
OWN_DATA = """
from dataclasses import dataclass
import pandas as pd
from ccfexp.data.source import Source, Tables

@dataclass(frozen=True, kw_only=True)
class Mine(Source):
    file: str
    def read(self, files, data_seed):
        return Tables(pd.read_csv(self.file, dtype=str).head(300)[["customer", "sku"]]
                      .set_axis(["user", "item"], axis=1))
"""


@pytest.fixture
def own(tmp_path):
    (tmp_path / "own.py").write_text(CLASSES)
    return tmp_path / "own.py"


@pytest.mark.parametrize("name", ["Plain", "Unseeded", "Nested", "Blend", "Graph"])
def test_the_export_ranks_as_the_tested_model_did(tmp_path, own, name):
    key = "model" if name == "Graph" else "framework"
    outcome = run(tmp_path / "runs", f"{key}._target_={own}:{name}")
    moved = shutil.move(outcome.folder.path, tmp_path / "moved")
    shutil.rmtree(tmp_path / "runs")
    own.unlink()
    finished = api.load_run(moved, trust_code=True)
    hits = finished.recommend(as_of="test").merge(finished.test_targets())
    found = (1 / hits.groupby("user")["rank"].min()).sum() / outcome.result["counts"]["test_users"]
    assert found == pytest.approx(outcome.result["test"]["full/mrr@10"])


def test_a_run_that_would_export_other_scores_fails(tmp_path, own):
    with pytest.raises(RunError, match="reloaded model scores otherwise"):
        run(tmp_path, f"framework._target_={own}:Forgetful")


def test_weights_from_the_original_are_not_redrawn(tmp_path, own):
    settings = ["model=gru4rec", "training.lr=1e-12", "training.init_std=0.1"]
    original = run(tmp_path, *settings).folder
    marked = {name: torch.full_like(tensor, 0.5) for name, tensor in weights_in(original).items()}
    torch.save(marked, (original / "best.pt"))
    warm = run(tmp_path, *settings, f"framework._target_={own}:WarmStart")
    assert (weights(warm)["model.item_table.weight"] == 0.5).all()


def weights_in(folder):
    return torch.load(folder / "best.pt", weights_only=True)


@pytest.mark.parametrize(
    ("settings", "idle"),
    [
        ("framework._target_={own}:Idle", True),
        ("framework=ips framework.eta=0", True),
        ("framework=ccf_d1 framework.epsilon=1e9", True),
        ("framework=ccf_d1 model._target_={own}:Graph", True),  # it reads no history
        ("framework._target_={own}:Plain", False),
        ("framework=ips", False),
        ("framework=ccf_d1 framework.epsilon=0", False),
        ("framework=original", False),
    ],
)
def test_a_framework_that_changed_nothing_says_so(tmp_path, own, settings, idle):
    caveats = run(tmp_path, *settings.format(own=own).split()).result["caveats"]
    assert any("changed nothing" in caveat for caveat in caveats) == idle


@pytest.mark.parametrize("target", ["{folder}/trap.py:Trap", "trap.Trap", "ccfexp.trap.py:Trap"])
@pytest.mark.parametrize("listed_as_own", [True, False])
def test_opening_a_folder_executes_nothing(tmp_path, monkeypatch, target, listed_as_own):
    folder = shutil.copytree(ROOT / "tests/stored_runs/format_1/own_model", tmp_path / "run")
    monkeypatch.chdir(folder)
    monkeypatch.syspath_prepend(folder)
    for file in ("trap.py", "ccfexp.trap.py", "code/model/recency_model.py"):
        Path(file).write_text("open('sprung', 'w').close()")
    result = json.loads(Path("result.json").read_text())
    result["config"]["model"]["_target_"] = target.format(folder=folder)
    if not listed_as_own:
        del result["code"]["model"]
    Path("result.json").write_text(json.dumps(result))
    finished = api.load_run(folder)
    assert len(finished.per_user()) == result["counts"]["test_users"]
    with pytest.raises(SettingError, match="trust_code=true"):
        finished.recommend()
    assert not Path("sprung").exists()


def test_the_command_asks_for_trust(tmp_path):
    line = [f"run={ROOT}/tests/stored_runs/format_1/own_framework", "k=1"]
    refused = command(*line, module="ccfexp.recommend", cwd=tmp_path, check=False)
    assert (refused.returncode, "trust_code=true" in refused.stderr) == (2, True)
    trusted = command(*line, "trust_code=true", module="ccfexp.recommend", cwd=tmp_path)
    assert len(trusted.stdout.splitlines()) == 21


def test_an_own_data_class_and_its_file_are_part_of_the_identity(tmp_path):
    code, log = tmp_path / "mine.py", Path(shutil.copy(ROOT / "examples/ratings.csv", tmp_path))

    def rows():
        base = [f"dataset._target_={code}:Mine", f"dataset.file={log}", "dataset.train_likes=1"]
        return len(
            api.load_run(run(tmp_path, "model=pop", base=base).folder.path).dataset.log.items
        )

    code.write_text(OWN_DATA)
    assert rows() == 300
    code.write_text(OWN_DATA.replace("300", "250"))
    assert rows() == 250
    log.write_text("".join(log.read_text().splitlines(keepends=True)[:201]))
    assert rows() == 200
