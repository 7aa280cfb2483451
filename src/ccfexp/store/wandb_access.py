"""Opening W&B runs, and finding out quickly when the service cannot be used."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from ccfexp.config.settings import LoggerSettings

_log = logging.getLogger(__name__)
_PROBE_SECONDS = 4
_START_SECONDS = 20
_FINISH_SECONDS = 120


def wanted_mode(logger: LoggerSettings) -> str:
    return logger.mode or os.environ.get("WANDB_MODE", "online")


def destination(logger: LoggerSettings) -> dict[str, Any]:
    return {
        "project": logger.project or os.environ.get("WANDB_PROJECT") or "ccfexp",
        "entity": logger.entity or os.environ.get("WANDB_ENTITY") or None,
    }


@cache
def obstacle() -> str | None:
    """Why W&B cannot be used online, if so. Its own client would prompt, or retry for long."""
    import requests
    import wandb

    settings = wandb.setup(wandb.Settings(silent=True)).settings
    if not wandb.login(prompt=False, verify=False):
        return "there is no API key; run `wandb login` or set WANDB_API_KEY"
    try:
        requests.head(settings.base_url, timeout=_PROBE_SECONDS)
    except requests.RequestException:
        return f"{settings.base_url} cannot be reached"
    return None


def start_run(logger: LoggerSettings, directory: Path, **details: Any) -> Any:
    """A run in the wanted mode, or else an offline one that can be sent later."""
    import wandb

    def start(mode: Any) -> Any:
        return wandb.init(
            **destination(logger),
            group=logger.group,
            dir=directory,
            mode=mode,
            resume="allow" if mode == "online" else None,
            reinit="create_new",
            settings=wandb.Settings(
                silent=True,
                console="off",
                x_disable_stats=True,
                init_timeout=_START_SECONDS,
                finish_timeout=_FINISH_SECONDS,
                finish_timeout_raises=True,
            ),
            **details,
        )

    if (mode := wanted_mode(logger)) != "online":
        return start(mode)
    if not (cause := obstacle()):
        try:
            return start(mode)
        except wandb.Error as error:
            cause = str(error).partition("\n")[0]
    _log.warning("W&B is logging offline: %s. Repeat the command later to send the results.", cause)
    return start("offline")


@contextmanager
def guarded() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        _log.warning("W&B logging failed (%s). The local files have everything.", error)
