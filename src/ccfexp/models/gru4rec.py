"""GRU4Rec (Hidasi et al. 2016): one GRU layer over the history, a linear map, a dot product."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from ccfexp.constraints import Share
from ccfexp.data.dataset import Sizes
from ccfexp.data.history import History
from ccfexp.models.base import HistoryLength, Recommender, Width
from ccfexp.models.layers import gather_rows
from ccfexp.models.recurrence import PackedGRU


class GRUState(NamedTuple):
    vector: Tensor  # [rows, width]
    hidden: Tensor  # every hidden state of the pass
    slots: Tensor  # [rows, steps + 1]: where in `hidden` a row is after that many steps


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
        initial = self.hidden_weight.new_zeros(len(users), self.width)
        return self._advance(initial, history, history.lengths)

    def encode_counterfactual(
        self, users: Tensor, edited: History, real: History, real_state: GRUState
    ) -> GRUState:
        if edited.noise is not None:
            return self.encode(users, edited)
        # Start from the real pass's state after the events that both histories begin with.
        shared = _common_prefix(edited, real)
        slots = real_state.slots.gather(1, shared[:, None])[:, 0]
        return self._advance(gather_rows(real_state.hidden, slots), edited, edited.lengths - shared)

    def score(self, state: GRUState, items: Tensor) -> Tensor:
        return super().score(state.vector, items)

    def _advance(self, initial: Tensor, history: History, steps: Tensor) -> GRUState:
        """Feed each row its last `steps` events. Longest rows go first, so no step pads."""
        rows, length = history.items.shape
        longest_first, order = steps.sort(descending=True, stable=True)
        step_numbers = torch.arange(length, device=steps.device)[:, None]
        active = step_numbers < longest_first  # [length, rows]
        cells = ((order + 1) * length - longest_first + step_numbers).masked_select(active)
        sizes = active.sum(1)
        hidden = PackedGRU.apply(
            self.embed_events(history, cells, self.input_weight),
            gather_rows(initial, order),
            self.hidden_weight,
            self.input_bias,
            self.hidden_bias,
            [size for size in sizes.tolist() if size],
        )
        step_starts = torch.cat([sizes.new_zeros(1), rows + sizes.cumsum(0) - sizes])
        slots = order.argsort()[:, None] + step_starts
        last = gather_rows(hidden, slots.gather(1, steps[:, None])[:, 0])
        return GRUState(self.output(self.dropout(last)), hidden, slots)


def _common_prefix(edited: History, real: History) -> Tensor:
    """Per row, how many of the oldest events are the same in both histories."""
    length = real.items.shape[1]
    columns = torch.arange(length, device=real.items.device)

    def oldest_first(history: History) -> Tensor:
        events = torch.where(history.present, history.items * 2 + history.liked, -1)
        return events.gather(1, (columns - history.lengths[:, None]) % length)

    real_events = oldest_first(real)
    return ((oldest_first(edited) == real_events) & (real_events >= 0)).cumprod(1).sum(1)
