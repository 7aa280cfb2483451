"""Hold out about equally many likes of every item, as DICE's and MACR's authors do."""

import numpy as np

from ccfexp.data.dataset import Rows
from ccfexp.data.splits import Assignment, Request, drawn
from ccfexp.errors import DataError

_FEWEST_LIKES, _GREATEST_CHANCE = 10, 0.5
_SHARE = 0.05  # with more held out, most items reach the greatest chance, and the balance is lost


def assign(
    rows: Rows, request: Request, *, valid_share: float = _SHARE, test_share: float = _SHARE
) -> Assignment:
    shares = [valid_share, test_share][: len(request.held_out)]
    likes = np.bincount(rows.items, weights=rows.liked)
    return drawn(rows, request, holdout_chances(likes, sum(shares))[rows.items], shares)


def holdout_chances(likes: np.ndarray, share: float) -> np.ndarray:
    """min(0.5, c / n_i) for each item, with the c that holds out this share of all likes."""
    most = np.sort(_GREATEST_CHANCE * likes[likes >= _FEWEST_LIKES])
    if most.sum() < share * likes.sum():
        raise DataError(
            f"dataset.split=intervened holds out at most half the likes of items with "
            f"{_FEWEST_LIKES} or more, which here is {most.sum() / likes.sum():.1%} of all likes. "
            "Lower dataset.valid_share and dataset.test_share."
        )
    # At c = most[i], the items before i give their most, and each of the others gives c.
    totals = np.cumsum(most) + most * np.arange(len(most))[::-1]
    c = np.interp(share * likes.sum(), [0, *totals], [0, *most])
    return np.minimum(_GREATEST_CHANCE, c / likes.clip(1)) * (likes >= _FEWEST_LIKES)
