"""Opening W&B runs, and finding out quickly when the service cannot be used."""

import logging
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from ccfexp.config.settings import LoggerSettings

_log = logging.getLogger(__name__)
_PROBE_SECONDS = 4
_START_SECONDS = 20
_FINISH_SECONDS = 120
_OFFLINE = "W&B is logging offline: %s. Repeat the command later to send the results."


def usable_mode(logger: LoggerSettings) -> str:
    mode = logger.mode or os.environ.get("WANDB_MODE", "online")
    if mode == "online" and (cause := obstacle()):
        _log.warning(_OFFLINE, cause)
        return "offline"
    return mode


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


@cache
def ids_in_group(logger: LoggerSettings) -> frozenset[str]:
    """Those of the runs that the service confirms it has."""
    import wandb

    where = destination(logger)
    with suppress(Exception):  # an unconfirmed run is only opened again
        api = wandb.Api(timeout=_START_SECONDS)
        path = f"{where['entity'] or api.default_entity}/{where['project']}"
        filters = {"group": logger.group} if logger.group else None
        return frozenset(run.id for run in api.runs(path, filters, per_page=500))
    return frozenset()


def start_run(
    logger: LoggerSettings, directory: Path, earlier: str | None = None, **details: Any
) -> Any:
    """The `earlier` run if it can go on, or a new one, or an offline one to be sent later.

    An id is spent once its run is deleted, or once a start with it has failed in this process.
    """
    import wandb

    def start(mode: Any, run_id: str | None) -> Any:
        return wandb.init(
            id=run_id or secrets.token_hex(6),
            **destination(logger),
            group=logger.group,
            dir=directory.absolute(),  # W&B's service writes there, from another working folder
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

    if (mode := usable_mode(logger)) != "online":
        return start(mode, earlier)
    for run_id in dict.fromkeys([earlier, None]):
        try:
            return start(mode, run_id)
        except wandb.Error as error:
            cause = str(error).partition("\n")[0]
    _log.warning(_OFFLINE, cause)
    return start("offline", None)


@contextmanager
def guarded() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        _log.warning("W&B logging failed (%s). The local files have everything.", error)
