"""Running one planned experiment of any kind: at most once, alone, and leaving a record."""

import logging
import platform
import re
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from functools import cache
from importlib import metadata
from typing import Any

from filelock import FileLock, Timeout
from omegaconf import OmegaConf

from ccfexp.errors import CcfexpError, RunError
from ccfexp.files import write_text
from ccfexp.runner.folder import RunFolder
from ccfexp.runner.identity import Fingerprints
from ccfexp.runner.process import stop_on_sigterm
from ccfexp.runner.settings import RunSettings
from ccfexp.runner.tracking import Tracker, open_tracker

_log = logging.getLogger(__name__)
_NEEDED = (".pt", ".npz", ".parquet", ".json")  # what opening a run reads
_LIBRARIES = ("ccfexp", "torch", "pytorch-lightning", "hydra-core", "numpy", "pandas", "scipy")


@dataclass
class Workspace:
    """What a job's work may use. It names its `stage`, so that a failure can be placed."""

    folder: RunFolder
    tracker: Tracker
    stage: str = "set-up"


@dataclass(frozen=True)
class Job:
    kind: str
    names: tuple[str, ...]  # the data set's, then those of the method
    config: dict[str, Any]  # validated, with every default filled in
    settings: RunSettings
    fingerprints: Fingerprints
    experiment: Any  # whatever this kind of work needs
    work: Callable[[Any, Workspace], dict[str, Any]]  # returns the result's own keys
    record: dict[str, Any] = field(default_factory=dict)  # kept in the result, even of a failure

    @property
    def label(self) -> str:
        return f"{' '.join(self.names)} seed {self.settings.seed}"

    @property
    def folder(self) -> RunFolder:
        dataset, *method = (re.sub(r"\W", "_", name)[:60] for name in self.names)
        name = "-".join([*method, f"seed{self.settings.seed}", self.fingerprints.identity])
        return RunFolder(self.settings.runs_path / dataset / name)


@dataclass(frozen=True)
class Outcome:
    folder: RunFolder
    result: dict[str, Any]
    reused: bool


def run_job(job: Job) -> Outcome:
    """Return the finished result, training only if there is none. A failure is raised."""
    folder = job.folder
    folder.path.mkdir(parents=True, exist_ok=True)
    with stop_on_sigterm(), _exclusively(folder):
        result = folder.reusable_result()
        reused = result is not None
        if result is None:
            folder.result_file.unlink(missing_ok=True)
            with _log_file(folder):
                result = _work(job, folder)
        else:
            open_tracker(job, finished=True).finish(result)
        folder.resume_point.unlink(missing_ok=True)
    return Outcome(folder, result, reused)


def _work(job: Job, folder: RunFolder) -> dict[str, Any]:
    started = time.perf_counter()
    write_text(folder.config, OmegaConf.to_yaml(job.config))
    workspace = Workspace(folder, open_tracker(job, finished=False))
    result: dict[str, Any] = {"status": "interrupted"}
    try:
        measured = job.work(job.experiment, workspace)
        measured["seconds"]["total"] = time.perf_counter() - started
        files = sorted(path.name for path in folder.path.iterdir() if path.suffix in _NEEDED)
        result = {"status": "finished", **_record(job), **measured, "files": files}
        folder.write_result(result)
        return folder.read_result() or result
    except Exception as error:
        _log.debug("%s", traceback.format_exc())
        message = f"Failed during {workspace.stage}: {_describe(error, folder)}"
        result = record_failure(job, message, workspace.stage)
        raise (type(error) if isinstance(error, CcfexpError) else RunError)(message) from error
    finally:
        workspace.tracker.finish(result)


def record_failure(job: Job, message: str, stage: str = "unknown") -> dict[str, Any]:
    result = {"status": "failed", **_record(job), "stage": stage, "error": message}
    job.folder.write_result(result)
    return result


def _record(job: Job) -> dict[str, Any]:
    return {
        "kind": job.kind,
        "config": job.config,
        "fingerprints": asdict(job.fingerprints),
        "versions": _versions(),
        **job.record,
    }


@cache
def _versions() -> dict[str, str]:
    libraries = {name: metadata.version(name) for name in _LIBRARIES}
    return {"python": platform.python_version(), **libraries}


def _describe(error: Exception, folder: RunFolder) -> str:
    if isinstance(error, CcfexpError):
        return str(error)
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return (
        f"{type(error).__name__}: {error} ({frame.filename}, line {frame.lineno}; "
        f"details in {folder / 'run.log'})"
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
    handler = logging.FileHandler(folder / "run.log", encoding="utf-8")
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
