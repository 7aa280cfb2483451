"""A fitted effect, as plain numbers.

A pickled estimator would execute code when opened, and only in its own version of scikit-learn.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import expit

_ROWS_AT_ONCE = 32_768
Tree = Any  # a leaf's value, or [feature, threshold, tree up to it, tree above it]


@dataclass(frozen=True)
class EffectModel:
    weights: list[float]
    intercept: float
    trees: list[Tree] = field(default_factory=list)
    # Each arm's logistic model, as its weights and then its intercept; the shown arm's is first.
    arms: list[list[float]] = field(default_factory=list)
    mean_cost: float | None = None  # of the training users; None if their costs were all equal

    def predict(self, features: np.ndarray) -> np.ndarray:
        values = np.empty(len(features))
        for start in range(0, len(features), _ROWS_AT_ONCE):
            part = features[start : start + _ROWS_AT_ONCE].astype(float, order="F")
            boosts = sum(_walk(tree, part) for tree in self.trees)
            values[start : start + len(part)] = (
                head_start(self.arms, part) + part @ self.weights + self.intercept + boosts
            )
        return values


def head_start(arms: list[list[float]], features: np.ndarray) -> np.ndarray | float:
    """Half of the two arms' difference: the effect shrinks towards that, and not towards 0."""
    if not arms:
        return 0.0
    table = np.array(arms, features.dtype)
    shown, hidden = expit(table[:, :-1] @ features.T + table[:, -1:])
    return np.asarray(shown - hidden) / 2


def trees_of(booster: Any) -> list[Tree]:
    """Those of a fitted HistGradientBoostingRegressor, which has no public way to give them."""

    def subtree(nodes: np.ndarray, position: int) -> Tree:
        node = nodes[position]
        if node["is_leaf"]:
            return float(node["value"])
        sides = (subtree(nodes, node[side]) for side in ("left", "right"))
        return [int(node["feature_idx"]), float(node["num_threshold"]), *sides]

    start = float(booster._baseline_prediction.item())
    return [start, *(subtree(tree.nodes, 0) for (tree,) in booster._predictors)]


def _walk(tree: Tree, features: np.ndarray) -> Any:
    if not isinstance(tree, list):
        return tree
    feature, threshold, low, high = tree
    return np.where(features[:, feature] <= threshold, _walk(low, features), _walk(high, features))
