"""A popularity discount at ranking time: the floor that a debiasing method has to beat."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from ccfexp.constraints import Weight
from ccfexp.data.batches import TrainingData
from ccfexp.data.history import History
from ccfexp.evaluation.evaluator import Scorer
from ccfexp.frameworks.base import Framework
from ccfexp.models.base import Recommender

GAMMA_OPTIONS = (0.0, 0.25, 0.5, 0.75, 1.0)


class Discount(Framework):
    """Ranks by s - gamma log(1 + n_i), or by s / (1 + n_i)^gamma where s is no logit."""

    gamma: Tensor
    log_likes: Tensor

    def __init__(self, model: Recommender, *, gamma: Weight | None = None) -> None:
        super().__init__(model)
        self._options = GAMMA_OPTIONS if gamma is None else (gamma,)
        self.register_buffer("gamma", torch.tensor(float(self._options[0])))
        self.register_buffer("log_likes", torch.zeros(model.sizes.n_items))

    @classmethod
    def refusal(cls, model: type[Recommender], loss: Any) -> str | None:
        if model.gives == "popularity":
            return "a discount would only keep or reverse its order. Use framework=original"
        return None

    def prepare(self, data: TrainingData) -> None:
        self.log_likes.copy_(data.like_counts.log1p())

    def rank_scores(self, users: Tensor, history: History, items: Tensor) -> Tensor:
        return self._discounted(users, history, items, self.gamma)

    def calibrate(self, compare: Callable[[Scorer], list[float]]) -> dict[str, float]:
        return self.choose("gamma", self._options, self._discounted, compare)

    def _discounted(self, users: Tensor, history: History, items: Tensor, gamma: Tensor) -> Tensor:
        scores, penalty = super().rank_scores(users, history, items), gamma * self.log_likes[items]
        return scores - penalty if self.model.gives == "logits" else scores / penalty.exp()
