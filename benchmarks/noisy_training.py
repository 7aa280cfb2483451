"""The plain rival of CCF: no constraint, but random items in the training histories."""

from dataclasses import replace

import torch
from torch import Tensor

from ccfexp.data.batches import Batch
from ccfexp.data.history import History, SharedHistory
from ccfexp.frameworks.base import Framework
from ccfexp.models import Recommender


class NoisyTraining(Framework):
    def __init__(self, model: Recommender, *, share: float = 0.3) -> None:
        super().__init__(model)
        self.share = share

    def objective(self, batch: Batch) -> Tensor:
        if stretches := batch.history.stretches:
            noisy = replace(stretches, windows=self._noisy(stretches.windows))
            history = SharedHistory.of(noisy, lambda: self._noisy(batch.history))
        else:
            history = self._noisy(batch.history)
        return super().objective(replace(batch, history=history))

    def _noisy(self, history: History) -> History:
        draws = torch.rand(2, *history.items.shape, generator=self.generator, device=self.device)
        others = (
            (draws[1] * self.model.sizes.n_items).long().clamp(max=self.model.sizes.n_items - 1)
        )
        hit = history.present & (draws[0] < self.share)
        return replace(history, items=torch.where(hit, others, history.items))
