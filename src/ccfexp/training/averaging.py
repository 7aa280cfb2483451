"""Validating a running mean of the weights instead of the last step's."""

from typing import Any

import torch
from pytorch_lightning import Callback, LightningModule, Trainer

_SNAPSHOTS_PER_EPOCH = 8
# Snapshot t counts in proportion to about t^3, so the mean looks back over a fifth of training.
_POWER = 3


class WeightAverage(Callback):
    """The mean cancels the noise of a high learning rate, so good weights come in fewer epochs.

    Training goes on from its own weights. Lightning's `WeightAveraging` gives the same numbers, but
    it deep-copies the module, with the training data and whatever a user's class has put on it.
    """

    def __init__(self) -> None:
        self._mean: list[torch.Tensor] = []
        self._count = 0

    def state_dict(self) -> dict[str, Any]:
        return {"mean": self._mean, "count": self._count}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._mean, self._count = state_dict["mean"], state_dict["count"]

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        start = self._mean or [parameter.detach() for parameter in pl_module.parameters()]
        self._mean = [tensor.to(pl_module.device, copy=True) for tensor in start]

    @torch.no_grad()
    def on_train_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, batch: Any, batch_idx: int
    ) -> None:
        steps = int(trainer.num_training_batches)
        if (steps - 1 - batch_idx) % max(1, steps // _SNAPSHOTS_PER_EPOCH) == 0:
            self._count += 1
            for mean, parameter in zip(self._mean, pl_module.parameters(), strict=True):
                mean.lerp_(parameter, (_POWER + 1) / (self._count + _POWER))

    def on_validation_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        for position, parameter in enumerate(pl_module.parameters() if self._mean else ()):
            parameter.data, self._mean[position] = self._mean[position], parameter.data

    on_validation_end = on_validation_start

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._mean = []
