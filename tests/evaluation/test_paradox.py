from fractions import Fraction
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ccfexp.evaluation import pairs
from ccfexp.evaluation.paradox import draw_users, exposure_matrix, paradox_curve
from ccfexp.evaluation.settings import ParadoxSettings


def double_loop(hits, totals):
    items = [
        (Fraction(sum(h), sum(t)), [Fraction(a, b) for a, b in zip(h, t, strict=True)])
        for h, t in zip(hits.tolist(), totals.tolist(), strict=True)
        if min(t)
    ]
    counts = []
    for (r_i, groups_i), (r_j, groups_j) in combinations(items, 2):
        both = list(zip(groups_i, groups_j, strict=True))
        against = [(a - b) * (r_i - r_j) < 0 for a, b in both]
        counts.append([any((a > b) != (r_i > r_j) for a, b in both), any(against), all(against)])
    return np.mean(counts, 0), len(hits) - len(items)


@given(st.integers(0, 9999), st.integers(2, 4), st.sampled_from([15, 15, 15, 15, 170]))
def test_matches_a_double_loop(seed, n_groups, n_items):
    rng = np.random.default_rng(seed)
    totals = rng.integers(0, 15, (n_items, n_groups))
    hits = rng.binomial(totals, 0.4) * (rng.random((n_items, 1)) < 0.9)
    found = pairs.pair_shares(hits, totals, rng)
    shares, left_out = double_loop(hits, totals)
    assert found.shares == pytest.approx(shares)
    assert found.left_out == left_out


def test_finds_the_papers_table_1():
    hits, totals = np.array([[50, 10], [20, 38]]), np.array([[80, 20], [30, 70]])
    assert pairs.pair_shares(hits, totals, None).shares.tolist() == [1, 1, 1]


def test_sampled_pairs_stay_within_the_stated_error(monkeypatch):
    rng = np.random.default_rng(0)
    totals = rng.integers(1, 50, (600, 2))
    hits = rng.binomial(totals, 0.05)
    exact = pairs.pair_shares(hits, totals, rng)
    monkeypatch.setattr(pairs, "EXACT_ITEMS", 10)
    sampled = pairs.pair_shares(hits, totals, rng)
    assert (exact.sampled, sampled.sampled) == (False, True)
    assert sampled.shares == pytest.approx(exact.shares, abs=0.0015)


def test_counts_follow_the_law_of_really_drawing_users():
    rng = np.random.default_rng(0)
    group, recommends = np.arange(30) >= 10, np.isin(np.arange(30), [0, 1, 2, 3, 10, 11])
    drawn = np.array([rng.choice(30, 12, replace=False) for _ in range(8000)])
    real = np.stack([(recommends & ~group)[drawn].sum(1), (~group)[drawn].sum(1)])
    hits, totals = draw_users(np.tile([4, 2], (8000, 1)), np.array([10, 20]), 12, rng)
    ours = np.stack([hits[:, 0], totals[:, 0]])
    assert ours.mean(1) == pytest.approx(real.mean(1), abs=0.06)
    assert np.cov(ours) == pytest.approx(np.cov(real), abs=0.08)


def curve_of(scores, codes, lengths, met=None):
    met = np.ones(scores.shape, bool) if met is None else met
    exposure = exposure_matrix(*met.nonzero(), *scores.shape)
    lists = np.argsort(-scores)[:, : max(lengths)]
    return paradox_curve(lists, {"g": codes}, exposure, lengths, ParadoxSettings(draws=5), 0)


def test_few_users_are_all_used_and_the_values_are_exact():
    rng = np.random.default_rng(0)
    scores, codes, met = rng.random((60, 25)), np.arange(60) % 4 - 1, rng.random((60, 25)) < 0.5
    curve = curve_of(scores, codes, [3, 8], met)
    chosen = (-scores).argsort().argsort() < 8
    members = (codes[:, None] == np.arange(3)).astype(int)
    everyone, _ = double_loop(chosen.T @ members, np.tile(members.sum(0), (25, 1)))
    exposed, _ = double_loop((chosen & met).T @ members, met.T @ members)
    found = curve.flat(8)
    assert [found[f"{kind}/g"] for kind in pairs.KINDS] == pytest.approx(everyone)
    assert [found[f"{kind}_exposed/g"] for kind in pairs.KINDS] == pytest.approx(exposed)
    assert "Only 45 users" in curve.notes[0]


def test_only_real_group_differences_exceed_the_null():
    rng = np.random.default_rng(0)
    codes = np.arange(600) % 2
    noise = rng.normal(size=(600, 150)) + rng.normal(size=150)
    tastes = noise + rng.normal(size=(2, 150))[codes]
    assert abs(curve_of(noise, codes, [30]).flat(30)["paradox_excess/g"]) < 0.02
    assert curve_of(tastes, codes, [30]).flat(30)["paradox_excess/g"] > 0.1
    assert curve_of(tastes, codes, [30]).flat(30) == curve_of(tastes, codes, [5, 30]).flat(30)


def significance_over_labellings(n_users, repeats, difference=0.0):
    """Low-rank tastes, as a trained model has, make the luck of a labelling large and skewed."""
    rng, found = np.random.default_rng(0), []
    scores = rng.normal(size=(n_users, 3)) @ rng.normal(size=(3, 50)) + 2 * rng.normal(size=50)
    nobody, settings = exposure_matrix([], [], n_users, 50), ParadoxSettings()
    for seed in range(repeats):
        codes = (rng.random(n_users) < 0.4).astype(int)
        lists = np.argsort(-scores - difference * rng.normal(size=(2, 50))[codes])[:, :10]
        found.append(paradox_curve(lists, {"g": codes}, nobody, [10], settings, seed, 10).flat(10))
    return pd.DataFrame(found)


@pytest.mark.parametrize("n_users", [150, 1000])
def test_random_labels_raise_a_false_alarm_about_1_time_in_20(n_users):
    found = significance_over_labellings(n_users, 160)
    excludes_0 = (found["paradox_excess_low/g"] > 0) | (found["paradox_excess_high/g"] < 0)
    assert 0.01 < (found["paradox_p/g"] < 0.05).mean() < 0.1
    assert 0.01 < excludes_0.mean() < 0.1
    assert 0.15 < (found["paradox_p/g"] < 0.25).mean() < 0.35


@pytest.mark.parametrize("n_users", [150, 1000])
def test_a_real_group_difference_is_found(n_users):
    found = significance_over_labellings(n_users, 15, difference=1)
    assert (found["paradox_p/g"] < 0.05).mean() > 0.9
    assert (found["paradox_excess_low/g"] > 0).mean() > 0.9


def test_the_test_changes_no_other_value_and_equal_lists_raise_no_alarm():
    codes, nobody = np.arange(200) % 2, exposure_matrix([], [], 200, 30)

    def curve(lists, tested_k):
        return paradox_curve(lists, {"g": codes}, nobody, [5, 8], ParadoxSettings(), 0, tested_k)

    lists = np.random.default_rng(0).random((200, 30)).argsort()[:, :8]
    assert curve(lists, None).flat(5).items() < curve(lists, 5).flat(5).items()
    assert curve(lists, None).flat(8) == curve(lists, 5).flat(8)
    assert curve(np.tile(np.arange(8), (200, 1)), 8).flat(8)["paradox_p/g"] == 1
