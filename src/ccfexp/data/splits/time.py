"""Cut everyone at the same moments. Rows with equal times stay together."""

import numpy as np

from ccfexp.data.dataset import Rows
from ccfexp.data.splits import (
    TEST,
    TRAIN,
    USUAL_SHARE,
    VALID,
    Assignment,
    Request,
    for_trained_users,
)
from ccfexp.errors import DataError


def assign(
    rows: Rows,
    request: Request,
    *,
    valid_share: float = USUAL_SHARE,
    test_share: float = USUAL_SHARE,
) -> Assignment:
    if not request.has_times:
        raise DataError("dataset.split=time needs times, and this data set has none.")
    shares = {VALID: valid_share, TEST: test_share}
    periods = np.full(len(rows), TRAIN, np.int8)
    remaining = sum(shares[period] for period in request.held_out)
    for period in request.held_out:
        periods[rows.times > np.quantile(rows.times, 1 - remaining, method="lower")] = period
        remaining -= shares[period]
    return for_trained_users(rows, periods, request.notes)
