"""Which randomized rows train, which validate and which test."""

import numpy as np

from ccfexp.caveats import Caveat
from ccfexp.data.dataset import Rows
from ccfexp.data.source import Source
from ccfexp.data.splits import TEST, TRAIN, VALID
from ccfexp.errors import DataError
from ccfexp.seeds import numpy_stream

_VALID_SHARE = 0.3
_AUTODEBIAS_SHARE = 0.05


def randomized_periods(
    shown: Rows, n_users: int, source: Source, data_seed: int, notes: list[str]
) -> np.ndarray:
    """Each row's period. If none validates, the log does, and rewards the bias that it has."""
    stated, tests = source.randomized_valid_share, np.full(len(shown), TEST)
    share, train_share = _VALID_SHARE if stated is None else stated, source.randomized_train_share
    rng = numpy_stream(data_seed, "valid users")
    if source.randomized_protocol == "autodebias":
        share = train_share = _AUTODEBIAS_SHARE
        places, count, whose = rng.permutation(len(shown)), len(shown), "randomized rows"
    else:
        places, count = rng.permutation(n_users)[shown.users], n_users
        whose = "users, on their randomized rows"
    if not share:
        return tests
    # Training takes the far end of the order, so that it leaves the validation set as it is.
    trains = places >= (1 - train_share) * count
    periods = np.where(places < share * count, VALID, np.where(trains, TRAIN, tests))
    if stated is None and not train_share and len(np.unique(periods[shown.liked])) < 2:
        notes.append(Caveat("Too few users have randomized likes, so the log validates."))
        return tests
    if source.split != Source.split:
        raise DataError(
            f"dataset.split={source.split} has no effect while randomized rows validate. "
            "Set dataset.randomized_valid_share=0 to validate on the log."
        )
    notes.append(f"Validation takes {share:.0%} of the {whose}.")
    if train_share:
        notes.append(f"Training takes another {train_share:.0%}.")
    return periods
