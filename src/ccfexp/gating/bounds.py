"""Bounds on the four response types and on the benefit of showing (Li and Pearl 2019).

Every function works on floats or on arrays with one entry for each user.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True, kw_only=True)
class Payoffs:
    """What showing each type is worth: the paper's beta, gamma, theta and delta."""

    complier: float = 1.0
    always_taker: float = 0.0
    never_taker: float = 0.0
    defier: float = -1.0


class Interval(NamedTuple):
    low: np.ndarray
    high: np.ndarray


class Observed(NamedTuple):
    """The observational joint of being shown (x) and clicking (y)."""

    shown_click: ArrayLike
    shown_no_click: ArrayLike
    hidden_click: ArrayLike
    hidden_no_click: ArrayLike


class TypeBounds(NamedTuple):
    complier: Interval  # clicks if and only if shown
    always_taker: Interval
    never_taker: Interval
    defier: Interval  # clicks if and only if not shown
    crossed: np.ndarray  # the inputs contradict each other, so the observational part was dropped


def type_bounds(p1: ArrayLike, p0: ArrayLike, observed: Observed | None = None) -> TypeBounds:
    """`p1` and `p0` are the chances of a click when the feature is forced on and off."""
    p1, p0 = _probabilities(p1, p0)
    low, high = np.maximum(0, p1 - p0), np.minimum(p1, 1 - p0)
    crossed = np.zeros(low.shape, bool)
    if observed is not None:
        xy, xn, hy, hn = _probabilities(*observed)
        if np.any(np.abs(xy + xn + hy + hn - 1) > 1e-4):
            raise ValueError("The four observed probabilities must sum to 1.")
        tight_low = np.maximum(low, np.maximum(xy + hy - p0, p1 - xy - hy))
        tight_high = np.minimum(high, np.minimum(xy + hn, p1 - p0 + hy + xn))
        crossed = tight_low > tight_high + 1e-9
        low = np.where(crossed, low, tight_low)
        high = np.where(crossed, high, np.maximum(tight_high, tight_low))
    return TypeBounds(
        complier=Interval(low, high),
        always_taker=Interval(p1 - high, p1 - low),
        never_taker=Interval(1 - p0 - high, 1 - p0 - low),
        defier=Interval(p0 - p1 + low, p0 - p1 + high),
        crossed=crossed,
    )


def benefit_bounds(
    p1: ArrayLike, p0: ArrayLike, payoffs: Payoffs, observed: Observed | None = None
) -> Interval:
    """The expected payoff of showing. It is exact when sigma is 0."""
    complier = type_bounds(p1, p0, observed).complier
    p1, p0 = _probabilities(p1, p0)
    gamma, theta, delta = payoffs.always_taker, payoffs.never_taker, payoffs.defier
    sigma = payoffs.complier - gamma - theta + delta
    certain = (gamma - delta) * p1 + delta * p0 + theta * (1 - p0)
    ends = certain + sigma * complier.low, certain + sigma * complier.high
    return Interval(np.minimum(*ends), np.maximum(*ends))


def _probabilities(*values: ArrayLike) -> list[np.ndarray]:
    arrays = [np.asarray(value, float) for value in values]
    if not all(np.all((array >= 0) & (array <= 1)) for array in arrays):
        raise ValueError("Probabilities must lie between 0 and 1.")
    return arrays
