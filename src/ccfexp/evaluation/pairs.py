"""Counting the item pairs whose order in a group disagrees with their overall order."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

EXACT_ITEMS = 3000  # above this many recommended items, pairs are sampled
SAMPLED_PAIRS = 1_000_000  # the standard error of a sampled share is at most 0.0005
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
    return _kinds(first > second, first < second)


def _kinds(higher: np.ndarray, lower: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """On flags or on sets of bits, with the overall order first and then each group's."""
    against = (higher[1:] & lower[0]) | (lower[1:] & higher[0])
    some, every = np.bitwise_or.reduce, np.bitwise_and.reduce
    return some(higher[1:] ^ higher[0]), some(against), every(against)


def _count(ranks: np.ndarray) -> np.ndarray:
    """An item meets 64 others at once: sets of items are rows of bits."""
    rows, n = ranks.shape
    if n < 2:
        return np.zeros(len(KINDS))
    items, ranks = np.arange(n), ranks.astype(np.intp)
    each = np.arange(rows)[:, None]
    # below[row, r] is the set of the items whose rank in that row is under r.
    below = np.zeros((rows, ranks.max() + 2, -(-n // 64)), np.uint64)
    np.bitwise_or.at(
        below, (each, ranks + 1, items >> 6), np.uint64(1) << items.astype(np.uint64) % 64
    )
    np.bitwise_or.accumulate(below, 1, out=below)
    later = _later_items()[:n, : below.shape[2]] & below[0, -1]
    sets = _kinds(below[each, ranks], ~below[each, ranks + 1])
    return np.array([np.bitwise_count(found & later).sum(dtype=np.int64) for found in sets], float)


@cache
def _later_items(size: int = -(-EXACT_ITEMS // 64) * 64) -> np.ndarray:
    return np.packbits(~np.tri(size, dtype=bool), 1, bitorder="little").view("<u8")


def _estimate(ranks: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """Put the items on a ring in a random order, and pair each with the next few."""
    n = ranks.shape[1]
    partners, order = min(-(-size // n), (n - 1) // 2), rng.permutation(n).astype(np.int32)

    def both(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        ring = np.concatenate([values[..., 1:], values[..., :partners]], -1)
        return values[..., None, :], sliding_window_view(ring, n, -1)

    (one, other), swapped = both(ranks.take(order, 1)), np.greater(*both(order))
    higher, lower = one > other, one < other
    flips = (higher ^ lower) & swapped  # the earlier item has to come first
    flags = _kinds(higher ^ flips, lower ^ flips)
    return np.array([np.count_nonzero(flag) for flag in flags]) / partners * (n - 1) / 2
