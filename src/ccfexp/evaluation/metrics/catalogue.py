"""How the recommendations spread over the catalogue. Lists are [users, k], padded with -1."""

from typing import TYPE_CHECKING

import numpy as np

from ccfexp.evaluation.ranking import Rankings

if TYPE_CHECKING:
    from ccfexp.evaluation.split import SplitEvaluation

DIRECTIONS = {"coverage@": 1, "gini@": -1, "popularity@": -1}  # towards lists of more items


def measure(split: "SplitEvaluation", rankings: Rankings) -> dict[str, float]:
    k, n_items = split.settings.list_length, split.dataset.sizes.n_items
    counts = list_counts(rankings.unseen_lists[:, :k], n_items)
    metrics = {f"coverage@{k}": coverage(counts)}
    if counts.any():
        metrics[f"gini@{k}"] = gini(counts)
        # The mean number of training likes of a recommended item.
        metrics[f"popularity@{k}"] = float(counts @ split.like_counts / counts.sum())
    if split.dataset.groups:
        lists = rankings.open_lists[:, : split.paradox_k]
        metrics["paradox_coverage"] = coverage(list_counts(lists, n_items))
    return metrics


def list_counts(lists: np.ndarray, n_items: int) -> np.ndarray:
    return np.bincount(lists[lists >= 0], minlength=n_items)


def coverage(counts: np.ndarray) -> float:
    """The share of items that anyone gets."""
    return float(np.mean(counts > 0))


def gini(counts: np.ndarray) -> float:
    """0 when all items are recommended equally often, and near 1 when a few take every slot."""
    n = len(counts)
    return float((2 * np.arange(1, n + 1) - n - 1) @ np.sort(counts) / (n * counts.sum()))
