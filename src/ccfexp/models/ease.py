"""EASE (Steck 2019): a linear map from a user's likes to every item, fitted in closed form."""

from typing import ClassVar

import torch
from scipy import sparse
from torch import Tensor
from torch.nn import functional

from ccfexp.constraints import HistoryLength, Positive
from ccfexp.data.batches import TrainingData
from ccfexp.data.dataset import Sizes
from ccfexp.data.history import History
from ccfexp.errors import SettingError
from ccfexp.limits import require_memory
from ccfexp.models.base import Recommender

MAX_ITEMS = 20_000
_BYTES_PER_WEIGHT = 24  # the weights, their kept and reloaded copies, and the inversion


class EASE(Recommender):
    """score = x B, where B = I - P / diag(P) and P = (X'X + l2 I)^-1."""

    learns: ClassVar[bool] = False
    gives = "affinities"
    weights: Tensor

    def __init__(
        self, sizes: Sizes, *, l2: Positive = 500.0, history: HistoryLength = 1000
    ) -> None:
        if sizes.n_items > MAX_ITEMS:
            raise SettingError(
                f"model=ease holds a weight for each pair of items, and takes at most "
                f"{MAX_ITEMS:,} items, not {sizes.n_items:,}. Raise dataset.min_item_rows."
            )
        advice = "Raise dataset.min_item_rows."
        require_memory(sizes.n_items**2 * _BYTES_PER_WEIGHT, "model=ease", advice)
        super().__init__(sizes, width=1, history=history, item_bias=False)
        self.l2 = l2
        self.register_buffer("weights", torch.zeros(sizes.n_items, sizes.n_items))

    def prepare(self, data: TrainingData) -> None:
        log, shape = data.log, (self.sizes.n_users, self.sizes.n_items)
        likes = sparse.csr_array((log.liked, (log.users, log.items)), shape, "float32")
        gram = torch.as_tensor((likes.T @ likes).toarray())  # not every device can invert it
        gram.diagonal().add_(self.l2)
        inverse = torch.cholesky_inverse(torch.linalg.cholesky(gram))
        self.weights.copy_(inverse.div_(-inverse.diagonal().clone()).fill_diagonal_(0))

    def encode(self, users: Tensor, history: History) -> Tensor:
        """[rows, items]: every score."""
        liked = history.liked & history.present
        starts = liked.sum(1).cumsum(0) - liked.sum(1)
        return functional.embedding_bag(history.items[liked], self.weights, starts, mode="sum")

    def score(self, state: Tensor, items: Tensor) -> Tensor:
        return state.gather(1, items.expand(len(state), -1))
