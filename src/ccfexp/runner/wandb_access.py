"""Opening W&B runs, and finding out quickly when the service cannot be used."""

import logging
import os
from pathlib import Path
from typing import Any

from ccfexp.runner.settings import LoggerSettings

_log = logging.getLogger(__name__)


def wanted_mode(logger: LoggerSettings) -> str:
    return logger.mode or os.environ.get("WANDB_MODE", "online")


def start_run(logger: LoggerSettings, directory: Path, **details: Any) -> Any:
    import wandb

    mode: Any = wanted_mode(logger)
    return wandb.init(
        project=logger.project,
        entity=logger.entity,
        group=logger.group,
        dir=directory,
        mode=mode,
        resume="allow" if mode == "online" else None,
        reinit="create_new",
        settings=wandb.Settings(silent=True, console="off", x_disable_stats=True),
        **details,
    )
