"""The popularity floor."""

from typing import ClassVar

import torch
from torch import Tensor

from ccfexp.data.batches import TrainingData
from ccfexp.data.dataset import Sizes
from ccfexp.data.history import History
from ccfexp.models.base import Recommender


class Popularity(Recommender):
    """Every user gets the items with the most training likes."""

    learns: ClassVar[bool] = False
    gives = "popularity"
    like_counts: Tensor

    def __init__(self, sizes: Sizes) -> None:
        super().__init__(sizes, width=1, history=1, item_bias=False)
        self.register_buffer("like_counts", torch.zeros(sizes.n_items))

    def prepare(self, data: TrainingData) -> None:
        self.like_counts.copy_(data.like_counts)

    def encode(self, users: Tensor, history: History) -> Tensor:
        return users

    def score(self, state: Tensor, items: Tensor) -> Tensor:
        return self.like_counts[items].expand(len(state), -1).clone()
