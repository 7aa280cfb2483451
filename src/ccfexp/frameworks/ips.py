"""Inverse propensity scoring (Saito et al. 2020): rarely exposed likes count for more."""

from typing import Literal

import torch
from torch import Tensor

from ccfexp.constraints import UnitInterval, Weight
from ccfexp.data.batches import Batch, TrainingData
from ccfexp.errors import SettingError
from ccfexp.frameworks.base import Framework
from ccfexp.models.base import Recommender


class IPS(Framework):
    """ranking loss / max(floor, (exposure / greatest exposure)^eta)."""

    def __init__(
        self,
        model: Recommender,
        *,
        eta: Weight = 0.5,
        floor: UnitInterval = 0.1,
        propensity: Literal["counts", "supplied"] = "counts",
    ) -> None:
        super().__init__(model)
        self.eta = eta
        self.floor = floor
        self._supplied = propensity == "supplied"

    def prepare(self, data: TrainingData) -> None:
        if not self._supplied:
            exposure = data.like_counts[data.targets]
        elif data.log.propensities is None:
            raise SettingError(
                "framework.propensity=supplied needs a data set that has them (Coat)."
            )
        else:
            exposure = torch.as_tensor(data.log.propensities[data.log.liked], device=self.device)
        self.row_weights = inverse_propensities(exposure, self.eta, self.floor)

    def objective(self, batch: Batch) -> Tensor:
        state = self.encode(batch.users, batch.history)
        losses = self.row_losses(state, batch) * self.row_weights[batch.rows]
        return losses.mean() + self.regulariser(state, batch)


def inverse_propensities(exposure: Tensor, eta: float, floor: float) -> Tensor:
    return 1 / ((exposure / exposure.max()) ** eta).clamp(min=floor)
