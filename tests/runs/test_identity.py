"""Edits to a copy of the package, seen through the real commands."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.helpers import ROOT, TINY, collected, command, results_in

IDENTITIES = f"""
import json
from ccfexp.gating.command import COMMAND as GATING
from ccfexp.recsys.command import COMMAND
from ccfexp.recsys import planning
planning._refuse_senseless = lambda **pair: None  # spares importing torch
own = ["dataset=file", "dataset.path={ROOT}/examples/ratings.csv"]
cases = dict(mf=["model=mf"], ccf=["framework=ccf_d1", "loss=bpr"], file=own)
jobs = dict((name, COMMAND.plan(COMMAND.compose(case))) for name, case in cases.items())
jobs["gating"] = GATING.plan(GATING.compose([]))
print(json.dumps(dict((name, [j.identity, j.code["package"]]) for name, j in jobs.items())))
"""
METRIC = """
DIRECTIONS = {"first_item": -1}
def measure(split, rankings):
    return {"first_item": rankings.unseen_lists[split.users, 0]}
"""
SPLIT = """
from ccfexp.data.splits import Assignment, last
def assign(rows, request):
    return last.assign(rows, request, train_likes=0)
"""
FRAMEWORK = """
from ccfexp.frameworks.base import Framework
class Flipped(Framework):
    def rank_scores(self, users, history, items):
        return -super().rank_scores(users, history, items)
"""


@pytest.fixture
def package(tmp_path):
    shutil.copytree(ROOT / "conf", tmp_path / "conf")
    return shutil.copytree(ROOT / "src/ccfexp", tmp_path / "src/ccfexp")


def identities(package):
    env = os.environ | {"PYTHONPATH": str(package.parent)}
    done = subprocess.run([sys.executable, "-c", IDENTITIES], env=env, capture_output=True)
    assert not done.returncode, done.stderr.decode()
    return json.loads(done.stdout)


@pytest.fixture(scope="module")
def before():
    return identities(ROOT / "src/ccfexp")


@pytest.mark.parametrize(
    ("files", "renewed", "separated"),
    [
        ("models/new.py frameworks/new.py data/sources/new.py frameworks/losses/new.py", "", ""),
        ("report/tables.py data/sources/coat.py data/splits/time.py", "", ""),
        ("frameworks/counterfactuals.py", "ccf", ""),
        ("models/mf.py frameworks/losses/bpr.py", "mf ccf", ""),
        ("tables/delimited.py", "file gating", "file gating"),
        ("data/cleaning.py", "mf ccf file", "mf ccf file"),
        ("training/epochs.py", "mf ccf file gating", "mf ccf file gating"),
    ],
)
def test_an_edit_renews_only_the_runs_that_it_can_change(
    before, package, files, renewed, separated
):
    for name in files.split():
        with (package / name).open("a") as file:
            file.write("EDITED = True\n")
    after = identities(package)
    assert [name for name in after if after[name][0] != before[name][0]] == renewed.split()
    assert [name for name in after if after[name][1] != before[name][1]] == separated.split()


def test_comments_and_docstrings_change_nothing(before, package):
    for file in package.rglob("*.py"):
        file.write_text(file.read_text().replace('"""', '"""Reworded. ', 1) + "# a comment\n")
    assert identities(package) == before


def test_a_metric_a_split_and_a_framework_are_one_module_each(package, tmp_path):
    (package / "evaluation/metrics/first.py").write_text(METRIC)
    (package / "data/splits/eager.py").write_text(SPLIT)
    env = {"PYTHONPATH": str(package.parent)}
    settings = [*TINY, "model=mf", "dataset.random_items=0", "dataset.split=eager"]
    assert "first_item" in command(*settings, cwd=tmp_path, env=env).stdout

    (package / "frameworks/flipped.py").write_text(FRAMEWORK)
    (tmp_path / "conf/framework/flipped.yaml").write_text(
        "name: flipped\n_target_: ccfexp.frameworks.flipped.Flipped\n"
    )
    swept = command("-m", *settings, "framework=original,flipped", cwd=tmp_path, env=env)
    assert "1 trained, 1 already finished" in swept.stdout
    command(module="ccfexp.report", cwd=tmp_path, env=env)
    least = min(result["test"]["first_item"] for result in results_in(tmp_path / "runs"))
    assert f"**{least:.4f}**" in (tmp_path / "report/report.md").read_text()
    assert len({r.result["code"]["package"] for r in collected(tmp_path / "runs").records}) == 1
