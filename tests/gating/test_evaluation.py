import numpy as np
import pytest
import torch

from ccfexp.gating.evaluation import Trial, cost_curve, measure, spending
from ccfexp.gating.gate import utility_loss
from ccfexp.gating.log import Outcomes
from ccfexp.gating.policy import spent_by_turn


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
    assert spending(cost, scores, 0.3) == {"resource_use": 0.25, "shown": 0.4}
    found = measure(trial, scores, 0.3, baseline=scores)
    assert found["ctr"] == pytest.approx((4 + 2) / 8)
    assert found["clicks"] == pytest.approx(0.4 * (4 * 2 + 2) / 8)
    assert found["uplift@30"] == pytest.approx(0.3 * (4 / 6 - 0))
    assert found["gain/ctr"] == 0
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
