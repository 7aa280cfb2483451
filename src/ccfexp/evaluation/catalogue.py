"""How the recommendations spread over the catalogue. Lists are [users, k], padded with -1."""

import numpy as np


def list_counts(lists: np.ndarray, n_items: int) -> np.ndarray:
    return np.bincount(lists[lists >= 0], minlength=n_items)


def coverage(counts: np.ndarray) -> float:
    """The share of items that anyone gets."""
    return float(np.mean(counts > 0))


def gini(counts: np.ndarray) -> float:
    """0 when all items are recommended equally often, and near 1 when a few take every slot."""
    n = len(counts)
    return float((2 * np.arange(1, n + 1) - n - 1) @ np.sort(counts) / (n * counts.sum()))


def mean_popularity(counts: np.ndarray, like_counts: np.ndarray) -> float:
    """The mean number of training likes of a recommended item."""
    return float(counts @ like_counts / counts.sum())
