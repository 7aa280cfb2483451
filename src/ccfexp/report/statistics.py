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


def paired_mean(table: np.ndarray) -> float:
    """Of a [seeds, users] table, with NaN where a seed's split does not test a user."""
    return float(np.nanmean(table, 1).mean()) if np.isfinite(table).any(1).all() else np.nan


def paired_half_interval(
    differences: np.ndarray, alpha: float = 0.05, seeds: int | None = None
) -> float:
    """For `paired_mean`, or for that of as many `seeds` like these; NaN for a single seed.

    Seeds and users are crossed random effects, so the mean's variance has a part from each. With a
    few seeds, Satterthwaite's pooled degrees of freedom reject too often, so each part keeps its
    own critical value (Banerjee's bound). With one column this is Student's interval over seeds.
    """
    if len(differences) < 2:
        return np.nan
    (variance, freedom), *of_users = _variance_parts(differences)
    if seeds:
        variance, freedom = variance * len(differences) / seeds, seeds - 1
    return _squared_reach([(variance, freedom), *of_users], alpha) ** 0.5


def _variance_parts(differences: np.ndarray) -> list[tuple[float, int]]:
    """Each with its degrees of freedom."""
    n_seeds, n_users = len(differences), np.isfinite(differences).sum(1, keepdims=True)
    by_seed = np.nanmean(differences, 1, keepdims=True)
    parts = [(by_seed.var(ddof=1) / n_seeds, n_seeds - 1)]
    if n_users.min() > 1:
        # Seeds that test the same users err alike, which their spread cannot show. This is the
        # mean covariance of two seeds' means, through the users that they share.
        errors = np.nan_to_num(differences - by_seed) / np.sqrt(n_users * (n_users - 1.0))
        shared = ((errors.sum(0) ** 2).sum() - (errors**2).sum()) / (n_seeds * (n_seeds - 1))
        parts.append((max(0, shared), n_users.min() - 1))
    return parts


def _squared_reach(parts: list[tuple[float, int]], alpha: float) -> float:
    return sum(_critical(alpha, freedom) ** 2 * variance for variance, freedom in parts)


def paired_p_value(differences: np.ndarray, shared: float = 0) -> float:
    """Two-sided: the `alpha` at which `paired_half_interval` just reaches 0.

    `shared` is the 95% reach of an error that all seeds have in common; NaN if it is unknown.
    """
    if len(differences) < 2 or np.isnan(shared):
        return np.nan
    mean, parts = paired_mean(differences), _variance_parts(differences)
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
