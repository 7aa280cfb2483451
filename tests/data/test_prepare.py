import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import spearmanr

from ccfexp.caveats import caveats_among
from ccfexp.data.history import Timeline
from ccfexp.data.ids import ordered_ids
from ccfexp.data.storage import load_dataset, save_dataset
from ccfexp.errors import DataError
from tests.helpers import events_of, prepared, random_table


def history(dataset, holdout, user=0):
    ends = torch.tensor([holdout.history_end[user]])
    return events_of(Timeline(dataset.log, 10).before(torch.tensor([user]), ends))[0]


def test_hand_worked_split():
    ratings = [5, 1, 4, 2, 5, 1, 4, 3]  # items 0, 2, 4 and 6 are likes
    table = {"user": 0, "item": range(8), "rating": ratings, "time": range(8)}
    dataset = prepared(table, train_likes=2)
    assert dataset.training_log().items.tolist() == [0, 1, 2, 3]
    assert (dataset.valid.targets.values.tolist(), dataset.test.targets.values.tolist()) == (
        [4],
        [6],
    )
    assert history(dataset, dataset.valid) == [0, ~1, 2, ~3]
    assert history(dataset, dataset.test) == [0, ~1, 2, ~3, 4, ~5]
    assert sorted(dataset.test.negatives.values) == [1, 3, 5, 7]


def test_the_first_five_likes_always_train():
    table = [{"user": n, "item": item, "time": item} for n in (5, 6, 7) for item in range(n)]
    dataset = prepared(table)
    assert np.diff(dataset.training_log().offsets).tolist() == [5, 5, 5]
    assert (dataset.valid.users.tolist(), dataset.test.users.tolist()) == ([2], [1, 2])


def test_a_time_split_cuts_everyone_at_the_same_moment():
    dataset = prepared(random_table().assign(rating=5), split="time", test_share=0.2)
    assert set(np.diff(dataset.training_log().offsets)) == {14}
    assert set(dataset.valid.targets.lengths) == {2}
    assert set(dataset.test.targets.lengths) == {4}


def test_a_repeated_pair_counts_once_and_is_never_a_trained_target():
    table = random_table().assign(rating=5)
    again = table[table.time == 0].assign(time=99)
    dataset = prepared(pd.concat([again, table], ignore_index=True))
    assert "Dropped 30 rows that repeat a like" in caveats_among(dataset.notes)[0]
    assert np.array_equal(dataset.log.items, prepared(table).log.items)


def test_equal_times_follow_neither_id_nor_row_order():
    table = pd.DataFrame([{"user": u, "item": i, "time": u} for u in range(40) for i in range(50)])
    dataset = prepared(table)
    assert abs(spearmanr(dataset.log.items, np.arange(2000) % 50)[0]) < 0.08
    assert len(set(dataset.test.targets.values)) > 20
    assert np.array_equal(prepared(table[::-1]).log.items, dataset.log.items)
    assert not np.array_equal(prepared(table, data_seed=1).log.items, dataset.log.items)


def test_source_order_is_numeric_only_when_every_id_is_an_integer():
    assert ordered_ids(pd.Series(["10", "9", "007", "7"])).tolist() == ["007", "7", "9", "10"]
    assert ordered_ids(pd.Series(["10", "9", "a"])).tolist() == ["10", "9", "a"]


def test_a_small_catalogue_ends_at_once_with_a_count():
    dataset = prepared(random_table(items=20, rows=12).assign(rating=5))
    assert set(dataset.test.negatives.lengths) == {8}
    assert "30 test users have fewer than 100 items" in " ".join(dataset.notes)


def test_minimum_counts_hold_for_all_that_remain():
    dataset = prepared(random_table(items=120, rows=20), min_user_rows=14, min_item_rows=4)
    assert np.bincount(dataset.log.items).min() >= 4
    assert np.diff(dataset.log.offsets).min() >= 14


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"like_threshold": 6}, "No rating reaches"),
        ({"train_likes": 50}, "train_likes=50"),
        ({"min_user_rows": 50}, "No row is left"),
        ({"attributes": ["age"]}, "need a users table"),
    ],
)
def test_unusable_data_names_the_cause(settings, message):
    with pytest.raises(DataError, match=message):
        prepared(random_table(), **settings)


@given(
    seed=st.integers(0, 999),
    split=st.sampled_from(["last", "time"]),
    train_likes=st.integers(0, 4),
    coarseness=st.integers(1, 2),
)
def test_splits_never_leak(seed, split, train_likes, coarseness):
    table = random_table(seed, users=8).eval(f"time = time // {coarseness}")
    settings = {"train_likes": train_likes} if split == "last" else {"split": "time"}
    dataset = prepared(table, seed, candidates=10, **settings)
    assert len(dataset.log.items) == len(table)
    rows = table.astype({"user": str, "item": str}).set_index(["user", "item"])
    log = dataset.log
    for user in dataset.test.users:
        of_user = rows.loc[dataset.user_ids[user]]
        of_user = of_user.set_axis(dataset.item_ids.get_indexer(of_user.index))
        known = log.items[log.offsets[user] : dataset.test.history_end[user]]
        targets = dataset.test.targets.take(np.array([user])).values
        negatives = dataset.test.negatives.take(np.array([user])).values
        assert dataset.train_end[user] <= dataset.test.history_end[user]
        assert not set(known) & set(targets)
        assert of_user.time[known].max() <= of_user.time[targets].min()
        assert (of_user.rating[targets] >= 4).all()
        assert len(set(negatives)) == len(negatives) == 10
        assert not set(negatives) & set(of_user.index[of_user.rating >= 4])


def test_storage_round_trip(tmp_path):
    users = pd.DataFrame({"tier": ["a", "b", None] * 10}, index=np.arange(30).astype(str))
    dataset = prepared(random_table(), users=users)
    save_dataset(dataset, tmp_path / "data.npz")
    loaded = load_dataset(tmp_path / "data.npz")
    assert loaded.groups["tier"][:3].tolist() == [0, 1, -1]
    assert loaded.item_ids.equals(dataset.item_ids)
    assert np.array_equal(loaded.valid.negatives.values, dataset.valid.negatives.values)
    assert (loaded.counts(), loaded.notes) == (dataset.counts(), dataset.notes)
