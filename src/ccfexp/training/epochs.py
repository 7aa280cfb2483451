"""The callback that records each epoch, keeps the best one and stops early."""

import json
import logging
import math
import time
from dataclasses import dataclass, field
from typing import Any

from pytorch_lightning import LightningModule, Trainer
from pytorch_lightning.callbacks import Checkpoint
from torch import Tensor

from ccfexp.errors import RunError
from ccfexp.store.folder import RESUME_POINT
from ccfexp.store.running import Workspace

_log = logging.getLogger(__name__)


@dataclass
class Progress:
    """Saved inside each checkpoint, so the best weights and the record can never disagree."""

    rows: list[dict[str, float]] = field(default_factory=list)
    best_epoch: int = 0  # counted from 1; 0 while there is none
    best_metrics: dict[str, float] = field(default_factory=dict)
    best_weights: dict[str, Tensor] = field(default_factory=dict)
    bests: list[float] = field(default_factory=list)  # the best so far, at each eligible epoch
    stopped: bool = False

    def seconds(self, part: str) -> float:
        return sum(row[f"seconds/{part}"] for row in self.rows)


class EpochKeeper(Checkpoint):
    """Lightning runs a `Checkpoint` last, after the callbacks that compute the metrics.

    The module offers `epoch_means()` and `warmup_epochs`.
    """

    def __init__(
        self, workspace: Workspace, monitor: str, patience: int | None, min_gain: float
    ) -> None:
        self.progress = Progress()
        self.latest: dict[str, float] = {}
        self._workspace = workspace
        self.monitor = monitor
        self._patience = patience
        self._min_gain = min_gain

    def state_dict(self) -> dict[str, Any]:
        # torch.save visits every number by itself, and a long run's rows hold thousands.
        return vars(self.progress) | {"rows": json.dumps(self.progress.rows)}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.progress = Progress(**state_dict | {"rows": json.loads(state_dict["rows"])})
        _log.info("Resuming after epoch %d.", len(self.progress.rows))
        for row in self.progress.rows:
            self._workspace.tracker.log_epoch(row)

    def on_fit_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        trainer.should_stop = self.progress.stopped

    def on_train_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._workspace.stage = "training"
        self.latest = {}
        self._started = time.perf_counter()

    def on_validation_start(self, trainer: Trainer, pl_module: Any) -> None:
        self._trained = time.perf_counter()
        if trainer.state.fn == "fit":
            _training_means(pl_module)
        self._workspace.stage = "validation"

    def on_validation_batch_end(
        self, trainer: Trainer, pl_module: Any, outputs: Any, *args: Any, **kwargs: Any
    ) -> None:
        self.latest = outputs["metrics"]
        if not trainer.testing and self.monitor not in self.latest:
            raise RunError(f"training.monitor={self.monitor} has no value with this data and loss.")
        progress, epoch = self.progress, trainer.current_epoch + 1
        if trainer.state.fn != "fit" or epoch <= pl_module.warmup_epochs:
            return
        if self.latest[self.monitor] > progress.best_metrics.get(self.monitor, -math.inf):
            self.keep(pl_module, epoch)
        progress.bests.append(progress.best_metrics[self.monitor])
        if self._patience and len(progress.bests) > self._patience:
            earlier = progress.bests[-1 - self._patience]
            if progress.bests[-1] - earlier <= self._min_gain * abs(earlier):
                progress.stopped = trainer.should_stop = True

    on_test_batch_end = on_validation_batch_end

    def on_train_epoch_end(self, trainer: Trainer, pl_module: Any) -> None:
        progress, epoch, now = self.progress, trainer.current_epoch + 1, time.perf_counter()
        trained = self._trained if self.latest else now
        row = {
            "epoch": epoch,
            **{f"train/{name}": value for name, value in _training_means(pl_module).items()},
            **{f"valid/{name}": value for name, value in self.latest.items()},
            "seconds/train": trained - self._started,
            "seconds/valid": now - trained,
        }
        progress.rows.append(row)
        trainer.save_checkpoint(self._workspace.folder / RESUME_POINT)
        self._workspace.folder.write_epochs(progress.rows)
        self._workspace.tracker.log_epoch(row)
        shown = [key for key in ("train/loss", f"valid/{self.monitor}") if key in row]
        _log.debug("Epoch %d: %s", epoch, ", ".join(f"{key} {row[key]:.4f}" for key in shown))

    def keep(self, module: LightningModule, epoch: int) -> None:
        """Make the module's weights and the latest validation the best ones."""
        self.progress.best_epoch = epoch
        self.progress.best_metrics = self.latest
        self.progress.best_weights = {
            name: tensor.detach().to("cpu", copy=True)
            for name, tensor in module.state_dict().items()
        }


def _training_means(module: Any) -> dict[str, float]:
    means: dict[str, float] = module.epoch_means()
    if not all(map(math.isfinite, means.values())):
        raise RunError(f"The loss became NaN or infinite in epoch {module.current_epoch + 1}.")
    return means
