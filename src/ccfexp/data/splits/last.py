"""Hold out each user's last likes."""

import numpy as np

from ccfexp.data.dataset import Rows
from ccfexp.data.splits import TRAIN, Assignment, Request


def assign(rows: Rows, request: Request, *, train_likes: int) -> Assignment:
    """The last like opens the last held-out period, and the one before it the period before.

    A user's first `train_likes` likes always train, and dislikes follow the like before them.
    """
    totals = np.bincount(rows.users, weights=rows.liked).astype(np.int64)
    likes_so_far = np.cumsum(rows.liked) - (np.cumsum(totals) - totals)[rows.users]
    likes_to_come = totals[rows.users] - likes_so_far
    periods = np.full(len(rows), TRAIN, np.int8)
    for to_come, period in enumerate(reversed(request.held_out)):
        periods[(likes_to_come == to_come) & (likes_so_far > train_likes)] = period
    cause = f"no user has enough likes beyond dataset.train_likes={train_likes}"
    return Assignment(periods, rows.liked & (periods != TRAIN), cause)
