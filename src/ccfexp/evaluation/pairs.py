"""Counting the item pairs whose order in a group disagrees with their overall order."""

from dataclasses import dataclass

import numpy as np

EXACT_ITEMS = 3000  # above this many recommended items, pairs are sampled
SAMPLED_PAIRS = 1_000_000  # the standard error of a sampled share is at most 0.0005
_BLOCK = 128
KINDS = ("paradox", "reversal", "simpson")


@dataclass(frozen=True)
class PairShares:
    shares: np.ndarray  # one per entry of KINDS
    left_out: int  # items with an empty group
    sampled: bool


def pair_shares(
    hits: np.ndarray, totals: np.ndarray, rng: np.random.Generator, partners: int | None = None
) -> PairShares | None:
    """Shares over all pairs i < j, from [items, groups] counts; None if there is no pair.

    `totals` counts an item's users in each group, and `hits` those of them who recommend it.
    `partners` asks for a rough estimate, from that many sampled pairs an item.
    """
    # NumPy reduces a short last axis slowly, so the groups come first.
    hits, totals = np.ascontiguousarray(hits.T), np.ascontiguousarray(totals.T)
    usable = (totals > 0).all(0)
    n = int(usable.sum())
    if n < 2:
        return None
    active = usable & hits.any(0)
    hits, totals = hits.compress(active, 1), totals.compress(active, 1)
    ranks = rate_ranks(hits.T, totals.T)
    sampled = ranks.shape[1] > (4 * partners if partners else EXACT_ITEMS)
    size = partners * ranks.shape[1] if partners else SAMPLED_PAIRS
    counts = _estimate(ranks, size, rng) if sampled else _count(ranks)
    # Items that nobody recommends have all rates 0, so they never reverse anything. Such an item
    # forms a paradox only with an earlier recommended item that ties with it in some group.
    idle = np.cumsum(usable & ~active)
    counts[0] += (idle[-1] - idle[active]) @ (hits == 0).any(0)
    return PairShares(counts / (n * (n - 1) / 2), usable.size - n, sampled)


def rate_ranks(hits: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """[1 + groups, items] small integers in the order of the overall and the group rates."""
    rates = np.vstack([hits.sum(1) / totals.sum(1), (hits / totals).T])
    distinct, ranks = np.unique(rates, return_inverse=True)
    return ranks.reshape(rates.shape).astype(np.min_scalar_type(len(distinct)))


def classify(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Which pairs are of each of KINDS; the arguments are `rate_ranks` that broadcast."""
    higher, lower = first > second, first < second
    against = (higher[1:] & lower[0]) | (lower[1:] & higher[0])
    return (higher[1:] != higher[0]).any(0), against.any(0), against.all(0)


def _count(ranks: np.ndarray) -> np.ndarray:
    counts = np.zeros(len(KINDS))
    for start in range(0, ranks.shape[1], _BLOCK):
        flags = classify(ranks[:, start : start + _BLOCK, None], ranks[:, None, start:])
        later = ~np.tri(len(flags[0]), dtype=bool)
        for kind, flag in enumerate(flags):
            flag[:, : len(later)] &= later
            counts[kind] += np.count_nonzero(flag)
    return counts


def _estimate(ranks: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    n = ranks.shape[1]
    one = rng.integers(n, size=size, dtype=np.int32)
    other = (one + rng.integers(1, n, size=size, dtype=np.int32)) % n
    flags = classify(ranks.take(np.minimum(one, other), 1), ranks.take(np.maximum(one, other), 1))
    return np.array([np.count_nonzero(flag) for flag in flags]) / size * n * (n - 1) / 2
