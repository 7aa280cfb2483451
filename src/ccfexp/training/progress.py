"""A live bar on a terminal, and one line an epoch anywhere else."""

from typing import Any

from pytorch_lightning import Trainer
from pytorch_lightning.callbacks import RichProgressBar

from ccfexp.console import messages
from ccfexp.training.epochs import EpochKeeper


class EpochBar(RichProgressBar):
    def __init__(self, keeper: EpochKeeper) -> None:
        super().__init__(refresh_rate=4 * messages.is_terminal, console_kwargs={"stderr": True})
        self._keeper = keeper
        self._status: dict[str, Any] = {}

    def _get_train_description(self, current_epoch: int) -> str:
        return f"Epoch {current_epoch + 1}/{self.trainer.max_epochs}"

    def get_metrics(self, *args: Any) -> dict[str, Any]:
        if (value := self._keeper.latest.get(self._keeper.monitor)) is not None:
            self._status = {f"validation {self._keeper.monitor}": f"{value:.4f}"}
        return self._status

    def on_train_epoch_end(self, trainer: Trainer, pl_module: Any) -> None:
        super().on_train_epoch_end(trainer, pl_module)
        if self.is_disabled:
            status = "".join(f"  {key} {value}" for key, value in self.get_metrics().items())
            messages.print(self._get_train_description(trainer.current_epoch) + status)
