from collections import Counter

import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

from ccfexp.data.batches import Batching
from ccfexp.data.dataset import Sizes
from ccfexp.data.sampling import PairSet, draw_distinct, torch_stream
from ccfexp.frameworks.losses.bpr import BPR
from ccfexp.frameworks.losses.softmax import Softmax
from tests.helpers import events_of, training_data


@given(st.integers(0, 999), st.floats(0, 1))
def test_pair_set_matches_a_dense_table(seed, density):
    dense = torch.rand(6, 9, generator=torch_stream(seed)) < density
    pairs = PairSet(*dense.nonzero(as_tuple=True), Sizes(6, 9))
    users, items = torch.tensor([4, 0, 4, 5]), torch.tensor([8, 2, 2, 0, 5])
    assert torch.equal(pairs.mark(users, items, 1.0), dense[users][:, items].float())
    for user in users[:, None]:
        absent = (~dense[user[0]]).nonzero()[:, 0]
        assert pairs.n_absent(user) == len(absent)
        assert pairs.n_absent_below(user, torch.tensor([5])) == (absent < 5).sum()
        assert torch.equal(pairs.nth_absent(user, torch.arange(len(absent))[None])[0], absent)


def test_distinct_draws_are_uniform_over_subsets():
    draws = draw_distinct(torch.full((5000,), 5), 3, torch_stream(0))
    subsets = Counter(frozenset(row) for row in draws.tolist())
    assert {len(subset) for subset in subsets} == {3}
    assert len(subsets) == 10
    assert chisquare(list(subsets.values())).pvalue > 0.01


def test_too_few_to_draw_from_gives_all_of_them():
    draws = draw_distinct(torch.tensor([2, 0]), 4, torch_stream(0))
    assert draws.sort().values.tolist() == [[-1, -1, 0, 1], [-1, -1, -1, -1]]


def test_an_epoch_has_each_like_once_with_the_events_before_it():
    data = training_data([3, ~1, 2, 0], [4], n_items=9, length=2)
    rows = [
        row
        for batch in data.batches(Batching(3, 2, True), torch_stream(0))
        for row in zip(batch.targets.tolist(), events_of(batch.history), strict=True)
    ]
    assert sorted(rows) == [(0, [~1, 2]), (2, [3, ~1]), (3, []), (4, [])]


def test_strata_keep_to_their_own_batches_in_a_random_order():
    data, strata = training_data(range(60), n_items=70), torch.arange(60) % 3 == 0
    batches = [batch.rows for batch in data.batches(Batching(5, 2, True), torch_stream(0), strata)]
    assert sorted(torch.cat(batches).tolist()) == list(range(60))
    kinds = [strata[rows].unique().item() for rows in batches]
    assert kinds != sorted(kinds)


def test_liked_items_never_count_as_negatives():
    data = training_data([0, 1, 2, 3, 4], [0, ~1, 2], n_items=5)
    for shared in (True, False):
        (batch,) = data.batches(Batching(99, 20, shared), torch_stream(0))
        usable = batch.exclusions == 0
        negatives = batch.negatives.expand_as(usable)
        assert not usable[batch.users == 0].any()
        assert set(negatives[usable].tolist()) == {1, 3, 4}
        for loss in (Softmax(), BPR()):
            values = loss(torch.zeros(7), torch.zeros(usable.shape), batch.exclusions)
            assert ((values == 0) == (batch.users == 0)).all()
