"""A framework of your own: train with log popularity added to each score, and rank without it."""

from typing import Any

from torch import Tensor

from ccfexp.data.batches import Batch, TrainingData
from ccfexp.frameworks.base import Framework
from ccfexp.models import Recommender


class PopularityOffset(Framework):
    def __init__(self, model: Recommender, *, strength: float = 0.5) -> None:
        super().__init__(model)
        self.strength = strength

    def prepare(self, data: TrainingData) -> None:
        self.offsets = self.strength * data.like_counts.log1p()
        self.model.shift_start(-self.offsets)  # the item biases start without that share

    def objective(self, batch: Batch) -> Tensor:
        def with_offset(state: Any, items: Tensor) -> Tensor:
            return self.score(state, items) + self.offsets[items]

        state = self.encode(batch.users, batch.history)
        return self.ranking_loss(with_offset, state, batch).mean() + self.regulariser(state, batch)
