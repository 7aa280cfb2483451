"""What rows mean: event types, rating scales and repeated pairs."""

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from ccfexp import api
from ccfexp.caveats import caveats_among
from ccfexp.errors import DataError
from ccfexp.evaluation.metrics import accuracy
from ccfexp.evaluation.settings import EvaluationSettings
from ccfexp.evaluation.split import SplitEvaluation
from tests.helpers import prepared, random_table, run


def shop(seed=0, users=40, items=30):
    """Every purchase follows a view of its item, and a quarter of the views lead nowhere."""
    table = random_table(seed, users, items, rows=12)
    bought = table[table.rating > 2].eval("time = 2 * time + 1").assign(event="Purchase")
    return pd.concat([table.eval("time = 2 * time").assign(event="view"), bought]).drop(
        columns="rating"
    )


def signed(dataset, end=None):
    items = dataset.item_ids[dataset.log.items[:end]].astype(int)
    return np.where(dataset.log.liked[:end], items, ~items).tolist()


def full_hits(dataset, scorer, k=1):
    settings = EvaluationSettings(cutoffs=(k,))
    split = SplitEvaluation(dataset, dataset.test, settings, 4, 0, final=True)
    return accuracy.measure(split, split.rank(scorer))[f"full/hit@{k}"]


def oracle(dataset):
    table = torch.zeros(dataset.sizes.n_users, dataset.sizes.n_items)
    table[dataset.test.targets.rows, dataset.test.targets.values] = 1
    return lambda users, history, items: table[users[:, None], items]


def test_several_event_types_are_asked_about_with_their_counts():
    bought = (shop().event == "Purchase").sum()
    with pytest.raises(DataError, match=rf"view \(480 rows\), Purchase \({bought} .*dataset.likes"):
        prepared(shop())
    with pytest.raises(DataError, match=r"names 'buy', but .* view"):
        prepared(shop(), likes=["purchase", "buy"])
    with pytest.raises(DataError, match=r"dataset\.columns\.event"):
        prepared(random_table(), likes=["purchase"])
    assert prepared(shop().query("event == 'view'")).log.liked.all()


@pytest.mark.parametrize("split", ["last", "time"])
def test_every_purchase_is_a_like_that_can_be_found(split):
    dataset = prepared(shop(), likes=["purchase"], split=split)
    assert dataset.log.liked.sum() == (shop().event == "Purchase").sum()
    assert full_hits(dataset, oracle(dataset)).all()


def test_viewed_items_compete_with_the_target():
    dataset = prepared(shop(), likes=["purchase"])
    viewed = torch.zeros(40, 30)
    known = dataset.log.until(dataset.test.history_end)
    viewed[known.users, known.items] = 1
    # Had only the targets been let back in, this would be perfect.
    assert full_hits(dataset, lambda users, _, items: viewed[users[:, None], items]).mean() < 0.5


@pytest.mark.parametrize(("changed", "hidden"), [(1, 1), (300, 0)])
def test_a_low_rating_neither_erases_nor_hides_a_later_like(changed, hidden):
    table = random_table(users=60, items=60, rows=30)
    liked = table[table.rating >= 4].sort_values("time").tail(changed)
    dataset = prepared(pd.concat([table, liked.assign(rating=1, time=-1)]))
    assert dataset.log.liked.sum() == (table.rating >= 4).sum()
    assert full_hits(dataset, oracle(dataset)).all()
    # One changed mind is no reason to recommend everyone's dislikes to them.
    assert round(dataset.log.hides[~dataset.log.liked].mean()) == hidden


def test_repeats_by_hand():
    rows = [(1, 1), (1, 2), (1, 5), (2, 5), (1, 5), (2, 1), (3, 5), (3, 5), (4, 5)]
    table = pd.DataFrame(rows, columns=["item", "rating"]).assign(user=0, time=range(9))
    table.loc[7, "time"] = 6  # a copied row
    first = prepared(table, train_likes=1)
    assert signed(first) == [~1, 1, 2, 3, 4]
    assert "Dropped 2 rows that repeat a like" in caveats_among(first.notes)[0]
    assert signed(prepared(table, train_likes=1, repeats="keep")) == [~1, 1, 2, 1, 3, 4]
    with pytest.raises(DataError, match="needs times"):
        prepared(table.drop(columns="time"), repeats="keep")


@pytest.mark.parametrize("split", ["last", "time"])
def test_repeat_purchases_can_be_targets(split):
    table = random_table().assign(rating=5)
    again = [table[table.time == 0].assign(time=time) for time in (30, 31)]
    dataset = prepared(pd.concat([table, *again]), repeats="keep", split=split)
    first_items = dataset.log.items[dataset.log.offsets[:-1]]
    assert dataset.test.targets.padded()[:, -1].tolist() == first_items.tolist()
    assert (dataset.test.targets.lengths <= 2).all()
    assert full_hits(dataset, oracle(dataset)).all()


@given(st.integers(0, 999), st.sampled_from(["first", "keep"]), st.integers(15, 39))
def test_later_rows_never_change_the_earlier_ones(seed, repeats, cut):
    rng = np.random.default_rng(seed)
    columns = {"item": rng.integers(12, size=40), "rating": rng.choice([1, 5], 40)}
    table = pd.DataFrame(columns).assign(user=0, time=range(40))
    table.loc[:2, ["item", "rating"]] = [[20, 5], [21, 5], [22, 5]]
    early, whole = (prepared(t, train_likes=1, repeats=repeats) for t in (table[:cut], table))
    assert signed(whole, len(early.log.items)) == signed(early)


@pytest.mark.parametrize("scale", [(0, 1), (-1, 1), (1, 5), (0, 4.5)])
def test_the_usual_scales_need_no_setting(scale):
    table = random_table()
    rescaled = table.assign(rating=np.where(table.rating >= 4, scale[1], scale[0]))
    assert np.array_equal(prepared(rescaled).log.liked, prepared(table).log.liked)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([2, 4, 10], r"from 2 to 10: 2 \(200 rows\), 4 \(200 rows\), 10 \(200 rows\)"),
        ([-1, 0, 1], "from -1 to 1"),
        (range(1, 601), "from 1 to 600: quartiles 150, 300, 450"),
        ([0.2, 0.9], "from 0.2 to 0.9"),
    ],
)
def test_any_other_scale_is_asked_about(values, message):
    table = random_table().assign(rating=np.resize(values, 600))
    with pytest.raises(DataError, match=message) as error:
        prepared(table)
    assert "dataset.like_threshold" in str(error.value)
    threshold = np.median(values)
    liked = prepared(table, like_threshold=threshold, train_likes=0).log.liked
    assert liked.sum() == (table.rating >= threshold).sum()


@pytest.mark.parametrize(
    ("name", "values", "likes"),
    [
        ("liked", [0, 1], 300),
        ("Is Liked", ["no", "Yes"], 300),
        ("Book-Rating", [0, 9], None),
        ("plays", [1, 2, 5], None),
    ],
)
def test_a_rating_under_another_name_is_never_passed_over(tmp_path, name, values, likes):
    table = random_table().drop(columns="rating").assign(**{name: np.resize(values, 600)})
    table.to_csv(path := tmp_path / "log.csv", index=False)
    if likes:
        assert api.run(path, model="pop", runs_dir=tmp_path).dataset.log.liked.sum() == likes
    else:
        with pytest.raises(DataError, match=f"'{name}'.*dataset.like_threshold"):
            api.run(path, model="pop", runs_dir=tmp_path)


def test_events_and_ratings_that_disagree_are_asked_about():
    table = shop().reset_index(drop=True)
    table["rating"] = np.where(table.event == "view", np.nan, 1 + table.index % 5)
    with pytest.raises(DataError, match="have ratings too"):
        prepared(table, likes=["purchase"])
    both = prepared(table, likes=["purchase"], like_threshold=3, train_likes=1)
    assert both.log.liked.sum() == (table.rating >= 3).sum()


def test_own_data_chooses_its_epoch_over_the_whole_catalogue(tmp_path):
    finished = api.run(random_table(users=60), model="mf", runs_dir=tmp_path)
    curve = finished.epochs()["valid/full/ndcg@10"]
    assert finished.result["best_epoch"] == curve.argmax() + 1
    assert finished.result["monitor"] == "full/ndcg@10"


def test_randomized_rows_validate_by_default(tmp_path):
    shown = random_table(seed=1, users=100, items=80).assign(rating=np.resize([0, 1], 2000))
    log = random_table(users=100, items=80)
    for dataset in (
        prepared(log, randomized=shown.drop(columns="time")),
        api.load_run(run(tmp_path, "model=pop").folder.path).dataset,
    ):
        assert not set(dataset.valid.users) & set(dataset.test.users)
        assert len(dataset.valid.users) == pytest.approx(0.3 * dataset.sizes.n_users, abs=3)
        assert np.array_equal(dataset.train_end, dataset.test.history_end)
    with pytest.raises(DataError, match="randomized_valid_share=0"):
        prepared(log, randomized=shown, split="time")


@pytest.mark.parametrize(
    ("change", "settings", "caveat"),
    [
        (lambda t: t.assign(time=7), {}, "For 100% of the users all times are equal"),
        (lambda t: t.assign(time=t.user), {}, "all times are equal"),
        (lambda t: t, {"min_item_rows": 15, "train_likes": 1}, "likes of users or items under"),
        (lambda t: t, {}, None),
    ],
)
def test_what_limits_the_data_is_a_caveat(change, settings, caveat):
    found = caveats_among(prepared(change(random_table()), **settings).notes)
    assert caveat in " ".join(found) if caveat else not found
