"""Matrix factorisation with item biases."""

from torch import Tensor

from ccfexp.constraints import HistoryLength, Share, Width
from ccfexp.data.dataset import Sizes
from ccfexp.data.history import History
from ccfexp.models.base import Recommender
from ccfexp.models.layers import KeyedDropout, UserTable


class MF(Recommender):
    """score = P_u . E_v + b_v. Only counterfactuals use the history."""

    user_table: UserTable

    def __init__(
        self, sizes: Sizes, *, width: Width = 64, history: HistoryLength = 10, dropout: Share = 0.0
    ) -> None:
        super().__init__(sizes, width=width, history=history, user_table=True)
        self.user_dropout = KeyedDropout(dropout, width)

    def encode(self, users: Tensor, history: History) -> Tensor:
        return self.user_dropout(self.user_table(users))

    def encode_counterfactual(
        self, users: Tensor, edited: History, real: History, real_state: Tensor
    ) -> Tensor:
        # A first-order stand-in for retraining P_u on the edited history.
        return real_state + self.mean_embedding(edited) - self.mean_embedding(real)
