"""Corrupted copies of a log, to see how much a model's lists depend on single events."""

from dataclasses import replace

import numpy as np

from ccfexp.data.dataset import Log

# CCF's replacing rules train on the first kind and its deleting rules on the last.
KINDS = ("random", "popular", "dropped")


def corrupted(
    log: Log, kind: str, share: float, like_counts: np.ndarray, rng: np.random.Generator
) -> Log:
    """Each event has this chance of being dropped, or of getting another item."""
    hit = rng.random(len(log.items)) < share
    if kind == "dropped":
        offsets = np.concatenate([[0], np.cumsum(~hit)])[log.offsets]
        return log.take(np.flatnonzero(~hit), offsets)
    chances = like_counts / like_counts.sum() if kind == "popular" else None
    items = log.items.copy()
    items[hit] = rng.choice(len(like_counts), hit.sum(), p=chances)
    return replace(log, items=items)
