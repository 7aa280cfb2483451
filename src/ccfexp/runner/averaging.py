"""Validating the mean of an epoch's weights instead of the last step's."""

from typing import Any

import torch
from pytorch_lightning import Callback, LightningModule, Trainer

_SNAPSHOTS = 16


class EpochAverage(Callback):
    """The mean cancels the noise of a high learning rate, so good weights come in fewer epochs.

    Training goes on from its own weights, so a checkpoint has nothing extra to remember.
    """

    def __init__(self) -> None:
        self._mean: list[torch.Tensor] = []

    def on_train_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._mean, self._count = [], 0

    @torch.no_grad()
    def on_train_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, batch: Any, batch_idx: int
    ) -> None:
        steps = int(trainer.num_training_batches)
        to_come = steps - 1 - batch_idx
        # The first half of the first epoch is still close to the random start.
        if to_come % max(1, steps // _SNAPSHOTS) or (
            not trainer.current_epoch and to_come > steps // 2
        ):
            return
        self._count += 1
        if not self._mean:
            self._mean = [parameter.clone() for parameter in pl_module.parameters()]
        for mean, parameter in zip(self._mean, pl_module.parameters(), strict=True):
            mean.lerp_(parameter, 1 / self._count)

    def on_validation_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        for position, parameter in enumerate(pl_module.parameters() if self._mean else ()):
            parameter.data, self._mean[position] = self._mean[position], parameter.data

    on_validation_end = on_validation_start

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._mean = []
