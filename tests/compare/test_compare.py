import json
import shutil
from typing import Annotated, Any, Literal

import pandas as pd
import pytest
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution
from pydantic import Field

from benchmarks.calibration import verdict
from benchmarks.known_effects import Reseeded, Sharpened
from ccfexp import api
from ccfexp.constraints import PositiveInt, Share, Weight
from ccfexp.errors import SettingError
from ccfexp.frameworks.base import Framework
from ccfexp.sweeps.spaces import distribution_for
from tests.helpers import ROOT, command, documented_commands
from tests.wandb_files import offline_runs

SMALL = {"dataset.users": 80, "dataset.items": 60, "dataset.visits": 20, "trainer.max_epochs": 2}
SMALL |= {"dataset.attributes": []}

CELL = """
import torch
from ccfexp.frameworks.base import Framework

def weight():
    return {}

class Mine(Framework):
    def __init__(self, model, *, strength: float = 0.5, label: str = "x"):
        super().__init__(model)
        self.strength = strength

    def rank_scores(self, users, history, items):
        return super().rank_scores(users, history, items) + weight() * torch.sin(items)
"""


def from_cell(weight, number=1):
    scope = {"__name__": "__main__"}
    exec(compile(CELL.format(weight), f"<cell {number}>", "exec"), scope)
    return scope["Mine"]


class Breaks(Framework):
    def start_epoch(self, epoch):
        if self._seed == 2:
            raise ValueError("it broke")


def compare(folder, settings=(), **options):
    options = {"trials": 2, "repeats": 2, "floors": False, "out": folder / "report"} | options
    return api.compare(model="mf", runs_dir=folder, settings=SMALL | dict(settings), **options)


def test_the_tutorial(tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    ((module, arguments),) = documented_commands("tutorial.md")
    done = command(*arguments, module=module, cwd=tmp_path)
    runs = api.results(tmp_path / "runs")
    assert done.stderr.startswith(f"{len(runs)} runs")
    assert "will take about" in done.stderr
    assert "PopularityOffset helps on mf" in done.stdout

    (found,) = json.loads((tmp_path / "report/verdict.json").read_text())
    mf, repeated = runs["model.name"] == "mf", runs["data_seed"] > 0
    assert runs[mf & ~repeated].groupby("framework.name").size().tolist() == [3, 3, 3]
    assert runs[mf & ~repeated]["framework.strength"].nunique() == 3
    assert set(runs[repeated]["dataset.tuning_seed"]) == {0}
    means = runs[mf & repeated].groupby("framework.name")["test/full/ndcg@10"].mean()
    assert found["change"] == pytest.approx(means["PopularityOffset"] / means["original"] - 1)
    assert (found["verdict"], found["metric"], found["low"] > 0) == ("helps", "full/ndcg@10", True)
    own = runs[runs["framework.name"] == "PopularityOffset"]
    best = own.loc[own["valid/full/ndcg@10"].where(own["data_seed"] == 0).idxmax()]
    assert set(own[own["data_seed"] > 0]["framework.strength"]) == {best["framework.strength"]}

    table = (tmp_path / "report/shop_csv_verdicts.tex").read_text()
    assert all(word in table for word in ("helps", "floor: pop", "floor: ease", "floor: discount"))
    page = (tmp_path / "report/index.html").read_text()
    assert (
        page.index("helps on mf") < page.index("<img") < page.index("<nav") < page.index("<table")
    )
    source = (ROOT / "examples/popularity_offset.py").read_text()
    assert source[source.index("class ") :] in (ROOT / "docs/tutorial.md").read_text()


def test_a_known_gain_is_found_and_another_random_stream_is_not(tmp_path):
    data = {"dataset.random_items": 0, "dataset.visits": 30, "trainer.max_epochs": 4}
    budget = {"trials": 1, "repeats": 4}
    assert verdict(Sharpened, 0, tmp_path, data, blur=1, **budget)["verdict"] == "helps"
    assert verdict(Reseeded, 0, tmp_path, data, **budget)["verdict"] in ("no_effect", "undecided")


def test_a_failed_method_gets_no_figure_and_the_others_a_verdict(tmp_path):
    metrics = ["ndcg@5", "tail/recall@20"]
    report = compare(
        tmp_path, {"logger": "wandb"}, framework=["ips", Breaks], metrics=metrics, trials=1
    )
    verdicts = report.verdicts.set_index(["framework", "metric"])
    assert verdicts.loc["Breaks"]["change"].isna().all()
    assert "it broke" in verdicts.loc["Breaks", "ndcg@5"]["reason"]
    assert verdicts.loc["ips"]["change"].notna().all()
    assert "Breaks has nothing of its own to search" in repr(report)
    assert "can show that a bias was removed" in repr(report)
    mirrors = offline_runs(tmp_path)
    assert (len(mirrors), len({mirror.group for mirror in mirrors})) == (3 * 3 + 1, 1)

    again = api.report(tmp_path, None, metrics=metrics, pool_data_seeds=True).verdicts
    pooled = again[(again["framework"] == "ips") & (again["repeats"] == 2)]
    assert pooled["change"].tolist() == verdicts.loc["ips"]["change"].tolist()


@pytest.mark.parametrize(
    ("settings", "options", "message"),
    [
        ({"search.space.Mien": ["framework.eta=interval(0,1)"]}, {}, "Mien matches nothing"),
        ({"search.space.dice": ["framework.eta=interval(0,1)"]}, {}, "dice matches nothing"),
        ({"search.space.ips": ["framework.ate=interval(0,1)"]}, {}, "framework.ate"),
        ({}, {"seed": [0, 1]}, "seed has several values"),
        ({}, {"framework": "original"}, "besides the Original"),
        ({}, {"metrics": ["paradox/age"]}, "can have no verdict"),
        ({}, {"repeats": 1}, "repeats=1"),
    ],
)
def test_a_senseless_comparison_is_refused_before_anything_trains(
    tmp_path, settings, options, message
):
    with pytest.raises(SettingError, match=message):
        compare(tmp_path, settings, **{"framework": "ips"} | options)
    assert not list(tmp_path.rglob("result.json"))


def test_a_class_from_a_cell_runs_anywhere_and_an_edit_makes_a_new_run(tmp_path):
    def run(cls):
        return api.run(model="mf", framework=cls, runs_dir=tmp_path, settings=SMALL)

    first, same, edited = run(from_cell(1)), run(from_cell(1, number=2)), run(from_cell(9))
    assert first.path == same.path != edited.path
    assert first.result["test"] != edited.result["test"]
    shutil.rmtree(tmp_path / ".cache")
    command(
        f"run={first.path}", "trust_code=true", "out=a.csv", module="ccfexp.recommend", cwd=tmp_path
    )
    assert pd.read_csv(tmp_path / "a.csv")["score"].tolist() == pytest.approx(
        first.recommend()["score"].tolist()
    )

    settings = SMALL | {"launcher": "joblib", "launcher.n_jobs": 2}
    table = api.sweep(
        model="mf",
        framework=["ips", from_cell(1)],
        grid={"framework.strength": [0.5, 2]},
        runs_dir=tmp_path,
        settings=settings,
    )
    assert sorted(table["framework.name"]) == ["Mine", "Mine", "ips"]
    assert set(table["status"]) == {"finished"}
    assert str(first.path) in set(table["folder"])


def test_no_search_replaces_anothers_record(tmp_path):
    for trials in (1, 2):
        settings = SMALL | {"search": "optuna", "search.trials": trials}
        assert len(api.sweep(model="mf", runs_dir=tmp_path, settings=settings)) == trials
    assert len(list(tmp_path.glob("sweep-*.json"))) == 2


@pytest.mark.parametrize(
    "key", [{"search": "optuna"}, {"search.trials": 3}, {"launcher": "joblib"}]
)
def test_one_run_refuses_what_it_cannot_honour(tmp_path, key):
    with pytest.raises(SettingError, match=r"api\.sweep"):
        api.run(runs_dir=tmp_path, settings=key)


@pytest.mark.parametrize(
    ("hint", "default", "expected"),
    [
        (float, 0.5, FloatDistribution(0.05, 5, log=True)),
        (Any, 0.5, FloatDistribution(0.05, 5, log=True)),
        (Weight | None, 2.0, FloatDistribution(0.2, 20, log=True)),
        (Share, 0.0, FloatDistribution(0, 0.99)),
        (Annotated[float, Field(ge=-1, le=3)], 0.0, FloatDistribution(-1, 3)),
        (PositiveInt, 1, IntDistribution(1, 2)),
        (int, 64, IntDistribution(32, 128)),
        (bool, True, CategoricalDistribution([False, True])),
        (Literal["a", "b"], "a", CategoricalDistribution(["a", "b"])),
        (float, 0.0, None),
        (str, "x", None),
    ],
)
def test_the_space_that_an_annotation_gives(hint, default, expected):
    assert distribution_for(hint, default) == expected
