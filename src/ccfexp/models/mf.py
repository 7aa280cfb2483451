"""Matrix factorisation with item biases."""

import torch
from torch import Tensor

from ccfexp.constraints import HistoryLength, Share, Width
from ccfexp.data.batches import TrainingData
from ccfexp.data.dataset import Sizes
from ccfexp.data.history import History
from ccfexp.models.base import Recommender
from ccfexp.models.layers import KeyedDropout, UserTable, gather_rows
from ccfexp.models.spectral import like_vectors


class MF(Recommender):
    """score = P_u . E_v + b_v. Only counterfactuals use the history."""

    shares = "user"
    user_table: UserTable

    def __init__(
        self, sizes: Sizes, *, width: Width = 64, history: HistoryLength = 10, dropout: Share = 0.0
    ) -> None:
        super().__init__(sizes, width=width, history=history, user_table=True)
        self.user_dropout = KeyedDropout(dropout, width)

    @torch.no_grad()
    def initialise(self, data: TrainingData) -> None:
        if starts := like_vectors(data, self.width):
            users, items = starts
            self.user_table.weight.add_(users.to(self.user_table.weight))
            self.start_items(items, data)

    def encode(self, users: Tensor, history: History) -> Tensor:
        if (stretches := history.stretches) is None:
            return self.user_dropout(self.user_table(users))
        vectors = self.user_dropout(self.user_table(users[: len(stretches)]))
        return gather_rows(vectors, stretches.owners)

    def encode_counterfactual(
        self, users: Tensor, edited: History, real: History, real_state: Tensor
    ) -> Tensor:
        # A first-order stand-in for retraining P_u on the edited history.
        return real_state[: len(users)] + self.mean_embedding(edited) - self.mean_embedding(real)
