"""Intervals and paired tests that allow for the choice of both the users and the seeds."""

from collections.abc import Sequence

import numpy as np
from scipy import optimize, special

_SMALLEST_P = 1e-12
_KNOWN = 10**6  # degrees of freedom of a variance that needs no further allowance


def is_testable(metric: str) -> bool:
    """Of the paradox metrics, only the excess speaks of the groups."""
    return metric.startswith("paradox_excess/") or not metric.startswith("paradox")


def _critical(alpha: float, freedom: int) -> float:
    return float(-special.stdtrit(freedom, alpha / 2))


def half_interval(values: Sequence[float] | np.ndarray) -> float:
    """Half of Student's 95% interval for the mean; NaN for a single value."""
    if (n := len(values)) < 2:
        return np.nan
    return _critical(0.05, n - 1) * float(np.std(values, ddof=1)) / n**0.5


def paired_half_interval(differences: np.ndarray, alpha: float = 0.05) -> float:
    """For the mean of a [seeds, users] table; NaN for a single seed.

    Seeds and users are crossed random effects, so the mean's variance has a part from each. With a
    few seeds, Satterthwaite's pooled degrees of freedom reject too often, so each part keeps its
    own critical value (Banerjee's bound). With one column this is Student's interval over seeds.
    """
    if len(differences) < 2:
        return np.nan
    return _squared_reach(_variance_parts(differences), alpha) ** 0.5


def _variance_parts(differences: np.ndarray) -> list[tuple[float, int]]:
    """Each with its degrees of freedom."""
    n_seeds, n_users = differences.shape
    mean, by_seed, by_user = differences.mean(), differences.mean(1), differences.mean(0)
    parts = [(by_seed.var(ddof=1) / n_seeds, n_seeds - 1)]
    if n_users > 1:
        residuals = differences - by_seed[:, None] - by_user + mean
        shared = (residuals**2).sum() / ((n_seeds - 1) * (n_users - 1)) / differences.size
        # The residual is in both spreads, and comes off the one that is well estimated.
        parts.append((max(0, by_user.var(ddof=1) / n_users - shared), n_users - 1))
    return parts


def _squared_reach(parts: list[tuple[float, int]], alpha: float) -> float:
    return sum(_critical(alpha, freedom) ** 2 * variance for variance, freedom in parts)


def paired_p_value(differences: np.ndarray, shared: float = 0) -> float:
    """Two-sided: the `alpha` at which `paired_half_interval` just reaches 0.

    `shared` is the 95% reach of an error that all seeds have in common; NaN if it is unknown.
    """
    if len(differences) < 2 or np.isnan(shared):
        return np.nan
    mean, parts = differences.mean(), _variance_parts(differences)
    parts.append(((shared / _critical(0.05, _KNOWN)) ** 2, _KNOWN))

    def margin(log_p: float) -> float:
        return _squared_reach(parts, np.exp(log_p)) - mean**2

    if margin(0) >= -1e-24:
        return 1.0
    if margin(np.log(_SMALLEST_P)) <= 0:
        return _SMALLEST_P
    return float(np.exp(optimize.brentq(margin, np.log(_SMALLEST_P), 0)))


def holm(p_values: Sequence[float] | np.ndarray) -> np.ndarray:
    """Adjusted for the family of those that are not NaN."""
    adjusted = np.array(p_values, float)
    order = np.argsort(adjusted)[: np.isfinite(adjusted).sum()]
    scaled = adjusted[order] * np.arange(len(order), 0, -1)
    adjusted[order] = np.minimum(1, np.maximum.accumulate(scaled))
    return adjusted
