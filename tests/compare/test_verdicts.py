"""The statistics of a verdict, on simulated tables of users' values."""

import numpy as np
import pytest
from scipy import stats

from ccfexp.report.statistics import paired_half_interval
from ccfexp.report.verdicts import judge


def tables(rng, gain, users=900, repeats=5, tested=0.6, liking=0.15, luck=0.004):
    """Some users do better under the method on every split, though on average they gain `gain`."""
    base = rng.beta(1.2, 2, users) + rng.normal(0, 0.1, (repeats, users))
    own = base * (1 + gain) + rng.normal(0, liking, users) + rng.normal(0, 0.12, base.shape)
    own += rng.normal(0, luck, (repeats, 1))
    missing = np.where(rng.random(base.shape) < tested, 0, np.nan)
    return own + missing, base + missing


def test_no_effect_is_rarely_called_one_though_splits_share_users():
    rng, wrong, naive = np.random.default_rng(0), 0, 0
    for _ in range(400):
        own, base = tables(rng, 0, repeats=10)
        wrong += judge(own, base, 1, 0.001, 0.05).verdict in ("helps", "harms")
        naive += stats.ttest_1samp(np.nanmean(own - base, 1), 0).pvalue < 0.05
    assert wrong / 400 <= 0.05 < 0.15 < naive / 400


def test_a_tenth_is_found_and_the_interval_covers_it():
    rng = np.random.default_rng(1)
    found = [judge(*tables(rng, 0.1), 1, 0.02, 0.05) for _ in range(200)]
    assert np.mean([each.verdict == "helps" for each in found]) >= 0.9
    assert np.mean([each.low < 0.1 < each.high for each in found]) >= 0.94


def test_the_four_words():
    rng = np.random.default_rng(2)
    own, base = tables(rng, 0.3)
    assert judge(own, base, 1, 0.02, 0.05).verdict == "helps"
    assert judge(own, base, -1, 0.02, 0.05).verdict == "harms"
    assert judge(base * 1.01, base, 1, 0.02, 0.05).verdict == "no_effect"
    assert judge(base * 1.01, base, 1, 0.005, 0.05).verdict == "helps"
    assert judge(own[:1], base[:1], 1, 0.02, 0.05).verdict == "undecided"


def test_more_repeats_settle_noisy_seeds_but_not_too_few_users():
    base = np.ones((3, 1))
    noisy = judge(np.array([[1.0], [1.1], [1.2]]), base, 1, 0.02, 0.05)
    assert (noisy.verdict, noisy.low) == (
        "undecided",
        pytest.approx(0.1 - 4.3027 * 0.1 / 3**0.5, 1e-3),
    )
    assert noisy.more_repeats == 4  # t(6) / sqrt(7) is the first to fall below 1
    users = 1.03 + np.tile([-0.5, 0.5], (3, 20))
    few = judge(users, np.ones_like(users), 1, 0.02, 0.05)
    assert (few.verdict, few.more_repeats) == ("undecided", None)


def test_splits_with_no_user_in_common_give_students_interval():
    values, table = np.random.default_rng(3).random((4, 30)), np.full((4, 120), np.nan)
    for number, row in enumerate(values):
        table[number, number * 30 : number * 30 + 30] = row
    expected = stats.ttest_1samp(values.mean(1), 0).confidence_interval()
    assert paired_half_interval(table) == pytest.approx((expected.high - expected.low) / 2)
