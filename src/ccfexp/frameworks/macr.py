"""MACR (Wei et al. 2021): subtract the direct effect of an item's popularity from its score."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from ccfexp.constraints import Weight
from ccfexp.data.batches import Batch
from ccfexp.data.history import History
from ccfexp.evaluation.evaluator import Scorer
from ccfexp.frameworks.base import Framework
from ccfexp.models.base import Recommender

C_OPTIONS = (0.0, 1.0, 2.0, 5.0, 10.0, 20.0, 30.0, 40.0)


class MACR(Framework):
    """Trains ranking loss + alpha BCE(g_v) + beta BCE(g_u), and ranks by (s - c) g_v g_u."""

    c: Tensor

    def __init__(
        self,
        model: Recommender,
        *,
        alpha: Weight = 0.001,
        beta: Weight = 0.001,
        c: Weight | None = None,
    ) -> None:
        super().__init__(model)
        self.alpha = alpha
        self.beta = beta
        self._choose_c = c is None
        self.item_gate = nn.Linear(model.width, 1, bias=False)
        self.user_gate = nn.Linear(model.width, 1, bias=False)
        self.register_buffer("c", torch.tensor(float(c or 0)))

    def objective(self, batch: Batch) -> Tensor:
        negatives = self.data.likes.draw_absent(batch.users, 1, self.generator)
        items = self.item_logits(torch.cat([batch.targets[:, None], negatives], 1))
        users = self.user_logits(batch.users, batch.history)
        self.track("item_gate", item_loss := _pair_entropy(*items.chunk(2, 1)))
        user_loss = _pair_entropy(users, users)
        return super().objective(batch) + self.alpha * item_loss + self.beta * user_loss

    def item_logits(self, items: Tensor) -> Tensor:
        return self.item_gate(self.model.item_table(items))[..., 0]

    def user_logits(self, users: Tensor, history: History) -> Tensor:
        """[rows, 1]; a model without a user table lends its mean history embedding."""
        if self.model.user_table is not None:
            return self.user_gate(self.model.user_table(users))
        logits = self.model.embed_events(history, None, self.user_gate.weight)[..., 0]
        return (logits * history.present).sum(1, keepdim=True) / history.lengths.clamp(min=1)[
            :, None
        ]

    def rank_scores(self, users: Tensor, history: History, items: Tensor) -> Tensor:
        return self._debiased(users, history, items, self.c)

    def calibrate(self, compare: Callable[[Scorer], list[float]]) -> dict[str, float]:
        if self._choose_c:
            options = torch.tensor(C_OPTIONS, device=self.device)[:, None, None]
            qualities = compare(partial(self._debiased, c=options))
            self.c.fill_(C_OPTIONS[qualities.index(max(qualities))])
        return {"c": self.c.item()}

    def _debiased(self, users: Tensor, history: History, items: Tensor, c: Tensor) -> Tensor:
        gates = self.item_logits(items).sigmoid() * self.user_logits(users, history).sigmoid()
        return (super().rank_scores(users, history, items) - c) * gates


def _pair_entropy(liked: Tensor, sampled: Tensor) -> Tensor:
    """Binary cross-entropy of logits, with label 1 for the like and 0 for the sampled item."""
    return (functional.softplus(-liked) + functional.softplus(sampled)).mean()
