"""GRU4Rec (Hidasi et al. 2016): one GRU layer over the history, a linear map, a dot product."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from ccfexp.constraints import HistoryLength, Share, Width
from ccfexp.data.dataset import Sizes
from ccfexp.data.history import History
from ccfexp.models.base import Recommender
from ccfexp.models.layers import gather_rows
from ccfexp.models.packing import Packing, common_prefix
from ccfexp.models.recurrence import PackedGRU


class GRUState(NamedTuple):
    vector: Tensor  # [rows, width]
    hidden: Tensor  # every hidden state of the pass
    packing: Packing


class GRU4Rec(Recommender):
    def __init__(
        self,
        sizes: Sizes,
        *,
        width: Width = 64,
        history: HistoryLength = 10,
        dropout: Share = 0.0,
        item_bias: bool = True,
        signs: bool = False,
    ) -> None:
        super().__init__(
            sizes, width=width, history=history, dropout=dropout, item_bias=item_bias, signs=signs
        )

        def uniform(*shape: int) -> nn.Parameter:
            return nn.Parameter(torch.empty(shape).uniform_(-(width**-0.5), width**-0.5))

        # The three blocks are the reset gate, the update gate and the proposal, as in nn.GRU.
        self.input_weight = uniform(3 * width, width)
        self.hidden_weight = uniform(3 * width, width)
        self.input_bias = uniform(3 * width)
        self.hidden_bias = uniform(width)
        self.output = nn.Linear(width, width, bias=False)

    def encode(self, users: Tensor, history: History) -> GRUState:
        return self._advance(None, history, history.lengths)

    def encode_counterfactual(
        self, users: Tensor, edited: History, real: History, real_state: GRUState
    ) -> GRUState:
        if edited.noise is not None:
            return self.encode(users, edited)
        shared = common_prefix(edited, real)
        initial = gather_rows(real_state.hidden, real_state.packing.slots(shared))
        return self._advance(initial, edited, edited.lengths - shared)

    def score(self, state: GRUState, items: Tensor) -> Tensor:
        return super().score(state.vector, items)

    def _advance(self, initial: Tensor | None, history: History, steps: Tensor) -> GRUState:
        """Feed each row its last `steps` events, starting from `initial` or from zero."""
        packing = Packing(history, steps)
        tables, indices = zip(
            *self.event_lookups(history, packing.cells, self.input_weight), strict=True
        )
        hidden = PackedGRU.apply(
            tables[0].new_zeros(len(steps), self.width)
            if initial is None
            else gather_rows(initial, packing.order),
            initial is None,
            self.hidden_weight,
            self.hidden_bias,
            packing.sizes,
            list(indices),
            tables[0] + self.input_bias,
            *tables[1:],
        )
        last = gather_rows(hidden, packing.slots())
        return GRUState(self.output(self.dropout(last)), hidden, packing)
