"""Methods whose true effect is known, to see how often a comparison says so."""

from collections.abc import Iterator

import torch
from torch import Tensor

from ccfexp.data.batches import Batch
from ccfexp.data.dataset import Sizes
from ccfexp.data.history import History
from ccfexp.frameworks.base import Framework
from ccfexp.models.mf import MF


class Reseeded(Framework):
    """The Original with other batches, negatives and dropout masks."""

    def epoch_batches(self, epoch: int) -> Iterator[Batch]:
        return super().epoch_batches(epoch + 1000)


class Blurred(MF):
    """MF that ranks with noise on its item scores, and trains without it."""

    shares = "user"

    def __init__(self, sizes: Sizes, *, width: int, history: int, dropout: float, blur: float):
        super().__init__(sizes, width=width, history=history, dropout=dropout)
        self.register_buffer("noise", blur * torch.randn(sizes.n_items))

    def score(self, state: Tensor, items: Tensor) -> Tensor:
        return super().score(state, items) + (0 if self.training else self.noise[items])


class Sharpened(Reseeded):
    """Takes that noise off again."""

    def rank_scores(self, users: Tensor, history: History, items: Tensor) -> Tensor:
        return super().rank_scores(users, history, items) - self.model.noise[items]
