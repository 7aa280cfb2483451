"""Each training row's chance of having been observed."""

from typing import Literal

import torch
from torch import Tensor

from ccfexp.data.batches import TrainingData
from ccfexp.errors import SettingError

_SWEEPS = 50


def propensities(data: TrainingData, kind: Literal["counts", "logistic", "supplied"]) -> Tensor:
    if kind == "counts":
        return (data.row_counts / data.sizes.n_users).clamp(max=1)[data.targets]
    if kind == "logistic":
        return _logistic(data)
    if (supplied := data.column("propensities")) is None:
        raise SettingError(
            "framework.propensity=supplied needs a data set that has them: Coat, or your own with "
            "dataset.columns.propensity."
        )
    return supplied


def _logistic(data: TrainingData) -> Tensor:
    """sigmoid(a_u + b_i), fitted to who met what over all pairs.

    The fit depends only on each user's and item's number of rows, so those with equal numbers
    share a parameter, and the table of pairs is small.
    """
    (rows_of_user, user_kinds, users), (rows_of_item, item_kinds, items) = (
        torch.bincount(ids).unique(return_inverse=True, return_counts=True)
        for ids in (data.users, data.targets)
    )
    user_odds, item_odds = rows_of_user.float(), rows_of_item / len(data)
    for _ in range(_SWEEPS):  # each step scales the odds so that the expected count is the real one
        user_odds = rows_of_user / (items * item_odds / (1 + user_odds[:, None] * item_odds)).sum(1)
        item_odds = rows_of_item / (users * user_odds / (1 + item_odds[:, None] * user_odds)).sum(1)
    odds = user_odds[user_kinds[data.users]] * item_odds[item_kinds[data.targets]]
    return odds / (1 + odds)
