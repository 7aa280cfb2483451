"""The settings that every kind of experiment shares."""

import inspect
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from ccfexp.config.validation import check_fields, unknown_key
from ccfexp.constraints import Count, PositiveInt
from ccfexp.errors import SettingError

_RUNNER_OWNED = (
    *("barebones", "callbacks", "default_root_dir", "enable_checkpointing", "enable_model_summary"),
    *("fast_dev_run", "limit_test_batches", "limit_val_batches", "logger", "num_sanity_val_steps"),
    *("overfit_batches", "plugins", "val_check_interval"),
)


@dataclass(frozen=True, kw_only=True)
class LoggerSettings:
    name: Literal["local", "wandb"] = "local"
    project: str | None = None  # None follows WANDB_PROJECT, and else is ccfexp
    entity: str | None = None  # None follows WANDB_ENTITY
    group: str | None = None
    mode: Literal["online", "offline"] | None = None  # None follows WANDB_MODE


@dataclass(frozen=True, kw_only=True)
class _CommonTrainerSettings:
    max_epochs: Annotated[int, Field(ge=1)]
    accelerator: str = "cpu"
    devices: Any = 1
    enable_progress_bar: bool = True
    # Adam's small steps are lost in weights of 16 bits.
    precision: Literal["32-true", "64-true", "bf16-mixed", "16-mixed", "bf16", 16, 32, 64] = (
        "32-true"
    )


@dataclass(frozen=True, kw_only=True)
class RunSettings:
    seed: Count = 0
    data_seed: Count = 0
    runs_dir: str = "runs"
    data_dir: str | None = None
    threads: PositiveInt | None = None
    logger: LoggerSettings = field(default_factory=LoggerSettings)
    trainer: dict[str, Any]

    def __post_init__(self) -> None:
        _check_trainer(self.trainer)

    @property
    def runs_path(self) -> Path:
        return Path(self.runs_dir).expanduser().resolve()

    @property
    def data_path(self) -> Path:
        if chosen := self.data_dir or os.environ.get("CCFEXP_DATA_DIR"):
            return Path(chosen).expanduser().resolve()
        import pooch

        return Path(pooch.os_cache("ccfexp"))


def _check_trainer(arguments: dict[str, Any]) -> None:
    common = {k: v for k, v in arguments.items() if k in _CommonTrainerSettings.__annotations__}
    devices = check_fields(_CommonTrainerSettings, common, "trainer").devices
    one_device = devices in (1, "auto") or (isinstance(devices, list) and len(devices) == 1)
    if not one_device or arguments.get("num_nodes", 1) != 1 or "strategy" in arguments:
        raise SettingError(
            "A run uses one device, so trainer.devices must be 1 or one index such as [2], with no "
            "trainer.strategy or trainer.num_nodes. To use more, run a sweep's jobs in parallel."
        )
    for key in arguments.keys() - common.keys():
        if key in _RUNNER_OWNED:
            raise SettingError(f"trainer.{key} cannot be set: the runner manages it.")
        from pytorch_lightning import Trainer

        if key not in (valid := inspect.signature(Trainer).parameters):
            raise unknown_key(f"trainer.{key}", (f"trainer.{name}" for name in valid))
