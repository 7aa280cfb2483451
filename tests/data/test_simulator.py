import numpy as np
import pytest
from scipy.special import expit

from ccfexp.data.prepare import prepare
from ccfexp.data.sources.simulator import Simulator
from ccfexp.errors import SettingError
from ccfexp.evaluation.metrics.catalogue import gini


def test_randomized_likes_follow_the_stated_truth():
    tables = Simulator().read({}, 0)
    rows, truth = tables.randomized.astype(int), tables.truth
    chances = expit((truth.user_vectors[rows.user] * truth.item_vectors[rows.item]).sum(1))
    for low in (0, 0.25, 0.5, 0.75):
        band = (chances >= low) & (chances < low + 0.25)
        assert (rows.rating[band] == 5).mean() == pytest.approx(chances[band].mean(), abs=0.025)
    assert (tables.interactions.rating == 5).mean() > (rows.rating == 5).mean() + 0.1


def test_popularity_bias_concentrates_exposure():
    def concentration(bias):
        return gini(Simulator(popularity_bias=bias).read({}, 0).interactions.item.value_counts())

    assert concentration(0) + 0.2 < concentration(1) < concentration(2)


def test_it_is_seeded_and_says_that_it_is_simulated():
    source = Simulator(users=30)
    one, again, other = (prepare(source.read({}, seed), source, seed) for seed in (0, 0, 1))
    assert np.array_equal(one.log.items, again.log.items)
    assert not np.array_equal(one.log.items, other.log.items)
    assert "simulated" in one.notes[0]


def test_an_absurd_size_is_refused():
    with pytest.raises(SettingError, match="limit"):
        Simulator(users=10_000_000, visits=10_000)
