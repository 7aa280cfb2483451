"""The deconfounded recommender (Wang et al. 2020): control for a fitted exposure model."""

from typing import Annotated, Any, NamedTuple

import torch
from pydantic import Field
from torch import Tensor, nn

from ccfexp.constraints import Weight
from ccfexp.data.batches import Batch, TrainingData
from ccfexp.data.history import History
from ccfexp.frameworks.base import Framework
from ccfexp.frameworks.exposure import fit_exposure
from ccfexp.models.base import Recommender
from ccfexp.models.layers import gather_rows


class _State(NamedTuple):
    model: Any
    exposure: Tensor  # [rows, factors]: the user's exposure factors, times strength * gamma_u


class DCF(Framework):
    """score = s + strength * gamma_u * Z_uv, with the substitute confounder Z frozen."""

    user_factors: Tensor
    item_factors: Tensor

    def __init__(
        self,
        model: Recommender,
        *,
        factors: Annotated[int, Field(ge=1, le=1000)] = 20,
        strength: Weight = 5.0,
    ) -> None:
        super().__init__(model)
        self.factors = factors
        self.strength = strength
        self.gamma = nn.Parameter(torch.zeros(model.sizes.n_users))
        self.register_buffer("user_factors", torch.zeros(model.sizes.n_users, factors))
        self.register_buffer("item_factors", torch.zeros(model.sizes.n_items, factors))

    def prepare(self, data: TrainingData) -> None:
        seed = self.generator.initial_seed()
        users, items = fit_exposure(data.log, data.sizes, self.factors, seed)
        self.user_factors.copy_(users)
        self.item_factors.copy_(items)

    def forget_users(self) -> None:
        super().forget_users()
        self.user_factors.zero_()

    def encode(self, users: Tensor, history: History) -> _State:
        gamma = self.strength * gather_rows(self.gamma, users)[:, None]
        exposure = gamma * gather_rows(self.user_factors, users)
        return _State(self.model.encode(users, history), exposure)

    def score(self, state: _State, items: Tensor) -> Tensor:
        scores, factors = (
            self.model.score(state.model, items),
            gather_rows(self.item_factors, items),
        )
        if len(items) == 1:
            return torch.addmm(scores, state.exposure, factors[0].T)
        return scores + (factors * state.exposure[:, None]).sum(2)

    def regulariser(self, state: _State, batch: Batch) -> Tensor | float:
        return super().regulariser(state.model, batch)
