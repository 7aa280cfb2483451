import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklift.metrics import qini_curve

from ccfexp.gating.evaluation import Resampled, Trial, cost_curve, spending, summarised, within
from ccfexp.gating.gate import utility_loss
from ccfexp.gating.log import Outcomes
from ccfexp.gating.policy import Cutoff, spent_by_turn


def measure(trial, scores, budget, baseline=None, resamples=0, rng=None):
    return summarised(Resampled(trial, resamples, rng).at_equal_cost(scores, budget, baseline))


def test_the_loss_by_hand():
    # Labels 1 and 0, with weights 3 and 1.
    loss = utility_loss(torch.tensor([1.0, 1.0]), torch.tensor([3.0, -1.0]))
    assert loss.item() == pytest.approx((3 * 0.313262 + 1.313262) / 2)


def test_metrics_by_hand():
    shown = np.array([1, 0, 1, 1, 0, 1, 0, 0, 1, 0], bool)
    clicks, cost = (
        np.array([2, 0, 0, 1, 1, 0, 0, 1, 0, 0]),
        np.array([1, 1, 1, 2, 5, 2, 2, 2, 2, 2.0]),
    )
    propensity = np.array([0.25, *[0.5] * 9])
    trial, scores = (
        Trial.weighted(Outcomes(shown, clicks, shown, cost, propensity), propensity),
        -np.arange(10),
    )
    assert spending(cost, within(scores, cost, 0.3)) == {"resource_use": 0.25, "shown": 0.4}
    found = measure(trial, scores, 0.3, baseline=scores)
    assert found["ctr"] == pytest.approx((4 + 2) / 8)
    assert found["clicks"] == pytest.approx(0.4 * (4 * 2 + 2) / 8)
    assert found["uplift@30"] == pytest.approx(0.3 * (4 / 6 - 0))
    assert found["gain/ctr"] == 0
    added = summarised(Resampled(trial).added_by(np.arange(10) < 5))
    assert added["effect"] == pytest.approx(0.5 * ((4 * 2 + 2) / 8 - 2 / 4))
    assert added["effect_all"] == pytest.approx(10 / 12 - 4 / 10)
    assert added["effect_random"] == pytest.approx(added["effect_all"] / 2)
    assert cost_curve(trial, scores)["ctr"][5] == found["ctr"]
    assert "ctr" not in measure(trial, scores, 0.01)


def test_ties_do_not_follow_the_row_order():
    assert (
        abs(np.corrcoef(spent_by_turn(np.zeros(2000), np.ones(2000)), np.arange(2000))[0, 1]) < 0.06
    )


def test_the_bootstrap_interval_has_the_binomial_width():
    rng, n = np.random.default_rng(0), 40_000
    shown, clicks, propensity = rng.random(n) < 0.5, rng.random(n) < 0.3, np.full(n, 0.5)
    trial = Trial.weighted(Outcomes(shown, clicks * 1, shown, np.ones(n), propensity), propensity)
    found = measure(trial, rng.random(n), 0.5, resamples=1000, rng=rng)
    width = 2 * 1.96 * (0.3 * 0.7 / (n / 4)) ** 0.5
    assert found["ctr_high"] - found["ctr_low"] == pytest.approx(width, rel=0.12)


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_qini_agrees_with_scikit_uplift():
    rng, n = np.random.default_rng(0), 5000
    scores, shown, propensity = rng.random(n), rng.random(n) < 0.3, np.full(n, 0.3)
    clicks = 1 * (rng.random(n) < 0.1 + 0.4 * shown * scores)
    trial = Trial.weighted(Outcomes(shown, clicks, shown, np.ones(n), propensity), propensity)
    curve, (coefficient,) = Resampled(trial).qini(scores)
    users, theirs = qini_curve(clicks, scores, 1 * shown)
    theirs = theirs / shown.sum()
    assert curve["qini"].tolist() == pytest.approx(theirs[::100].tolist())
    assert coefficient == pytest.approx(np.trapezoid(theirs, users / n) - theirs[-1] / 2, rel=0.01)


@given(st.lists(st.tuples(st.integers(-2, 3), st.integers(1, 9)), min_size=1), st.floats(0.01, 1))
def test_a_cutoff_keeps_the_budget_and_judges_each_user_alone(users, budget):
    scores, cost = np.array(users, float).T
    ids = pd.Index(map(str, range(len(users))))
    cutoff = Cutoff.of(scores, ids, cost, budget)
    shown = cutoff.admits(scores, ids)
    assert shown.all() or budget * cost.sum() - 9 <= cost[shown].sum() <= budget * cost.sum() + 1e-9
    assert scores[shown].min(initial=9) >= scores[~shown].max(initial=-9)
    assert [cutoff.admits(scores[[i]], ids[[i]])[0] for i in range(len(ids))] == shown.tolist()
