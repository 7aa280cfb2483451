"""Mirroring a run to W&B. The run folder is the record, so no W&B fault may fail a run."""

from pathlib import Path
from typing import Any

from ccfexp.config.validation import flatten
from ccfexp.store.identity import digest
from ccfexp.store.job import Job
from ccfexp.store.wandb_access import destination, guarded, start_run, wanted_mode


class Tracker:
    """It does nothing under the local logger, or for a finished run that has been sent before."""

    def __init__(self, job: Job[Any], finished: bool) -> None:
        self._job, logger = job, job.settings.logger
        self._run: Any = None
        if logger.name == "local" or (finished and self._receipt(wanted_mode(logger)).exists()):
            return
        # W&B reads a dot in a key as nesting, so the keys use slashes.
        flat = flatten(job.config | {"fingerprints": job.fingerprints})
        config = {key.replace(".", "/"): value for key, value in flat.items()}
        with guarded():
            self._run = start_run(
                logger,
                job.folder.path,
                id=job.identity,
                name=job.label,
                job_type=job.kind.name,
                config=config | {"method": " ".join(job.names)},
            )
            self._next_epoch = self._run.step  # a resumed run has sent the earlier ones

    def log_epoch(self, row: dict[str, float]) -> None:
        if self._run and (epoch := int(row["epoch"])) >= self._next_epoch:
            with guarded():
                self._run.log(row, step=epoch, commit=True)
                self._next_epoch = epoch + 1

    def finish(self, result: dict[str, Any]) -> None:
        if not self._run:
            return
        finished = result["status"] == "finished"
        for row in self._job.folder.read_epochs():
            self.log_epoch(row)
        with guarded():
            summary: dict[str, Any] = {
                key: result[key] for key in ("status", "error", "best_epoch") if key in result
            }
            for section in ("valid", "test", "seconds", "counts"):
                summary |= {f"{section}/{k}": v for k, v in result.get(section, {}).items()}
            self._run.summary.update(summary)
            mode = "offline" if self._run.offline else "online"
            self._run.finish(exit_code=0 if finished else 1)
            if finished:
                self._receipt(mode).touch()

    def _receipt(self, mode: str) -> Path:
        logger = self._job.settings.logger
        return self._job.folder / f".wandb-{digest([mode, destination(logger)])}"
