"""Running a job of any kind: at most once, alone, and leaving a record."""

import logging
import platform
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from typing import Any

from filelock import FileLock, Timeout
from omegaconf import OmegaConf

from ccfexp.errors import CcfexpError, DataError, RunError, stop_on_sigterm
from ccfexp.files import write_text
from ccfexp.store.folder import CONFIG, LOG, RESULT, RESUME_POINT, RunFolder
from ccfexp.store.identity import data_fingerprint
from ccfexp.store.job import Job
from ccfexp.store.record import Record
from ccfexp.store.tracking import Tracker

_log = logging.getLogger(__name__)
_LIBRARIES = ("ccfexp", "torch", "pytorch-lightning", "hydra-core", "numpy", "pandas", "scipy")
_version = cache(metadata.version)


@dataclass
class Workspace:
    """What a job's work may use. It names its `stage`, so that a failure can be placed."""

    folder: RunFolder
    tracker: Tracker
    stage: str = "set-up"


Work = Callable[[Job[Any], Workspace], dict[str, Any]]  # returns the result's own keys


def run_job(job: Job[Any], work: Work) -> Record:
    """Return the finished run, working only if there is none. A failure is raised."""
    folder = job.folder
    folder.path.mkdir(parents=True, exist_ok=True)
    with stop_on_sigterm(), _exclusively(folder):
        if result := folder.reusable_result(job.kind.name):
            Tracker(job, finished=True).finish(result)
        else:
            (folder / RESULT).unlink(missing_ok=True)
            with _log_file(folder):
                _work(job, work, folder)
        (folder / RESUME_POINT).unlink(missing_ok=True)
        return Record(folder, result or folder.read_result() or {}, reused=bool(result))


def record_failure(job: Job[Any], message: str, stage: str = "unknown") -> dict[str, Any]:
    result = {"status": "failed", **_description(job), "stage": stage, "error": message}
    job.folder.write_result(result)
    return result


def _work(job: Job[Any], work: Work, folder: RunFolder) -> None:
    started = time.perf_counter()
    write_text(folder / CONFIG, OmegaConf.to_yaml(job.config))
    workspace = Workspace(folder, Tracker(job, finished=False))
    result: dict[str, Any] = {"status": "interrupted"}
    try:
        if data_fingerprint(job.data) != job.source:  # a sweep plans long before its last job
            raise DataError("The data changed after the command started. Repeat the command.")
        measured = work(job, workspace)
        measured["seconds"]["total"] = time.perf_counter() - started
        result = {"status": "finished", **_description(job), **measured, "files": folder.files()}
        folder.write_result(result)
    except Exception as error:
        _log.debug("%s", traceback.format_exc())
        message = f"Failed during {workspace.stage}: {_describe(error, folder)}"
        result = record_failure(job, message, workspace.stage)
        raise (type(error) if isinstance(error, CcfexpError) else RunError)(message) from error
    finally:
        workspace.tracker.finish(result)


def _description(job: Job[Any]) -> dict[str, Any]:
    facts = ("config", "fingerprints", "code", "source", "monitor")
    versions = {"python": platform.python_version()} | {name: _version(name) for name in _LIBRARIES}
    return {"kind": job.kind.name, "versions": versions} | {k: getattr(job, k) for k in facts}


def _describe(error: Exception, folder: RunFolder) -> str:
    if isinstance(error, CcfexpError):
        return str(error)
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return (
        f"{type(error).__name__}: {error} ({frame.filename}, line {frame.lineno}; "
        f"details in {folder / LOG})"
    )


@contextmanager
def _exclusively(folder: RunFolder) -> Iterator[None]:
    """The operating system drops this lock when its holder dies, so a kill leaves none behind."""
    lock = FileLock(folder / ".lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        _log.warning("Waiting for another process that is working on %s", folder.path)
        lock.acquire()
    try:
        for leftover in folder.path.rglob(".partial-*"):
            leftover.unlink()
        yield
    finally:
        lock.release()


@contextmanager
def _log_file(folder: RunFolder) -> Iterator[None]:
    handler = logging.FileHandler(folder / LOG, encoding="utf-8")
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    logger = logging.getLogger("ccfexp")
    level = logger.level
    logger.setLevel(logging.DEBUG)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
        handler.close()
