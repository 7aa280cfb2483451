"""Mirroring a run to W&B. The run folder is the record, so no W&B fault may fail a run."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from ccfexp.runner.identity import digest, flatten
from ccfexp.runner.wandb_access import start_run, wanted_mode

if TYPE_CHECKING:
    from ccfexp.runner.job import Job

_log = logging.getLogger(__name__)


class Tracker:
    """The local logger: the run folder already holds everything."""

    def log_epoch(self, row: dict[str, float]) -> None:
        pass

    def finish(self, result: dict[str, Any]) -> None:
        pass


def open_tracker(job: "Job", finished: bool) -> Tracker:
    """A finished run is mirrored only if it has not yet reached this destination."""
    logger = job.settings.logger
    if logger.name == "local":
        return Tracker()
    if finished and (job.folder / _receipt(job, wanted_mode(logger))).exists():
        return Tracker()
    return _WandbTracker(job)


class _WandbTracker(Tracker):
    def __init__(self, job: "Job") -> None:
        self._job = job
        self._run: Any = None
        with self._guarded():
            self._run = start_run(
                job.settings.logger,
                job.folder.path,
                id=job.fingerprints.identity,
                name=job.label,
                job_type=job.kind,
                config=_flat_config(job),
            )
            self._next_epoch = self._run.step  # a resumed run has sent the earlier ones

    def log_epoch(self, row: dict[str, float]) -> None:
        if self._run and (epoch := int(row["epoch"])) >= self._next_epoch:
            with self._guarded():
                self._run.log(row, step=epoch, commit=True)
                self._next_epoch = epoch + 1

    def finish(self, result: dict[str, Any]) -> None:
        if not self._run:
            return
        finished = result["status"] == "finished"
        for row in self._job.folder.read_epochs():
            self.log_epoch(row)
        with self._guarded():
            summary: dict[str, Any] = {
                key: result[key] for key in ("status", "error", "best_epoch") if key in result
            }
            for section in ("valid", "test", "seconds", "counts"):
                summary |= {f"{section}/{k}": v for k, v in result.get(section, {}).items()}
            self._run.summary.update(summary)
            mode = "offline" if self._run.offline else "online"
            self._run.finish(exit_code=0 if finished else 1)
            if finished:
                (self._job.folder / _receipt(self._job, mode)).touch()

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            _log.warning("W&B logging failed (%s). The run folder has everything.", error)


def _flat_config(job: "Job") -> dict[str, Any]:
    """W&B reads a dot in a key as nesting, so the keys use slashes."""
    flat = flatten(job.config | {"fingerprints": asdict(job.fingerprints)})
    return {key.replace(".", "/"): value for key, value in flat.items()} | {
        "method": " ".join(job.names)
    }


def _receipt(job: "Job", mode: str) -> str:
    logger = job.settings.logger
    return f".wandb-{digest([mode, logger.entity, logger.project])}"
