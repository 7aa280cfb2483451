"""Serving people whom a run never saw, and scoring any system's lists."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from ccfexp import api
from ccfexp.errors import DataError
from tests.helpers import command, random_table

LOG = random_table(users=40).astype({"user": str, "item": str})


def trained(folder, model, framework="original"):
    settings = {"trainer.max_epochs": 2}
    return api.run(LOG, model=model, framework=framework, runs_dir=folder, settings=settings)


@pytest.mark.parametrize("pair", ["gru4rec", "sasrec dice", "ease discount"])
def test_a_newcomer_with_a_known_users_history_gets_their_list(tmp_path, pair):
    run, events = trained(tmp_path, *pair.split()), LOG[LOG.user.isin(["3", "5"])]
    found = run.recommend(
        histories=events.assign(user="new" + events.user).sample(frac=1, random_state=0)
    )
    expected = run.recommend(users=["3", "5"])
    assert found["item"].tolist() == expected["item"].tolist()
    assert found["score"].tolist() == pytest.approx(expected["score"].tolist(), abs=1e-5)
    assert (set(found["source"]), set(found["user"])) == ({"model"}, {"new3", "new5"})


@pytest.mark.parametrize("pair", ["ncr", "gru4rec dcf"])
def test_a_model_with_user_weights_serves_newcomers_by_their_history(tmp_path, pair):
    run = trained(tmp_path, *pair.split())
    before = run.recommend()
    events = pd.DataFrame({"session": list("aabbcc"), "item": ["1", "2", "1", "2", "7", "9"]})
    lists = run.recommend(histories=events, hide_seen=False)
    a, b, c = (rows["score"].tolist() for _, rows in lists.groupby("user"))
    assert a == pytest.approx(b, abs=1e-5)
    assert a != pytest.approx(c, abs=1e-3)
    assert set(lists["source"]) == {"model"}
    pd.testing.assert_frame_equal(run.recommend(), before)


def test_without_a_history_to_read_a_newcomer_gets_popular_items(tmp_path):
    run = trained(tmp_path, "mf")
    log = run.dataset.training_log()
    likes = pd.Series(run.dataset.item_ids[log.items[log.liked]]).value_counts()
    (tmp_path / "h.csv").write_text(f"User;Item\nnew;{likes.index[0]}\nnew;unheard of\n3;1\n")
    done = command(
        f"run={run.path}",
        "histories=h.csv",
        "k=3",
        "out=a.csv",
        module="ccfexp.recommend",
        cwd=tmp_path,
    )
    lists = pd.read_csv(tmp_path / "a.csv", dtype={"user": str, "item": str})
    assert lists.groupby("user")["source"].first().to_dict() == {"3": "model", "new": "popular"}
    new = lists[lists["user"] == "new"]
    assert likes[new["item"]].tolist() == likes.iloc[1:4].tolist()
    assert new["score"].isna().all()
    assert "Left out 1 rows" in done.stderr

    assert set(run.recommend(histories=pd.DataFrame({"item": ["1"]}))["user"]) == {"anonymous"}
    with pytest.raises(DataError, match="no user column"):
        run.recommend(histories=pd.DataFrame({"who": ["a", "b"], "item": ["1", "2"]}))
    with pytest.raises(DataError, match="item ids of the run and the histories do not match"):
        run.recommend(histories=pd.DataFrame({"item": ["1.0", "2.0", "3.0"]}))


def test_the_audit_of_a_runs_lists_gives_the_runs_accuracy(tmp_path):
    run = trained(tmp_path, "ease")
    lists = run.recommend(as_of="test")
    audit = api.audit(recommendations=lists, held_out=run.test_targets())
    for key in ("full/ndcg@10", "full/recall@10", "full/mrr@10"):
        assert audit.metrics[key] == pytest.approx(run.result["test"][key])


def test_two_systems_by_hand(tmp_path):
    users = np.arange(80)
    first = np.where(users < 60, "a", "b")  # everyone goes on to like a
    tables = {
        "ours": pd.DataFrame(
            {"user": [*users, *users], "item": [*first, *np.where(users < 60, "b", "a")]}
        ),
        "theirs": pd.DataFrame({"user": [*users[:70]] * 2, "item": ["b"] * 70 + ["a"] * 70}),
        "likes": pd.DataFrame(
            {"user": [*users, 0], "item": ["a"] * 80 + ["b"], "rating": [5] * 80 + [1]}
        ),
        "log": pd.DataFrame({"user": [0, 1, 2, 3], "item": list("bbba")}),
        "users": pd.DataFrame({"user": users, "side": np.where(users < 40, "left", "right")}),
    }
    for name, table in tables.items():
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    files = "recommendations=ours.csv baseline=theirs.csv held_out=likes.csv "
    files += "interactions=log.csv users=users.csv"
    done = command(*files.split(), "cutoff=1", "out=audit", module="ccfexp.audit", cwd=tmp_path)
    assert "10 users with a held-out like are not in the baseline" in done.stdout
    rows = pd.DataFrame(
        json.loads((tmp_path / "audit/audit.json").read_text())["accuracy"]
    ).set_index("metric")
    keys = ["full/hit@1", "popularity@1", "group/side/right/full/ndcg@1"]
    assert rows.loc[keys, "value"].tolist() == [0.75, 1.5, 0.5]
    assert rows.loc[keys, "baseline"].tolist() == [0, 3, 0]

    paths = {
        k: tmp_path / f"{v}.csv"
        for k, v in {"recommendations": "ours", "baseline": "theirs", "held_out": "likes"}.items()
    }
    row = api.audit(**paths).accuracy.set_index("metric").loc["full/mrr@10"]
    ours, theirs = np.where(users < 60, 1, 0.5), np.where(users < 70, 0.5, 0)
    assert (row["verdict"], row["change"]) == ("helps", pytest.approx(1))
    reach = stats.ttest_1samp((ours - 2 * theirs) / theirs.mean(), 0).confidence_interval().high
    assert row["high"] == pytest.approx(1 + reach)
