"""The fit-and-test flow that every kind of experiment shares."""

import ctypes
import logging
import os
import platform
import signal
import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import torch
from lightning_fabric.plugins.environments import LightningEnvironment
from lightning_fabric.utilities.exceptions import MisconfigurationException
from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.plugins.io import TorchCheckpointIO

from ccfexp.config.settings import RunSettings
from ccfexp.data.loader import Loader
from ccfexp.errors import SettingError
from ccfexp.files import atomic_path, is_intact
from ccfexp.seeds import derive_seed
from ccfexp.store.folder import RESUME_POINT, WEIGHTS
from ccfexp.store.running import Workspace
from ccfexp.training.epochs import EpochKeeper
from ccfexp.training.precision import DoubleWeights
from ccfexp.training.progress import EpochBar

_log = logging.getLogger(__name__)
M = TypeVar("M", bound=LightningModule)
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


@contextmanager
def torch_scope(settings: RunSettings) -> Iterator[None]:
    """Seed torch and quieten the libraries, and leave the caller's process as it was."""
    _keep_freed_memory()
    threads, deterministic = torch.get_num_threads(), torch.get_deterministic_debug_mode()
    loggers = [logging.getLogger(name) for name in ("pytorch_lightning", "lightning_fabric")]
    levels = [logger.level for logger in loggers]
    with torch.random.fork_rng(devices=[]), warnings.catch_warnings():
        warnings.showwarning = lambda message, *details, **more: _log.debug("%s", message)
        for logger in loggers:
            logger.setLevel(logging.ERROR)
        torch.set_num_threads(min(settings.threads or threads, os.cpu_count() or 1))
        torch.manual_seed(derive_seed(settings.seed, "weights"))
        try:
            yield
        finally:
            torch.set_num_threads(threads)
            if torch.get_deterministic_debug_mode() != deterministic:
                torch.set_deterministic_debug_mode(deterministic)
            for logger, level in zip(loggers, levels, strict=True):
                logger.setLevel(level)


def _keep_freed_memory() -> None:
    """glibc hands a step's tensors back to the system, and the next step faults them in again."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        libc.mallopt(_M_TRIM_THRESHOLD, 256 << 20)


class Fitting:
    """One Lightning Trainer. Its validation and test batches are whole splits."""

    def __init__(
        self,
        workspace: Workspace,
        settings: RunSettings,
        callbacks: Sequence[Callback],
        monitor: str,
        patience: int | None,
        min_gain: float = 0.0,
    ) -> None:
        self._workspace = workspace
        self._keeper = EpochKeeper(workspace, monitor, patience, min_gain)
        self._test_seconds = 0.0
        arguments = dict(settings.trainer)
        bar = [EpochBar(self._keeper)] if arguments.pop("enable_progress_bar", True) else []
        if arguments.get("devices") == "auto":
            arguments["devices"] = 1
        if arguments.get("accelerator", "cpu") != "cpu":
            # An embedding's gradient adds into indexed rows, which has no fixed order there.
            arguments.setdefault("deterministic", "warn")
        # A fixed environment stops Lightning from joining Slurm or MPI jobs into one run.
        plugins: list[Any] = [LightningEnvironment(), _AtomicCheckpoints()]
        if arguments.get("precision") in (64, "64-true"):
            del arguments["precision"]
            plugins.append(DoubleWeights())
        try:
            self._trainer = Trainer(
                **arguments,
                callbacks=[*callbacks, *bar, self._keeper],
                plugins=plugins,
                default_root_dir=workspace.folder.path,
                logger=False,
                enable_progress_bar=bool(bar),
                enable_model_summary=False,
                num_sanity_val_steps=0,
            )
        except (MisconfigurationException, ValueError, TypeError) as error:
            raise SettingError(f"Lightning refused a trainer setting: {error}") from error
        # Lightning would exit on SIGTERM. Slurm sends one before the signal on which a pre-empted
        # job is queued again, and everywhere else `stop_on_sigterm` is in charge.
        self._trainer._signal_connector.register_signal_handlers = lambda: None  # type: ignore[method-assign]
        self.device = self._trainer.strategy.root_device

    def place(self, module: M) -> M:
        """On the run's device, and in its precision."""
        return self._trainer.precision_plugin.convert_module(module).to(self.device)  # type: ignore[return-value]

    def train(self, module: LightningModule, valid_split: Any, learns: bool = True) -> None:
        """Leave the best epoch's weights in the module and in the run folder."""
        folder, keeper = self._workspace.folder, self._keeper
        with _interruptible():
            if learns:
                resume_point = folder / RESUME_POINT if is_intact(folder / RESUME_POINT) else None
                if (folder / RESUME_POINT).exists() and not resume_point:
                    _log.warning("The resume point is damaged, so training starts again.")
                self._trainer.fit(
                    module, val_dataloaders=Loader.of(valid_split), ckpt_path=resume_point
                )
            if not keeper.progress.best_epoch:
                self._trainer.validate(module, Loader.of(valid_split), verbose=False)
                keeper.keep(module, len(keeper.progress.rows))
        folder.write_epochs(
            keeper.progress.rows
            or [{"epoch": 0} | {f"valid/{name}": value for name, value in keeper.latest.items()}]
        )
        module.load_state_dict(keeper.progress.best_weights)
        with atomic_path(folder / WEIGHTS) as scratch:
            torch.save(keeper.progress.best_weights, scratch)

    def test(self, module: LightningModule, test_split: Any) -> dict[str, float]:
        self._workspace.stage = "testing"
        started = time.perf_counter()
        with _interruptible():
            self._trainer.test(module, Loader.of(test_split), verbose=False)
        self._test_seconds = time.perf_counter() - started
        return self._keeper.latest

    def summary(self, **seconds: float) -> dict[str, Any]:
        progress = self._keeper.progress
        return {
            "epochs": len(progress.rows),
            "best_epoch": progress.best_epoch,
            "valid": progress.best_metrics,
            "seconds": {
                **seconds,
                "train": progress.seconds("train"),
                "evaluate": progress.seconds("valid") + self._test_seconds,
            },
            "threads": torch.get_num_threads(),
        }


class _AtomicCheckpoints(TorchCheckpointIO):
    """Lightning stages a checkpoint in the system's temporary folder, so its move can be a copy."""

    def save_checkpoint(
        self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None
    ) -> None:
        with atomic_path(path) as scratch:
            torch.save(checkpoint, scratch)

    def load_checkpoint(self, path: Any, *args: Any, **kwargs: Any) -> dict[str, Any]:
        return dict(torch.load(path, map_location="cpu", weights_only=True))


@contextmanager
def _interruptible() -> Iterator[None]:
    """Lightning turns Ctrl-C into SystemExit."""
    on_interrupt = signal.getsignal(signal.SIGINT)
    try:
        yield
    except SystemExit as error:
        signal.signal(signal.SIGINT, on_interrupt)  # Lightning leaves Ctrl-C switched off
        raise KeyboardInterrupt from error
