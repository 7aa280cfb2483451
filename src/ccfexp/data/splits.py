"""Which rows train, which validate and which test."""

from dataclasses import dataclass

import numpy as np

from ccfexp.caveats import Caveat
from ccfexp.data.cleaning import Rows
from ccfexp.data.source import Source
from ccfexp.errors import DataError

TRAIN, VALID, TEST = 0, 1, 2


@dataclass(frozen=True)
class Assignment:
    """Per row: its period, which never falls within a user, and whether it is a target there."""

    periods: np.ndarray
    targets: np.ndarray


def split_last_likes(rows: Rows, held_out: tuple[int, ...], train_likes: int) -> Assignment:
    """The last like opens `held_out[-1]`, the one before it `held_out[-2]`.

    A user's first `train_likes` likes always train, and dislikes follow the like before them.
    """
    totals = np.bincount(rows.users, weights=rows.liked).astype(np.int64)
    likes_so_far = np.cumsum(rows.liked) - (np.cumsum(totals) - totals)[rows.users]
    likes_to_come = totals[rows.users] - likes_so_far
    periods = np.full(len(rows), TRAIN, np.int8)
    for to_come, period in enumerate(reversed(held_out)):
        periods[(likes_to_come == to_come) & (likes_so_far > train_likes)] = period
    return Assignment(periods, rows.liked & (periods != TRAIN))


def split_in_time(
    rows: Rows, held_out: tuple[int, ...], source: Source, notes: list[str]
) -> Assignment:
    """Cut everyone at the same moments. Rows with equal times stay together."""
    shares = {VALID: source.valid_share, TEST: source.test_share}
    periods = np.full(len(rows), TRAIN, np.int8)
    remaining = sum(shares[period] for period in held_out)
    for period in held_out:
        cut = np.quantile(rows.times, 1 - remaining, method="lower")
        periods[rows.times > cut] = period
        remaining -= shares[period]
    trained = np.bincount(rows.users, weights=rows.liked & (periods == TRAIN)) > 0
    targets = rows.liked & (periods != TRAIN)
    if cold := int((targets & ~trained[rows.users]).sum()):
        notes.append(
            Caveat(f"{cold:,} held-out likes are not targets: their users have no training like.")
        )
    return Assignment(periods, targets & trained[rows.users])


def split_observed(
    rows: Rows, held_out: tuple[int, ...], source: Source, has_times: bool, notes: list[str]
) -> Assignment:
    if source.split == "last":
        return split_last_likes(rows, held_out, source.train_likes)
    if not has_times:
        raise DataError("dataset.split=time needs times, and this data set has none.")
    return split_in_time(rows, held_out, source, notes)
