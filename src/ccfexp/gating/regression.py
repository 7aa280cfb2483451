"""A shrunken linear fit, with boosted trees on its residuals where held-out rows call for them."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import BayesianRidge, Ridge

Learner = Literal["auto", "linear", "trees"]
_TREES = {"max_depth": 3, "learning_rate": 0.2, "min_samples_leaf": 40, "max_bins": 63}
_MOST_TREES, _PATIENCE = 200, 5
_ROWS_FOR_PENALTY = 20_000


@dataclass(frozen=True)
class Sample:
    features: np.ndarray
    targets: np.ndarray
    weights: np.ndarray

    def __len__(self) -> int:
        return len(self.targets)

    def take(self, rows: np.ndarray | slice) -> "Sample":
        return Sample(self.features[rows], self.targets[rows], self.weights[rows])

    def at_most(self, count: int) -> "Sample":
        return self.take(slice(None, None, -(-len(self) // count)))


@dataclass(frozen=True)
class Fit:
    weights: np.ndarray
    intercept: float
    booster: Any = None

    def predict(self, features: np.ndarray) -> np.ndarray:
        linear = features @ self.weights.astype(features.dtype) + self.intercept
        return np.asarray(linear + (self.booster.predict(features) if self.booster else 0), float)


def fit_linear(sample: Sample, basis: np.ndarray) -> Fit:
    """Ridge regression on `features @ basis`, with the penalty that makes the data likeliest."""
    few, scale = sample.at_most(_ROWS_FOR_PENALTY), sample.targets.std() or 1.0
    evidence = BayesianRidge().fit(few.features @ basis, few.targets / scale, few.weights)
    if len(few) == len(sample):
        return Fit(basis @ evidence.coef_ * scale, float(evidence.intercept_ * scale))
    ridge = Ridge(evidence.lambda_ / evidence.alpha_, copy_X=False)
    ridge.fit(sample.features @ basis.astype(np.float32), sample.targets, sample.weights)
    return Fit(basis @ ridge.coef_, float(ridge.intercept_))


def with_trees(linear: Fit, sample: Sample, count: int, held_out: Sample | None = None) -> Fit:
    """`count` trees, or fewer once they stop improving the `held_out` rows."""
    booster = HistGradientBoostingRegressor(
        **_TREES,
        max_iter=count,
        early_stopping=bool(held_out),
        n_iter_no_change=_PATIENCE,
        tol=0,
        random_state=0,
    )

    def residuals(rows: Sample) -> np.ndarray:
        return rows.targets - linear.predict(rows.features)

    stopping = {}
    if held_out:
        stopping = {
            "X_val": held_out.features,
            "y_val": residuals(held_out),
            "sample_weight_val": held_out.weights,
        }
    booster.fit(sample.features, residuals(sample), sample.weights, **stopping)
    return Fit(linear.weights, linear.intercept, booster)


def choose(train: Sample, held_out: Sample, basis: np.ndarray, learner: Learner) -> Fit:
    """Effects are noisy, so trees must win by more than a standard error."""
    linear = fit_linear(train, basis)
    if learner == "linear" or len(held_out) < 2:
        return linear
    boosted = with_trees(linear, train, _MOST_TREES, held_out)
    plain, rich = (
        (held_out.targets - f.predict(held_out.features)) ** 2 for f in (linear, boosted)
    )
    gains = held_out.weights * (plain - rich)
    return (
        boosted if learner == "trees" or gains.mean() > gains.std() / len(gains) ** 0.5 else linear
    )
