import numpy as np
import pytest
from scipy import stats

from ccfexp.report.statistics import half_interval, holm, paired_p_value


def rejections(seeds, seed_noise, effect, repeats):
    """Differences with the sizes seen on ML-100K: 0.05 a user, and 0.2 a user and seed."""
    rng, count = np.random.default_rng(0), 0
    for _ in range(repeats):
        noise = rng.normal(0, 0.2, (seeds, 300)) + rng.normal(0, 0.05, 300)
        count += paired_p_value(effect + noise + rng.normal(0, seed_noise, (seeds, 1))) < 0.05
    return count / repeats


@pytest.mark.parametrize("seeds", [3, 10])
@pytest.mark.parametrize("seed_noise", [0, 0.007, 0.02, 0.1])
def test_a_null_with_seed_noise_is_rejected_at_most_about_5_percent_of_the_time(seeds, seed_noise):
    assert rejections(seeds, seed_noise, 0, 1500) < 0.065


def test_a_planted_effect_is_found():
    assert rejections(5, 0.007, 0.05, 200) > 0.9


def test_one_column_is_a_t_test_over_seeds():
    values = np.array([0.3, 0.1, 0.25, -0.05])
    test = stats.ttest_1samp(values, 0)
    assert paired_p_value(values[:, None]) == pytest.approx(test.pvalue)
    assert half_interval(values) == pytest.approx(test.confidence_interval().high - values.mean())


def test_seeds_that_agree_leave_a_t_test_over_users():
    users = np.random.default_rng(0).normal(0.2, 1, 50)
    assert paired_p_value(np.tile(users, (3, 1))) == pytest.approx(
        stats.ttest_1samp(users, 0).pvalue
    )


def test_identical_runs_and_single_seeds_are_never_significant():
    assert paired_p_value(np.zeros((3, 20))) == 1
    assert np.isnan(paired_p_value(np.ones((1, 20))))


def test_holm_by_hand():
    adjusted = holm([0.04, np.nan, 0.01, 0.03, 0.6])
    assert adjusted == pytest.approx([0.09, np.nan, 0.04, 0.09, 0.6], nan_ok=True)
