"""Splits whose held-out rows lie among the others, or come from other tables."""

import hashlib
import io
import tarfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from ccfexp import api
from ccfexp.data.batches import Batching, TrainingData
from ccfexp.data.sampling import torch_stream
from ccfexp.data.sources import kuairand
from ccfexp.data.splits.intervened import holdout_chances
from ccfexp.errors import DataError, SettingError
from tests.helpers import load, plan, prepared, random_table, run


def pairs(dataset, part):
    users, items = (part.rows, part.values) if hasattr(part, "values") else (part.users, part.items)
    return set(zip(dataset.user_ids[users], dataset.item_ids[items], strict=True))


def pairs_of(table):
    return set(zip(table["user"].astype(str), table["item"].astype(str), strict=True))


@pytest.fixture(scope="module")
def zipf():
    rng = np.random.default_rng(0)
    chances = 1 / np.arange(1, 101)
    rows = [
        (user, item, rng.choice([2, 5, 5, 5]), time)
        for user in range(800)
        for time, item in enumerate(rng.choice(100, 20, replace=False, p=chances / chances.sum()))
    ]
    return pd.DataFrame(rows, columns=["user", "item", "rating", "time"])


def test_intervened_chances_by_hand():
    # Of 200 likes, 25 are wanted: 5 of the item with 10, and c = 10 of each larger one.
    chances = holdout_chances(np.array([150.0, 31, 10, 9]), 0.125)
    assert chances == pytest.approx([10 / 150, 10 / 31, 0.5, 0])
    with pytest.raises(DataError, match=r"47\.[78]% of all likes"):
        holdout_chances(np.array([150.0, 31, 10, 9]), 0.6)


@pytest.mark.parametrize(("split", "skew"), [("intervened", 1), ("random", 6)])
def test_held_out_likes_leave_the_histories_and_the_rest_keep_their_order(zipf, split, skew):
    data = prepared(zipf, split=split, valid_share=0.05, test_share=0.15)
    train = data.training_log()
    parts = [pairs(data, part) for part in (train, data.valid.targets, data.test.targets)]
    assert set.union(*parts) == pairs_of(zipf)
    assert sum(map(len, parts)) == len(zipf)
    likes = (zipf["rating"] == 5).sum()
    assert [len(part) / likes for part in parts[1:]] == pytest.approx([0.05, 0.15], abs=0.01)
    assert (data.test.history_end == data.train_end).all()
    assert (np.diff(train.times)[np.diff(train.users) == 0] > 0).all()
    assert data.log.in_time_order().items.tolist() == zipf["item"].tolist()
    counts = np.bincount(data.test.targets.values)
    assert counts[:10].mean() / counts[50:].mean() == pytest.approx(skew, rel=0.4)
    shuffled = prepared(zipf.sample(frac=1), split=split, valid_share=0.05, test_share=0.15)
    assert pairs(shuffled, shuffled.test.targets) == parts[2]


def test_an_intervened_split_is_validated_over_the_whole_catalogue(tmp_path):
    assert plan(tmp_path, "dataset.split=intervened").monitor == "full/ndcg@10"


def test_the_latest_lists_do_not_depend_on_where_the_split_moved_rows(tmp_path):
    finished = api.run(
        random_table(),
        runs_dir=tmp_path,
        settings={"dataset.split": "random", "trainer.max_epochs": 1},
    )
    lists, log = finished.recommend(), finished.dataset.log
    finished.dataset = replace(finished.dataset, log=replace(log.in_time_order(), places=None))
    assert lists.equals(finished.recommend())
    finished.dataset = replace(finished.dataset, log=replace(log, places=None))
    assert not lists.equals(finished.recommend())


def test_own_validation_and_test_files(tmp_path):
    table = random_table().assign(rating=5)
    parts = {
        "path": table[table["time"] < 16],
        "valid_path": table[table["time"].between(16, 17)],
        "test_path": pd.concat([table[table["time"] > 17], table[:1], table[:1].assign(user=99)]),
    }
    for name, rows in parts.items():
        rows.to_csv(tmp_path / f"{name}.csv", index=False, sep=";" if name == "test_path" else ",")
    settings = ["dataset=file", *(f"dataset.{name}={tmp_path}/{name}.csv" for name in parts)]
    data = load(tmp_path, tmp_path, *settings)
    assert pairs(data, data.training_log()) == pairs_of(parts["path"])
    assert pairs(data, data.valid.targets) == pairs_of(parts["valid_path"])
    assert pairs(data, data.test.targets) == pairs_of(table[table["time"] > 17])
    assert (data.test.history_end - data.valid.history_end).tolist() == [2] * 30 + [0]
    assert "Dropped 1 rows that repeat a like" in " ".join(data.notes)
    assert "1 held-out likes are not targets" in " ".join(data.notes)
    for mistake, message in [("valid_path=null", "go together"), ("split=time", "no effect")]:
        with pytest.raises(SettingError, match=message):
            load(tmp_path, tmp_path, *settings, f"dataset.{mistake}")


def test_randomized_rows_that_train_are_apart_from_validation_and_test():
    table = random_table(users=100, rows=30)
    log, shown = table[table["time"] < 20], table[table["time"] >= 20].drop(columns="time")
    plain, data = (prepared(log, randomized=shown, randomized_train_share=s) for s in (0, 0.2))
    train = data.training_log()
    trained = set(train.users[train.randomized])
    assert (len(trained), train.randomized.sum(), len(train.items)) == (20, 200, 2200)
    assert not trained & {*data.valid.users, *data.test.users}
    assert pairs(data, data.valid.targets) == pairs(plain, plain.valid.targets)
    assert not plain.training_log().randomized.any()


def test_autodebias_deals_the_rows_five_five_ninety():
    table = random_table(users=100, rows=30)
    log, shown = table[table["time"] < 20], table[table["time"] >= 20].drop(columns="time")
    data = prepared(log, randomized=shown, randomized_protocol="autodebias")
    train = data.training_log()
    valid, test = (
        pairs(data, h.targets) | pairs(data, h.negatives) for h in (data.valid, data.test)
    )
    assert (train.randomized.sum(), len(valid), len(test)) == (50, 50, 900)
    assert pairs(data, train) | valid | test == pairs_of(table)


def test_ratings_dislikes_and_propensities_reach_batches(tmp_path):
    table = random_table().assign(Propensity=lambda t: (t["item"] + 1) / 50)
    table.to_csv(path := tmp_path / "log.csv", index=False)
    dataset = load(tmp_path, tmp_path, "dataset=file", f"dataset.path={path}")
    known = table.set_index(["user", "item"])
    for pointwise in (False, True):
        data = TrainingData(dataset.training_log(), dataset.sizes, 4, pointwise=pointwise)
        batch = next(data.batches(Batching(200, 5, True, 4), torch_stream(0)))
        rows = known.loc[list(zip(batch.users.tolist(), batch.targets.tolist(), strict=True))]
        assert batch.ratings.tolist() == rows["rating"].tolist()
        assert batch.liked.tolist() == (rows["rating"] > 3).tolist()
        assert batch.propensities.tolist() == pytest.approx(rows["Propensity"].tolist())
        assert batch.liked.all() != pointwise
    table.assign(Propensity=0).to_csv(path, index=False)
    with pytest.raises(DataError, match=r"row 2, column 'Propensity'.*no chance.*propensity=false"):
        load(tmp_path, tmp_path, "dataset=file", f"dataset.path={path}")


def test_yahoo_reads_made_up_files_in_its_owners_layout(tmp_path):
    with pytest.raises(DataError, match="signed agreement"):
        load(tmp_path, tmp_path, "dataset=yahoo")
    table = random_table(rows=30)
    parts = {"train": table[table["time"] < 20], "test": table[table["time"] >= 20]}
    (tmp_path / "yahoo").mkdir()
    for name, rows in parts.items():
        path = tmp_path / f"yahoo/ydata-ymusic-rating-study-v1_0-{name}.txt"
        rows.drop(columns="time").to_csv(path, sep="\t", header=False, index=False)
    data = load(tmp_path, tmp_path, "dataset=yahoo")
    assert pairs(data, data.training_log()) == pairs_of(parts["train"])
    held_out = pairs(data, data.valid.targets) | pairs(data, data.test.targets)
    assert held_out == pairs_of(parts["test"].query("rating >= 4"))


def test_kuairand_reads_a_made_up_archive_in_its_owners_layout(tmp_path, owner, monkeypatch):
    table = random_table(rows=30)
    log = pd.DataFrame(
        {
            **{"user_id": table["user"], "video_id": table["item"], "date": 20220408},
            "time_ms": 1649376000000 + table["time"],
            **{"is_click": (table["rating"] > 3) * 1, "is_like": 0, "play_time_ms": 7, "tab": 1},
        }
    )
    users = pd.DataFrame(
        {
            "user_id": range(30),
            "user_active_degree": ["high_active", "full_active"] * 15,
            "register_days_range": ["15-30", "730+", "31-60"] * 10,
        }
    )
    files = (log[table["time"] < 20], log[table["time"] >= 20], users)
    with tarfile.open(fileobj=(archive := io.BytesIO()), mode="w:gz") as tar:
        for name, rows in zip(kuairand.DOWNLOAD.members, files, strict=True):
            rows.to_csv(tmp_path / name, index=False)
            tar.add(tmp_path / name, f"KuaiRand-Pure/data/{name}")
    owner.content = archive.getvalue()
    checksum = f"md5:{hashlib.md5(owner.content).hexdigest()}"
    local = replace(kuairand.DOWNLOAD, url=f"{owner.url}/set.tar.gz", checksum=checksum)
    monkeypatch.setattr(kuairand, "DOWNLOAD", local)
    settings = ["dataset=kuairand", f"data_dir={tmp_path}/data", "model=pop"]
    result = run(tmp_path, *settings, base=[]).result
    assert result["counts"]["train"] == files[0]["is_click"].sum()
    assert "group/register_days_range/730+/ndcg@10" in result["test"]


@pytest.mark.parametrize("protocol", ["random", "shown", "autodebias"])
def test_rows_that_chose_the_settings_test_nothing_on_another_split(zipf, protocol):
    log, settings = zipf, {"split": "random"}
    if protocol != "random":
        log, shown = zipf[zipf["time"] < 10], zipf[zipf["time"] >= 10]
        settings = {"randomized": shown, "randomized_protocol": protocol}
    tuning, plain = (prepared(log, seed, **settings) for seed in (0, 1))
    fresh = prepared(log, 1, tuning_seed=0, **settings)
    used, before = pairs(tuning, tuning.valid.targets), pairs(plain, plain.test.targets)
    assert used & before
    after = pairs(fresh, fresh.test.targets)
    assert not after & used
    assert after >= before - used if protocol == "random" else after == before - used
    assert pairs(fresh, fresh.training_log()) == pairs(plain, plain.training_log())
    if protocol == "autodebias":
        assert not pairs(fresh, fresh.test.negatives) & pairs(tuning, tuning.valid.negatives)


def test_keeping_those_rows_out_leaves_an_intervened_test_as_balanced(zipf):
    def rare_targets(**settings):
        splits = [
            prepared(zipf, seed, split="intervened", valid_share=0.15, test_share=0.15, **settings)
            for seed in range(1, 6)
        ]
        return sum(
            (data.item_ids[data.test.targets.values].astype(int) >= 50).sum() for data in splits
        )

    assert rare_targets(tuning_seed=0) == pytest.approx(rare_targets(), rel=0.04)
