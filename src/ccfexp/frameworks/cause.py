"""CausE (Bonner and Vasile 2018): tie the item vectors to those of a near-uniform sample."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from ccfexp.constraints import OpenShare, Weight
from ccfexp.data.batches import Batch, TrainingData
from ccfexp.data.history import History
from ccfexp.evaluation.evaluator import Scorer
from ccfexp.frameworks.base import Framework
from ccfexp.frameworks.views import View
from ccfexp.models.base import Recommender
from ccfexp.models.layers import ItemTable

MIX_OPTIONS = (0.0, 0.5, 1.0)
_MOST_ACCEPTANCE = 0.9


class CausE(Framework):
    """ranking loss + weight * mean ||Ec_v - Et_v||^2. The model's own tables are the control.

    Ranking gives the treatment's scores the weight `mix`, and the control's the rest.
    """

    mix: Tensor

    def __init__(
        self,
        model: Recommender,
        *,
        weight: Weight = 0.001,
        treatment_share: OpenShare = 0.14,
        mix: Weight | None = None,
    ) -> None:
        super().__init__(model)
        self.weight = weight
        self.treatment_share = treatment_share
        self.treatment = View(model, (ItemTable,))
        self._options = MIX_OPTIONS if mix is None else (mix,)
        self.register_buffer("mix", torch.tensor(float(self._options[0])), persistent=mix is None)

    def prepare(self, data: TrainingData) -> None:
        for control, twin in self.treatment.pairs():
            twin.load_state_dict(control.state_dict())
        treated = data.column("randomized")
        if treated is None or not treated.any():
            treated = treatment_sample(data, self.treatment_share, self.generator)
        self.treated = treated
        counts = torch.bincount(data.targets[treated], minlength=data.sizes.n_items)
        self.treatment(self.model.shift_start, counts.log1p() - data.row_counts.log1p())
        self.strata = self.treated  # a mixed batch runs the model twice

    def objective(self, batch: Batch) -> Tensor:
        treated = self.treated[batch.rows]
        total, own = torch.zeros((), device=self.device), super().objective
        for chosen, objective in ((~treated, own), (treated, partial(self.treatment, own))):
            if len(rows := chosen.nonzero()[:, 0]):
                part = batch if len(rows) == len(chosen) else batch.take(rows)
                total = total + len(rows) * objective(part)

        items = torch.cat([batch.targets, batch.negatives.flatten()]).unique()
        gaps = [(own(items) - twin(items)).square().sum() for own, twin in self.treatment.pairs()]
        self.track("discrepancy", discrepancy := torch.stack(gaps).sum() / len(items))
        return total / len(treated) + self.weight * discrepancy

    def rank_scores(self, users: Tensor, history: History, items: Tensor) -> Tensor:
        return self._mixed(users, history, items, self.mix)

    def calibrate(self, compare: Callable[[Scorer], list[float]]) -> dict[str, float]:
        return self.choose("mix", self._options, self._mixed, compare)

    def _mixed(self, users: Tensor, history: History, items: Tensor, mix: Tensor) -> Tensor:
        scores = partial(super().rank_scores, users, history, items)
        return scores().lerp(self.treatment(scores), mix) if mix.any() else scores()


def treatment_sample(data: TrainingData, share: float, generator: torch.Generator) -> Tensor:
    """Mark a share of each user's rows, and at least one, favouring rarely liked items."""
    counts = data.row_counts[data.targets].float()
    least = counts.min()
    acceptance = (least / (counts - least)).clamp(max=_MOST_ACCEPTANCE)
    # The first arrivals of exponential clocks are a weighted draw without replacement.
    order = (torch.empty_like(counts).exponential_(generator=generator) / acceptance).argsort()
    order = order[data.users[order].argsort(stable=True)]
    rows = torch.bincount(data.users)
    places = torch.arange(len(order), device=order.device) - (rows.cumsum(0) - rows)[data.users]
    quotas = (rows.cpu().double() * share).long().clamp(min=1).to(rows.device)
    treated = torch.empty_like(order, dtype=torch.bool)
    treated[order] = places < quotas[data.users]  # the rows are already grouped by user
    return treated
