"""The LightningModule that every gating objective trains."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from pytorch_lightning import LightningModule
from torch import Tensor
from torch.nn import functional

from ccfexp.data.loader import Loader
from ccfexp.data.sampling import torch_stream
from ccfexp.errors import RunError
from ccfexp.gating.estimates import Estimates, Estimator
from ccfexp.gating.network import batch_size, logits_of, make_network
from ccfexp.gating.objectives import Naive
from ccfexp.training.precision import can_fuse


class Gate(LightningModule):
    """Its validation batch is a function that measures it."""

    warmup_epochs = 0

    def __init__(self, inputs: int, objective: Naive) -> None:
        super().__init__()
        self.objective = objective
        self._settings = settings = objective.settings
        self.classifier = make_network(inputs, 1, settings.model)
        self.estimator = Estimator(inputs, settings.estimates.folds, settings.model)

    def attach(self, features: Tensor, utilities: Tensor) -> None:
        self._features, self._utilities = features, utilities
        self._batch_size = batch_size(len(features), self._settings.training.steps_per_epoch)

    def scores(self, features: Tensor, estimates: Estimates) -> np.ndarray:
        """A higher score comes first under a budget."""
        if self.objective.learns:
            scores = logits_of(self.classifier, features)[:, 0].float().cpu().numpy()
        else:
            scores = self.objective.scores(estimates)
        if not np.isfinite(scores).all():
            raise RunError("The gate gave NaN or infinite scores.")
        return scores

    def serve(self, features: np.ndarray) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """New users' scores, and the further columns of their decisions."""
        tensor = torch.as_tensor(features)
        estimates = Estimates.of(self.estimator.predict(tensor))
        return self.scores(tensor, estimates), estimates.bounds(self._settings.payoffs)

    def train_dataloader(self) -> Loader:
        return Loader(-(-len(self._features) // self._batch_size), self._epoch)

    def _epoch(self) -> Iterator[Tensor]:
        self._losses: list[Tensor] = []
        generator = torch_stream(self._settings.seed, "batches", self.current_epoch)
        order = torch.randperm(len(self._features), generator=generator).to(self.device)
        yield from order.split(self._batch_size)

    def training_step(self, rows: Tensor, batch_idx: int) -> Tensor:
        loss = utility_loss(self.classifier(self._features[rows])[:, 0], self._utilities[rows])
        self._losses.append(loss.detach())
        return loss

    def epoch_means(self) -> dict[str, float]:
        return {"loss": torch.stack(self._losses).mean().item()}

    def validation_step(self, measure: Any, batch_idx: int) -> dict[str, Any]:
        return {"metrics": measure()}

    def configure_optimizers(self) -> torch.optim.Optimizer:
        training = self._settings.training
        parameters = self.classifier.parameters()
        return torch.optim.AdamW(
            parameters, training.lr, weight_decay=training.weight_decay, fused=can_fuse(self)
        )


def utility_loss(logits: Tensor, utilities: Tensor) -> Tensor:
    """Cross-entropy of the label t > 0 (Eq. 1), weighted by |t| (Eq. 2)."""
    return functional.binary_cross_entropy_with_logits(
        logits, (utilities > 0).to(utilities), utilities.abs()
    )
