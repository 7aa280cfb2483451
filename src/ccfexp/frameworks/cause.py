"""CausE (Bonner and Vasile 2018): tie the item vectors to those of a near-uniform sample."""

from functools import partial

import torch
from torch import Tensor

from ccfexp.constraints import OpenShare, Weight
from ccfexp.data.batches import Batch, TrainingData
from ccfexp.frameworks.base import Framework
from ccfexp.frameworks.views import View
from ccfexp.models.base import Recommender
from ccfexp.models.layers import ItemTable

_MOST_ACCEPTANCE = 0.9


class CausE(Framework):
    """ranking loss + weight * mean ||Ec_v - Et_v||^2. The model's own tables are the control."""

    def __init__(
        self, model: Recommender, *, weight: Weight = 0.001, treatment_share: OpenShare = 0.14
    ) -> None:
        super().__init__(model)
        self.weight = weight
        self.treatment_share = treatment_share
        self.treatment = View(model, (ItemTable,))

    def prepare(self, data: TrainingData) -> None:
        for control, twin in self.treatment.pairs():
            twin.load_state_dict(control.state_dict())
        self.treated = treatment_sample(data, self.treatment_share, self.generator)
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


def treatment_sample(data: TrainingData, share: float, generator: torch.Generator) -> Tensor:
    """Mark a share of each user's rows, and at least one, favouring rarely liked items."""
    counts = data.like_counts[data.targets].double()
    least = counts.min()
    acceptance = (least / (counts - least)).clamp(max=_MOST_ACCEPTANCE)
    # The first arrivals of exponential clocks are a weighted draw without replacement.
    order = (torch.empty_like(counts).exponential_(generator=generator) / acceptance).argsort()
    order = order[data.users[order].argsort(stable=True)]
    rows = torch.bincount(data.users)
    places = torch.arange(len(order), device=order.device) - (rows.cumsum(0) - rows)[data.users]
    quotas = (rows.double() * share).floor().clamp(min=1)
    treated = torch.empty_like(order, dtype=torch.bool)
    treated[order] = places < quotas[data.users]  # the rows are already grouped by user
    return treated
