"""DICE (Zheng et al. 2021): separate embeddings for interest and for conformity."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, NamedTuple

import torch
from pydantic import Field
from torch import Tensor
from torch.nn import functional

from ccfexp.constraints import UnitInterval, Weight
from ccfexp.data.batches import EXCLUDED, Batch, TrainingData
from ccfexp.data.history import History
from ccfexp.evaluation.evaluator import Scorer
from ccfexp.frameworks.base import Framework
from ccfexp.frameworks.margin_sampler import MarginSampler
from ccfexp.frameworks.views import View
from ccfexp.models.base import Recommender
from ccfexp.models.layers import ItemTable, UserTable

CONFORM_OPTIONS = (1.0, 0.75, 0.5, 0.25, 0.0)
_DISCREPANCY_SAMPLE = 128  # distance correlation is quadratic in the number of vectors
_EPSILON = 1e-8


class _State(NamedTuple):
    interest: Any
    conformity: Any


class DICE(Framework):
    """score = sI + sC. The model's own tables hold interest, and their twins conformity.

    Ranking gives sC the weight `conform`.
    """

    conform: Tensor

    def __init__(
        self,
        model: Recommender,
        *,
        alpha: Weight = 0.1,
        beta: Weight = 0.01,
        margin: Weight = 40,
        decay: UnitInterval = 0.9,
        negatives: Annotated[int, Field(ge=1, le=40)] = 4,
        discrepancy: Literal["dcor", "l1", "l2"] = "dcor",
        clicks_against: Literal["margin", "run"] = "margin",
        conform: Weight | None = None,
    ) -> None:
        super().__init__(model)
        self.alpha = alpha
        self.beta = beta
        self.margin = margin
        self.decay = decay
        self.negatives = negatives
        self._discrepancy = DISCREPANCIES[discrepancy]
        self.conformity = View(model, (ItemTable, UserTable))
        self._own_negatives = clicks_against == "margin"
        self._options = CONFORM_OPTIONS if conform is None else (conform,)
        self.register_buffer(
            "conform", torch.tensor(float(self._options[0])), persistent=conform is None
        )

    def prepare(self, data: TrainingData) -> None:
        if bias := self.model.item_bias:  # a model that starts from popularity hands it over
            twin = self.conformity.twin("item_bias").weight
            twin.data, bias.weight.data = bias.weight.data, twin.data
        self._sampler = MarginSampler(data)

    def start_epoch(self, epoch: int) -> None:
        self._curriculum = self.decay**epoch

    def encode(self, users: Tensor, history: History) -> _State:
        encode = self.model.encode
        return _State(encode(users, history), self.conformity(encode, users, history))

    def parts(self, state: _State, items: Tensor) -> tuple[Tensor, Tensor]:
        """The interest scores and the conformity scores."""
        score = self.model.score
        return score(state.interest, items), self.conformity(score, state.conformity, items)

    def score(self, state: _State, items: Tensor) -> Tensor:
        return torch.add(*self.parts(state, items))

    def rank_scores(self, users: Tensor, history: History, items: Tensor) -> Tensor:
        return self._weighted(users, history, items, self.conform)

    def calibrate(self, compare: Callable[[Scorer], list[float]]) -> dict[str, float]:
        return self.choose("conform", self._options, self._weighted, compare)

    def _weighted(self, users: Tensor, history: History, items: Tensor, conform: Tensor) -> Tensor:
        interest, conformity = self.parts(self.encode(users, history), items)
        return interest + conform * conformity

    def regulariser(self, state: _State, batch: Batch) -> Tensor | float:
        own = super().regulariser
        return (own(state.interest, batch) + self.conformity(own, state.conformity, batch)) / 2

    def objective(self, batch: Batch) -> Tensor:
        state = self.encode(batch.users, batch.history)
        margin, alpha = self.margin * self._curriculum, self.alpha * self._curriculum
        negatives, more_popular, exists = self._sampler.draw(
            batch.users, batch.targets, margin, self.negatives, self.generator
        )
        items = torch.cat([batch.targets[:, None], negatives], 1)
        parts, exists = self.parts(state, items), exists & batch.liked[:, None]
        if self._own_negatives and not self.loss.pointwise:
            total = torch.add(*parts)
            clicks = self.loss(total[:, 0], total[:, 1:], ~exists * EXCLUDED)
        else:
            clicks = self.row_losses(state, batch)
        click = clicks.mean() + self.regulariser(state, batch)
        gaps = (scores[:, :1] - scores[:, 1:] for scores in parts)
        interest, conformity = (
            (terms * exists).sum() / exists.sum().clamp(min=1)
            for terms in causal_terms(*gaps, more_popular=more_popular)
        )
        discrepancy = self._table_discrepancy("item_table", items)
        if self.model.user_table is not None:
            discrepancy = discrepancy + self._table_discrepancy("user_table", batch.users)

        self.track("interest", interest)
        self.track("conformity", conformity)
        self.track("discrepancy", discrepancy)
        self.track("margin", torch.tensor(float(margin)))
        return click + alpha * (interest + conformity) + self.beta * discrepancy

    def _table_discrepancy(self, table: str, index: Tensor) -> Tensor:
        distinct = index.unique()
        order = torch.randperm(len(distinct), generator=self.generator, device=self.device)
        rows = distinct[order[:_DISCREPANCY_SAMPLE]]
        own, twin = self.model.get_submodule(table), self.conformity.twin(table)
        return self._discrepancy(own(rows), twin(rows))


def causal_terms(
    interest_gap: Tensor, conformity_gap: Tensor, *, more_popular: Tensor
) -> tuple[Tensor, Tensor]:
    """A like that beat a more popular item shows interest; conformity follows popularity."""
    interest = more_popular * functional.softplus(-interest_gap)
    return interest, functional.softplus(torch.where(more_popular, conformity_gap, -conformity_gap))


def distance_correlation(x: Tensor, y: Tensor) -> Tensor:
    points = torch.stack([x, y])
    squares = points.square().sum(2, keepdim=True)
    distances = (
        torch.baddbmm(squares + squares.mT, points, points.mT, alpha=-2).relu() + _EPSILON
    ).sqrt()
    centred = distances - distances.mean(1, keepdim=True)
    a, b = centred - centred.mean(2, keepdim=True)
    covariance, variances = (a * b).mean().relu(), (a * a).mean() * (b * b).mean()
    return (covariance + _EPSILON**2).sqrt() / (variances + _EPSILON**3) ** 0.25


DISCREPANCIES = {
    "dcor": distance_correlation,
    "l1": lambda x, y: -functional.l1_loss(x, y),
    "l2": lambda x, y: -functional.mse_loss(x, y),
}
