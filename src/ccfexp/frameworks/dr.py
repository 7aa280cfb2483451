"""Doubly robust learning (Wang et al. 2019; Guo et al. 2021): impute every pair, then correct."""

from typing import Any, Literal

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils._pytree import tree_map

from ccfexp.constraints import OpenShare, PositiveInt, UnitInterval
from ccfexp.data.batches import Batch, TrainingData
from ccfexp.data.dataset import Sizes
from ccfexp.errors import SettingError
from ccfexp.frameworks.base import Framework
from ccfexp.frameworks.losses.bce import BCE
from ccfexp.frameworks.propensities import propensities
from ccfexp.models.base import Recommender
from ccfexp.models.layers import Embedding, sums_by

_IMPUTER_WIDTH = 8


class _Imputer(nn.Module):
    """A small factorisation, whose logits are added to the prior's."""

    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.users = Embedding(sizes.n_users, _IMPUTER_WIDTH)
        self.items = Embedding(sizes.n_items, _IMPUTER_WIDTH)
        self.item_offsets = Embedding(sizes.n_items, 1, std=0.0)

    def forward(self, users: Tensor, items: Tensor) -> Tensor:
        """Shapes are those of `Recommender.score`."""
        rows, columns, offsets = self.users(users), self.items(items), self.item_offsets(items)
        products = rows @ columns[0].T if len(items) == 1 else (rows[:, None] * columns).sum(2)
        return products + offsets[..., 0]


class DoublyRobust(Framework):
    """The mean over all user-item pairs of e' + o (e - e') / p.

    e is the loss against the label, e' that against an imputed one, and o marks observed pairs.
    """

    loss: BCE

    def __init__(
        self,
        model: Recommender,
        *,
        imputer: Literal["constant", "jl", "mrdr"] = "constant",
        prior: OpenShare | None = None,
        propensity: Literal["counts", "logistic", "supplied"] = "logistic",
        floor: UnitInterval = 0.05,
        pairs: PositiveInt = 64,
    ) -> None:
        super().__init__(model)
        self.imputer = None if imputer == "constant" else _Imputer(model.sizes)
        self.floor = floor
        self.pairs = pairs
        self._robust_weights = imputer == "mrdr"
        self._stated_prior = prior
        self._propensity = propensity

    @classmethod
    def refusal(cls, model: type[Recommender], loss: Any) -> str | None:
        needs = "it imputes a label for each pair, and so needs loss=bce"
        return super().refusal(model, loss) or (None if loss is BCE else needs)

    def prepare(self, data: TrainingData) -> None:
        if not data.has_dislikes:
            raise SettingError("framework=dr needs dislikes to impute from; this data has none.")
        self.chances = propensities(data, self._propensity).clamp(min=self.floor)
        randomized, labels = data.column("randomized"), self.loss.labels
        weights = randomized if randomized is not None and randomized.any() else 1 / self.chances
        estimate = (labels * weights).sum() / weights.sum()
        self.prior = estimate.new_tensor(self._stated_prior or estimate.item()).clamp(1e-3, 0.999)
        self._rows_of_user = torch.bincount(data.users)

    def imputed(self, users: Tensor, items: Tensor) -> Tensor:
        if self.imputer is None:
            return self.prior
        return (self.prior.logit() + self.imputer(users, items)).sigmoid()

    def objective(self, batch: Batch) -> Tensor:
        state, targets = self.encode(batch.users, batch.history), batch.targets[:, None]
        logits = self.loss.logits(self.score(state, targets), batch.users)[:, 0]
        chances = self.chances[batch.rows]
        # The cross-entropy is softplus(s) - y s, so e - e' = (y' - y) s.
        errors = self.imputed(batch.users, targets).flatten() - self.loss.labels[batch.rows]
        corrections = (errors.detach() * logits / chances).sum()
        sizes = self.model.sizes
        scale = len(self.data) / len(targets) / (sizes.n_users * sizes.n_items)
        self.track("estimate", estimate := scale * (self._imputed_sum(state, batch) + corrections))
        if self.imputer is not None:
            weights = (1 - chances) / chances**2 if self._robust_weights else 1 / chances
            misfit = (weights * (errors * logits.detach()) ** 2).sum() / (weights.sum() + 1e-12)
            self.track("imputer", misfit)
            estimate = estimate + misfit
        return estimate + self.regulariser(state, batch)

    def _imputed_sum(self, state: Any, batch: Batch) -> Tensor:
        """The batch's share of the sum of e' over all pairs. A user's rows share out theirs."""
        users, n_items = batch.users, self.model.sizes.n_items
        shares = n_items / self._rows_of_user[users]
        if (stretches := batch.history.stretches) and self.model.shares == "user":
            shares = sums_by(stretches.owners, shares, len(stretches))
            users, state = tree_map(lambda part: part[: len(stretches)], (users, state))
        if self.pairs >= n_items:
            items = torch.arange(n_items, device=self.device)[None]
        else:
            shape = (1, self.pairs)
            items = torch.randint(n_items, shape, generator=self.generator, device=self.device)
        logits = self.loss.logits(self.score(state, items), users)
        losses = functional.softplus(logits) - self.imputed(users, items).detach() * logits
        return (losses.mean(1) * shares).sum()
