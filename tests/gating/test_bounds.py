from dataclasses import astuple
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

from ccfexp.gating.bounds import Observed, Payoffs, benefit_bounds, type_bounds
from ccfexp.gating.log import TYPES
from ccfexp.gating.membership import Group, bound_members, paper_members
from ccfexp.gating.sources.simulator import Simulator

# The eight cells are (type, shown); these say who clicks with and without the feature.
IF_SHOWN, IF_HIDDEN = np.repeat([[1, 1, 0, 0], [0, 1, 0, 1]], 2, axis=1)
SHOWN = np.tile([1, 0], 4)
CLICKED = np.where(SHOWN, IF_SHOWN, IF_HIDDEN)
KNOWN = np.array(
    [IF_SHOWN, IF_HIDDEN, *((x == SHOWN) & (y == CLICKED) for x, y in product([1, 0], repeat=2))]
)


def test_bounds_equal_a_linear_programme():
    rng = np.random.default_rng(0)
    for _ in range(60):
        facts = KNOWN @ rng.dirichlet(np.full(8, 0.6))
        payoffs = Payoffs(**dict(zip(TYPES, rng.normal(size=4), strict=True)))
        observed = Observed(*facts[2:])
        found = [
            *type_bounds(*facts[:2], observed)[:4],
            benefit_bounds(*facts[:2], payoffs, observed),
        ]
        for interval, worth in zip(found, [*np.eye(4), astuple(payoffs)], strict=True):
            low, high = (
                s * linprog(s * np.repeat(worth, 2), A_eq=KNOWN, b_eq=facts).fun for s in (1, -1)
            )
            assert interval == pytest.approx((low, high), abs=1e-7)


def test_bounds_contain_the_simulators_truth_in_every_stratum():
    log = Simulator(users=20_000).read({}, 0)
    payoffs = Payoffs(complier=4, always_taker=2, never_taker=-1, defier=0)
    strata = np.minimum(log.features["edits"], 8).to_numpy()
    for stratum in range(9):
        users = log.outcomes.take((strata == stratum) & ~log.outcomes.randomized)
        cells = np.bincount(users.types * 2 + ~users.shown, minlength=8) / len(users.types)
        assert (CLICKED[users.types * 2 + ~users.shown] == users.clicked).all()
        p1, p0, *joint = (KNOWN @ cells).clip(0, 1)
        shares = cells.reshape(4, 2).sum(1)
        intervals = [
            *type_bounds(p1, p0, Observed(*joint))[:4],
            benefit_bounds(p1, p0, payoffs, Observed(*joint)),
        ]
        for (low, high), truth in zip(intervals, [*shares, shares @ astuple(payoffs)], strict=True):
            assert low - 1e-9 <= truth <= high + 1e-9


def test_sigma_zero_is_exact_and_contradictions_are_flagged():
    assert benefit_bounds(0.6, 0.25, Payoffs()) == pytest.approx((0.35, 0.35))
    bounds = type_bounds(0.1, 0.1, Observed(0.5, 0, 0.4, 0.1))
    assert bounds.crossed
    assert bounds.complier == pytest.approx((0, 0.1))
    with pytest.raises(ValueError, match="between 0 and 1"):
        type_bounds(1.2, 0.1)


@pytest.mark.parametrize("shown", [True, False])
def test_neither_joining_rule_lowers_the_bound(shown):
    admitted = 0
    for n in range(9):
        for a, b, c in product(range(n + 1), repeat=3):
            if a <= c and (group := Group(a, b, c, n)).admits_clicker(shown):
                assert group.with_clicker(shown, True).bound >= group.bound - 1e-12
                admitted += 1
    assert admitted > 400


@given(st.integers(0, 999))
def test_the_literal_rule_admits_every_unshown_clicker_and_few_others(seed):
    rng = np.random.default_rng(seed)
    clicked, shown = rng.random((2, 400)) < 0.5
    members = paper_members(clicked, shown, clicked, rng)
    assert (members[~shown] == clicked[~shown]).all()
    assert not members[~clicked].any()
    assert members[shown].sum() < 20


def test_our_rule_admits_the_highest_positive_bounds():
    p1, active = np.array([0.9, 0.5, 0.4, 0.1]), np.array([0.8, 0.1, 0.1, 0.3])
    assert bound_members(p1, active, 0.5).tolist() == [False, True, True, False]
    assert bound_members(p1, active, 1).tolist() == [True, True, True, False]
