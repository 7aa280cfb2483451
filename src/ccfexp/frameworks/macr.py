"""MACR (Wei et al. 2021): subtract the direct effect of an item's popularity from its score."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from ccfexp.constraints import Weight
from ccfexp.data.batches import Batch
from ccfexp.data.history import History
from ccfexp.evaluation.evaluator import Scorer
from ccfexp.frameworks.base import Framework
from ccfexp.models.base import Recommender
from ccfexp.models.layers import gather_rows

C_OPTIONS = (0.0, 1.0, 2.0, 3.0, 4.5, 6.0, 9.0, 14.0, 22.0, 40.0)
# Both gates start at a half. Training makes up for that, so that the model's own starting weights
# and weight decay suit it still. No ranking changes with a constant factor.
_OPEN_GATES = 4


class _State(NamedTuple):
    model: Any
    user_logits: Tensor  # [rows, 1]


class MACR(Framework):
    """Trains the loss of s g_v g_u + alpha BCE(g_v) + beta BCE(g_u); ranks by (s - c) g_v g_u."""

    c: Tensor

    def __init__(
        self,
        model: Recommender,
        *,
        alpha: Weight = 0.1,
        beta: Weight = 0.001,
        c: Weight | None = None,
        bias_weight: Weight = 0.3,
    ) -> None:
        super().__init__(model)
        self.alpha = alpha
        self.beta = beta
        self.bias_weight = bias_weight
        self._options = C_OPTIONS if c is None else (c,)
        self.item_gate = nn.Linear(model.width, 1, bias=False)
        self.user_gate = nn.Linear(model.width, 1, bias=False)
        self.register_buffer("c", torch.tensor(float(self._options[0])))

    def encode(self, users: Tensor, history: History) -> _State:
        return _State(self.model.encode(users, history), self.user_logits(users, history))

    def score(self, state: _State, items: Tensor, c: Tensor | None = None) -> Tensor:
        scores = self.model.score(state.model, items)
        shifted = _OPEN_GATES * scores if c is None else scores - c
        return shifted * self.item_logits(items).sigmoid() * state.user_logits.sigmoid()

    def objective(self, batch: Batch) -> Tensor:
        state = self.encode(batch.users, batch.history)
        negatives = self.data.likes.draw_absent(batch.users, 1, self.generator)
        items = self.item_logits(torch.cat([batch.targets[:, None], negatives], 1))
        self.track("item_gate", item_loss := _pair_entropy(items[:, :1], items[:, 1:], batch.liked))
        user_loss = _pair_entropy(state.user_logits, state.user_logits, batch.liked)
        loss = self.row_losses(state, batch).mean() + self.regulariser(state.model, batch)
        return loss + self.alpha * item_loss + self.beta * user_loss

    def item_logits(self, items: Tensor) -> Tensor:
        logits = _looked_up(self.item_gate, self.model.item_table, items)
        # The authors' models have no item bias. One that has keeps its popularity there.
        bias = self.model.item_bias
        return logits if bias is None else logits + self.bias_weight * bias(items)[..., 0]

    def user_logits(self, users: Tensor, history: History) -> Tensor:
        """[rows, 1]; a model without a user table lends its mean history embedding."""
        if self.model.user_table is not None:
            return _looked_up(self.user_gate, self.model.user_table, users[:, None])
        logits = self.model.embed_events(history, None, self.user_gate.weight)[..., 0]
        return ((logits * history.present).sum(1) / history.lengths.clamp(min=1))[:, None]

    def rank_scores(self, users: Tensor, history: History, items: Tensor) -> Tensor:
        return self._debiased(users, history, items, self.c)

    def calibrate(self, compare: Callable[[Scorer], list[float]]) -> dict[str, float]:
        return self.choose("c", self._options, self._debiased, compare)

    def _debiased(self, users: Tensor, history: History, items: Tensor, c: Tensor) -> Tensor:
        return self.score(self.encode(users, history), items, c)


def _looked_up(gate: nn.Module, table: Any, index: Tensor) -> Tensor:
    """The gate runs over the table or over the rows asked for, whichever are fewer."""
    if index.numel() > len(table.weight):
        return gather_rows(gate(table.weight)[:, 0], index)
    return gate(table(index))[..., 0]


def _pair_entropy(observed: Tensor, sampled: Tensor, liked: Tensor) -> Tensor:
    """Binary cross-entropy of logits, with the row's own label, and 0 for the sampled item."""
    signed = torch.where(liked[:, None], -observed, observed)
    return (functional.softplus(signed) + functional.softplus(sampled)).mean()
