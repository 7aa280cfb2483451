"""GRU4Rec (Hidasi et al. 2016): one GRU layer over the history, a linear map, a dot product."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from ccfexp.constraints import HistoryLength, Share, Width
from ccfexp.data.batches import TrainingData
from ccfexp.data.dataset import Sizes
from ccfexp.data.history import History, Stretches
from ccfexp.models.base import Recommender
from ccfexp.models.layers import gather_rows
from ccfexp.models.packing import Packing, common_prefix
from ccfexp.models.recurrence import PackedGRU
from ccfexp.models.spectral import neighbourly_vectors


class GRUState(NamedTuple):
    vector: Tensor  # [rows, width]
    hidden: Tensor  # every hidden state of the pass
    packing: Packing


class GRU4Rec(Recommender):
    shares = "stretch"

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

    @torch.no_grad()
    def initialise(self, data: TrainingData) -> None:
        """Start as a fading mean of the history, in which items met together lie close."""
        width, identity = self.width, torch.eye(self.width).to(self.input_weight)
        self.start_items(neighbourly_vectors(data.log, self.sizes.n_items, width), data)
        self.input_weight[2 * width :] += 2 * identity
        self.input_bias.zero_()[width : 2 * width] = 1.5  # a step keeps about 0.8 of the state
        self.hidden_bias.zero_()
        self.output.weight.copy_(3 * identity)

    def encode(self, users: Tensor, history: History) -> GRUState:
        if stretches := history.stretches:
            return self._advance(None, stretches.windows, stretches.windows.lengths, stretches)
        return self._advance(None, history, history.lengths)

    def encode_counterfactual(
        self, users: Tensor, edited: History, real: History, real_state: GRUState
    ) -> GRUState:
        if edited.noise is not None or real.stretches:
            return self.encode(users, edited)
        shared = common_prefix(edited, real)
        initial = gather_rows(real_state.hidden, real_state.packing.slots(shared))
        return self._advance(initial, edited, edited.lengths - shared)

    def score(self, state: GRUState, items: Tensor) -> Tensor:
        return super().score(state.vector, items)

    def _advance(
        self,
        initial: Tensor | None,
        history: History,
        steps: Tensor,
        stretches: Stretches | None = None,
    ) -> GRUState:
        """Feed each row its last `steps` events, starting from `initial` or from zero."""
        packing = Packing(history, steps)
        tables, indices = zip(
            *self.event_lookups(history, packing.cells, self.input_weight), strict=True
        )
        tables = tuple(table.to(self.input_bias) for table in tables)  # it runs in full precision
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
        slots = packing.slots(stretches.lengths, stretches.owners) if stretches else packing.slots()
        last = gather_rows(hidden, slots)
        return GRUState(self.output(self.dropout(last)), hidden, packing)
