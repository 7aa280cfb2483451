"""A progress bar that costs a training step almost nothing."""

from typing import Any

from pytorch_lightning import Callback, LightningModule, Trainer
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from ccfexp.runner.console import messages


class EpochBar(Callback):
    """A live bar on a terminal, and one line an epoch anywhere else."""

    def __init__(self, monitor: str) -> None:
        self._monitor = monitor
        self._status = ""
        self._bar = Progress(
            TextColumn("{task.description}"),
            BarColumn(),
            TimeElapsedColumn(),
            TextColumn("{task.fields[status]}", markup=False),
            console=messages,
            refresh_per_second=4,
            disable=not messages.is_terminal,
        )
        self._task = self._bar.add_task("", status="")

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._bar.start()

    def on_train_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._title = f"Epoch {trainer.current_epoch + 1}/{trainer.max_epochs}"
        steps = trainer.num_training_batches
        # One step more than there are, since rich stops the clock of a task that completes.
        self._bar.update(self._task, description=self._title, completed=0, total=steps + 1)

    def on_train_batch_end(self, *args: Any, **kwargs: Any) -> None:
        self._bar.advance(self._task)

    def on_validation_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, *args: Any, **kwargs: Any
    ) -> None:
        self._status = f"validation {self._monitor} {outputs['metrics'][self._monitor]:.4f}"
        self._bar.update(self._task, status=self._status)

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if self._bar.disable:
            messages.print(f"{self._title}  {self._status}")

    def on_train_end(self, *args: Any, **kwargs: Any) -> None:
        if not self._bar.disable:
            self._bar.stop()

    on_exception = on_train_end
