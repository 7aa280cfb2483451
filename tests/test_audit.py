import csv
import json
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from ccfexp import api
from ccfexp.audit.__main__ import main
from ccfexp.errors import DataError, SettingError
from tests.helpers import random_table


def table_1(first="v1", second="v2", groups=("G1", "G2")):
    """The paper's example as ratings. Each user rates one of the two items, and a filler."""
    ratings, users = [], []
    for item, counts in {first: [(50, 80), (10, 20)], second: [(20, 30), (38, 70)]}.items():
        for group, (fans, total) in zip(groups, counts, strict=True):
            for number in range(total):
                users.append((f"u{len(users)}", group))
                ratings.append((users[-1][0], item, 5 if number < fans else 1))
                ratings.append((users[-1][0], f"filler {group}", 3))
    return pd.DataFrame(ratings, columns=["user", "item", "rating"]), pd.DataFrame(
        users, columns=["user", "group"]
    )


def test_finds_and_lays_out_the_papers_table_1():
    ratings, users = table_1()
    audit = api.audit(ratings=ratings, users=users, k=1)
    assert (audit.metrics["simpson_exposed/group"], audit.metrics["left_out_exposed/group"]) == (
        1,
        2,
    )
    assert set(audit.pairs.kind) == {"simpson"}
    assert audit.pairs[["recommend", "users"]].values.tolist() == [
        [50, 80],
        [10, 20],
        [60, 100],
        [20, 30],
        [38, 70],
        [58, 100],
    ]


def test_a_runs_own_lists_give_its_own_values(tmp_path):
    table = random_table(users=150, items=60)
    users = pd.DataFrame({"user": range(150), "tier": ["a", "b", "c"] * 50})
    settings = {"trainer.max_epochs": 2, "evaluation.paradox.k": 8, "evaluation.paradox.curve": []}
    run = api.run(table, users, model="mf", runs_dir=tmp_path, settings=settings)
    lists = run.recommend(k=8, as_of="test", hide_seen=False).sample(frac=1, random_state=0)
    for columns in (["user", "item", "rank"], ["user", "item", "score"]):
        audit = api.audit(recommendations=lists[columns], users=users, interactions=table)
        assert audit.k == 8
        kinds = ("paradox", "paradox_null", "reversal", "paradox_p", "paradox_excess_low")
        for key in ("paradox_coverage", *(f"{kind}/tier" for kind in kinds)):
            assert audit.metrics[key] == run.result["test"][key]


def test_users_text_stays_text_in_every_output(tmp_path, monkeypatch, capsys):
    first, second = "=SUM(A1)", r"<script>\input{x} 50% $_#&[bold]|漢é"
    ratings, users = table_1(first, second, ("@a", "[b]"))
    ratings.to_csv(tmp_path / "r.csv", index=False)
    users.rename(columns={"group": "$x_{<i>$"}).to_csv(tmp_path / "u.csv", index=False)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["audit", "ratings=r.csv", "users=u.csv", "k=1", "out=out"])
    main()
    out = tmp_path / "out"
    assert second in capsys.readouterr().out
    page = (out / "index.html").read_text()
    metrics = json.loads((out / "audit.json").read_text())["metrics"]
    assert f"{metrics['paradox_excess_low/$x_{<i>$']:.4f} to " in page
    assert "&lt;script&gt;" in page
    assert "<script" not in page
    assert "<i>" not in page
    assert r"\<script\>" in (out / "report.md").read_text()
    cells = [
        cell
        for path in out.glob("*.csv")
        for row in csv.reader(path.read_text().splitlines())
        for cell in row
    ]
    assert "'=SUM(A1)" in cells
    assert not [cell for cell in cells if cell.startswith(("=", "@"))]
    assert {row["item"] for row in json.loads((out / "audit.json").read_text())["pairs"]} == {
        first,
        second,
    }
    assert r"\textbackslash{}input\{x\} 50\% \$\_\#\&" in (out / "worst_pairs_1.tex").read_text()
    if shutil.which("pdflatex"):
        subprocess.run(
            ["pdflatex", "-halt-on-error", "report.tex"], cwd=out, check=True, capture_output=True
        )


def test_bad_input_names_the_cause():
    ratings, users = table_1()
    with pytest.raises(SettingError, match="either"):
        api.audit(users=users)
    with pytest.raises(SettingError, match="Did you mean 'draws'"):
        api.audit(ratings=ratings, users=users, draw=3)
    with pytest.raises(DataError, match="no rating column"):
        api.audit(ratings=ratings[["user", "item"]], users=users)
    with pytest.raises(DataError, match="1 distinct values"):
        api.audit(ratings=ratings, users=users.assign(group="same"))


def test_observed_ml100k_ratings_show_paradoxes_over_k(real_data):
    folder = real_data("ml-100k") / "ml-100k"
    ratings = pd.read_csv(folder / "u.data", sep="\t", names=["user", "item", "rating", "time"])
    users = pd.read_csv(
        folder / "u.user", sep="|", usecols=[0, 1, 2], names=["user", "age", "gender"]
    )
    curve = api.audit(ratings=ratings, users=users, draws=1).curve
    assert sorted(set(curve.k)) == [10, 20, 50, 100, 150, 200]
    assert np.all(curve.paradox_exposed > 0.1)
    assert np.all(curve.simpson_exposed < 0.01)
