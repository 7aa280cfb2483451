"""From a user's tables to recommendations, through the API and the commands."""

import json
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import pytrec_eval

from ccfexp import api, recommend
from ccfexp.errors import DataError, RunError, SettingError
from ccfexp.recsys.command import COMMAND
from tests.helpers import ROOT, command, documented_commands, plan, random_table, run

QUICK = {"trainer.max_epochs": 2, "trainer.enable_progress_bar": False}
ODD_IDS = ["007", "7", "7.0", "NA", "0", "1" * 20, "=1+1", "a,b", '<b>"é"</b>']


@pytest.fixture(scope="module")
def odd_run(tmp_path_factory):
    folder, names = tmp_path_factory.mktemp("odd"), dict(enumerate(ODD_IDS))
    table = random_table()
    for column in ("user", "item"):
        table[column] = table[column].map(lambda number: names.get(number, f"x{number}"))
    table.to_csv(folder / "my log (é).csv", index=False)
    outcome = run(
        folder,
        f"dataset.path={folder}/my log (é).csv",
        base=["dataset=file", "trainer.max_epochs=2"],
    )
    (folder / "my log (é).csv").unlink()
    shutil.rmtree(folder / ".cache")
    return api.load_run(outcome.folder.path), table


def export(monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", ["recommend", *arguments])
    recommend.main()


def test_the_documented_commands(tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    folder = ""
    for module, arguments in documented_commands("own-data.md")[:3] + documented_commands(
        "audit.md"
    ):
        arguments = [argument.replace("RUN_FOLDER", folder) for argument in arguments]
        done = command(*arguments, module=module, cwd=tmp_path)
        folder = folder or done.stdout.rpartition("Run folder: ")[2].strip()
        assert module == "ccfexp.recommend" or "paradox/age" in done.stdout
    lists = pd.read_csv(tmp_path / "recs.csv", dtype=str)
    assert (list(lists), len(lists), lists.user[0]) == (
        ["user", "item", "rank", "score"],
        400,
        "000",
    )
    assert json.loads((tmp_path / "audit" / "audit.json").read_text())["k"] == 5


def test_the_documented_shop(tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    (_, training), (_, exporting) = documented_commands("own-data.md")[3:]
    output = command(*training, cwd=tmp_path).stdout
    assert re.search(r"ndcg@10|full/ndcg@10", output)[0] == "full/ndcg@10"
    folder = output.rpartition("Run folder: ")[2].strip()
    exporting = [argument.replace("RUN_FOLDER", folder) for argument in exporting]
    command(*exporting, module="ccfexp.recommend", cwd=tmp_path)
    lists, events = (pd.read_csv(tmp_path / name) for name in ("next.csv", "examples/events.csv"))
    met = lists.merge(events, left_on=["user", "item"], right_on=["customer", "sku"])
    assert (lists.user.nunique(), set(met.event)) == (60, {"view", "cart"})


def test_the_documented_api_runs_twice_and_leaves_the_process_alone(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["notebook", "--unknown-flag"])
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "api.md").read_text(), re.S)
    for _ in range(2):
        exec(example, {})
    assert Path.cwd() == tmp_path
    assert api.results()[["status", "framework.name"]].values.tolist() == [["finished", "ccf_d1"]]


def test_ids_come_back_as_typed_and_seen_items_are_hidden(odd_run, tmp_path, monkeypatch):
    finished, table = odd_run
    for name in ("a.csv", "a.parquet"):
        export(monkeypatch, f"run={finished.path}", "k=99", f"out={tmp_path / name}")
    lists = pd.read_csv(tmp_path / "a.csv", dtype={"user": str, "item": str}, na_filter=False)
    pd.testing.assert_frame_equal(lists, pd.read_parquet(tmp_path / "a.parquet"), check_dtype=False)
    assert set(ODD_IDS) <= set(lists.user) & set(lists.item) & set(finished.per_user().user)
    assert len(lists) == 30 * 20
    assert lists.merge(table, on=["user", "item"]).empty
    assert lists.groupby("user").score.is_monotonic_decreasing.all()


def test_some_users_and_spreadsheets(odd_run, tmp_path, monkeypatch):
    settings = ["users=[007,=1+1]", "k=1", "hide_seen=false", "spreadsheet=true"]
    export(monkeypatch, f"run={odd_run[0].path}", *settings, f"out={tmp_path}/a.csv")
    assert pd.read_csv(tmp_path / "a.csv", dtype=str).user.tolist() == ["007", "'=1+1"]
    some = odd_run[0].recommend(k=1, users=["7", "07", "nobody"])
    assert some[["user", "source"]].values.tolist() == [
        ["7", "model"],
        ["07", "popular"],
        ["nobody", "popular"],
    ]
    with pytest.raises(SystemExit):
        export(monkeypatch, f"run={odd_run[0].path}", f"out={odd_run[0].path}/metrics.csv")
    with pytest.raises(RunError, match="not a finished run"):
        api.load_run(tmp_path)


@pytest.mark.parametrize(("framework", "split"), [("macr", "last"), ("dcf", "time")])
def test_exported_lists_reproduce_the_full_metrics(tmp_path, framework, split):
    table = random_table(users=60, items=90)
    finished = api.run(
        table, framework=framework, runs_dir=tmp_path, settings=QUICK | {"dataset.split": split}
    )
    targets = {
        user: dict.fromkeys(rows.item, 1) for user, rows in finished.test_targets().groupby("user")
    }
    lists = finished.recommend(k=10, as_of="test").groupby("user")
    names = {"ndcg": "ndcg_cut_10", "hit": "success_10", "recall": "recall_10", "mrr": "recip_rank"}
    judged = pytrec_eval.RelevanceEvaluator(targets, set(names.values())).evaluate(
        {user: dict(zip(rows.item, rows.score, strict=True)) for user, rows in lists}
    )
    for ours, theirs in names.items():
        expected = np.mean([values[theirs] for values in judged.values()])
        assert finished.result["test"][f"full/{ours}@10"] == pytest.approx(expected)
    assert expected > 0


def test_clicks_without_ratings_or_times(tmp_path):
    clicks = random_table().set_axis(["customer", "sku", "rating", "when"], axis=1)
    for columns, no_times in [(["customer", "sku", "when"], False), (["customer", "sku"], True)]:
        result = api.run(clicks[columns], model="pop", runs_dir=tmp_path).result
        assert result["counts"]["train"] == 30 * 18
        assert ("seeded random order" in " ".join(result["notes"])) == no_times


def test_a_randomized_table_becomes_the_test_set(tmp_path):
    shown = pd.DataFrame({"user": [0, 0, 0, 99], "item": [50, 51, 52, 50], "rating": [5, 1, 1, 5]})
    finished = api.run(random_table(), randomized=shown, model="pop", runs_dir=tmp_path)
    assert finished.test_targets().values.tolist() == [["0", "50"]]
    assert finished.result["test"]["hit@1"] == pytest.approx(1 / 3)


def test_the_content_and_not_the_path_identifies_the_data(tmp_path):
    table = random_table()
    for name, rows in {"a": table, "b": table, "c": table.drop(0)}.items():
        rows.to_csv(tmp_path / f"{name}.csv", index=False)
    a, b, c = (api.run(tmp_path / f"{name}.csv", model="pop", runs_dir=tmp_path) for name in "abc")
    assert a.path == b.path != c.path
    assert len(list(tmp_path.glob(".cache/*.npz"))) == 2


def test_data_edited_after_planning_is_never_filed_under_the_old_identity(tmp_path):
    random_table().to_csv(tmp_path / "log.csv", index=False)
    job = plan(tmp_path, "model=pop", base=["dataset=file", f"dataset.path={tmp_path}/log.csv"])
    random_table(seed=1).to_csv(tmp_path / "log.csv", index=False)
    with pytest.raises(DataError, match="changed after"):
        COMMAND.run(job)


def test_a_run_recommends_after_its_own_model_is_edited(tmp_path):
    own = Path(shutil.copy(ROOT / "examples" / "recency_model.py", tmp_path))
    settings = QUICK | {"model._target_": f"{own}:Recency"}
    finished = api.run(random_table(), runs_dir=tmp_path, settings=settings)
    before = finished.recommend()
    own.write_text(own.read_text().replace("return self", "return -self"))
    pd.testing.assert_frame_equal(api.recommend(finished.path, trust_code=True), before)


def test_a_configuration_that_cannot_fit_is_refused(tmp_path):
    huge = {
        "training.batch_size": 1024,
        "model.width": 4096,
        "training.negatives": 100_000,
        "training.shared_negatives": False,
    }
    with pytest.raises(SettingError, match=r"needs about .* GB.*training.negatives"):
        api.run(random_table(), runs_dir=tmp_path, settings=huge)


def test_ml100k_as_csv_gives_the_same_split(tmp_path, real_data):
    data_dir = real_data("ml-100k")
    table = pd.read_csv(
        data_dir / "ml-100k" / "u.data", sep="\t", names=["user", "item", "rating", "time"]
    )
    table.sample(frac=1, random_state=0).to_csv(tmp_path / "ml.csv", index=False)
    settings = {"data_dir": data_dir, "dataset.attributes": []}
    built_in = api.run(dataset="ml100k", model="pop", runs_dir=tmp_path, settings=settings)
    own = api.run(tmp_path / "ml.csv", model="pop", runs_dir=tmp_path)
    assert np.array_equal(own.dataset.log.items, built_in.dataset.log.items)
    assert own.result["test"] == built_in.result["test"]


@pytest.mark.parametrize(
    ("path", "rows"),
    [("ml-latest-small/ratings.csv", 100_004), ("ml-1m-implicit/interactions.csv.gz", 895_699)],
)
def test_public_files_need_only_a_path(tmp_path, real_data, path, rows):
    finished = api.run(real_data(path.split("/")[0]) / path, model="pop", runs_dir=tmp_path)
    assert len(finished.dataset.log.items) == rows
