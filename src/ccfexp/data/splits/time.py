"""Cut everyone at the same moments. Rows with equal times stay together."""

import numpy as np

from ccfexp.caveats import Caveat
from ccfexp.data.dataset import Rows
from ccfexp.data.splits import TEST, TRAIN, VALID, Assignment, Request
from ccfexp.errors import DataError


def assign(rows: Rows, request: Request, *, valid_share: float, test_share: float) -> Assignment:
    if not request.has_times:
        raise DataError("dataset.split=time needs times, and this data set has none.")
    shares = {VALID: valid_share, TEST: test_share}
    periods = np.full(len(rows), TRAIN, np.int8)
    remaining = sum(shares[period] for period in request.held_out)
    for period in request.held_out:
        periods[rows.times > np.quantile(rows.times, 1 - remaining, method="lower")] = period
        remaining -= shares[period]
    trained = (np.bincount(rows.users, weights=rows.liked & (periods == TRAIN)) > 0)[rows.users]
    targets = rows.liked & (periods != TRAIN)
    if cold := int((targets & ~trained).sum()):
        text = f"{cold:,} held-out likes are not targets: their users have no training like."
        request.notes.append(Caveat(text))
    cause = "its period holds no like by a user with a training like"
    return Assignment(periods, targets & trained, cause)
