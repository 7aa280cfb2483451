"""Inverse propensity scoring (Saito et al. 2020): rarely exposed likes count for more."""

from typing import Literal

from torch import Tensor

from ccfexp.constraints import UnitInterval, Weight
from ccfexp.data.batches import Batch, TrainingData
from ccfexp.frameworks.base import Framework
from ccfexp.frameworks.propensities import propensities
from ccfexp.models.base import Recommender
from ccfexp.models.layers import sums_by


class IPS(Framework):
    """ranking loss / max(floor, (exposure / greatest exposure)^eta)."""

    def __init__(
        self,
        model: Recommender,
        *,
        eta: Weight = 0.5,
        floor: UnitInterval = 0.1,
        propensity: Literal["counts", "logistic", "supplied"] = "counts",
        normalise: bool = False,
    ) -> None:
        super().__init__(model)
        self.eta = eta
        self.floor = floor
        self.normalise = normalise
        self._propensity = propensity

    def prepare(self, data: TrainingData) -> None:
        exposure = propensities(data, self._propensity)
        self.row_weights = inverse_propensities(exposure, self.eta, self.floor)
        weighted = sums_by(data.targets, self.row_weights, data.sizes.n_items)
        self.model.shift_start(weighted.log1p() - data.row_counts.log1p())

    def objective(self, batch: Batch) -> Tensor:
        state, weights = self.encode(batch.users, batch.history), self.row_weights[batch.rows]
        loss = (self.row_losses(state, batch) * weights).mean()
        return (loss / weights.mean() if self.normalise else loss) + self.regulariser(state, batch)


def inverse_propensities(exposure: Tensor, eta: float, floor: float) -> Tensor:
    return 1 / ((exposure / exposure.max()) ** eta).clamp(min=floor)
