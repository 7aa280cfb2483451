"""Mirroring a run to W&B. The run folder is the record, so no W&B fault may fail a run."""

from pathlib import Path
from typing import Any

from ccfexp.config.validation import flatten
from ccfexp.files import write_text
from ccfexp.store.identity import digest
from ccfexp.store.job import Job
from ccfexp.store.wandb_access import destination, guarded, ids_in_group, start_run, usable_mode

_SENT = ".sent"


class Tracker:
    """It does nothing under the local logger, or for a finished run that its group already has.

    A W&B run belongs to one group, so each sweep that asks for a run gets a mirror of its own.
    """

    def __init__(self, job: Job[Any], finished: bool) -> None:
        self._job, logger = job, job.settings.logger
        self._run: Any = None
        if logger.name == "local":
            return
        with guarded():
            receipt = self._receipt(mode := usable_mode(logger))
            earlier = receipt.read_text("utf-8") if receipt.exists() else None
            sent = finished and receipt.with_suffix(_SENT).exists()
            if sent and (mode != "online" or earlier in ids_in_group(logger)):
                return
            # W&B reads a dot in a key as nesting, so the keys use slashes.
            flat = flatten(job.config | {"fingerprints": job.fingerprints})
            config = {key.replace(".", "/"): value for key, value in flat.items()}
            config |= {"method": " ".join(job.names), "identity": job.identity}
            details = {"name": job.label, "job_type": job.kind.name, "config": config}
            self._run = start_run(logger, job.folder.path, earlier, **details)
            self._next_epoch = self._run.step  # a resumed run has sent the earlier ones
            self._own_receipt = self._receipt("offline" if self._run.offline else mode)
            self._own_receipt.with_suffix(_SENT).unlink(missing_ok=True)
            write_text(self._own_receipt, self._run.id)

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
            self._run.finish(exit_code=0 if finished else 1)
            if finished:
                self._own_receipt.with_suffix(_SENT).touch()

    def _receipt(self, mode: str) -> Path:
        """It holds the mirror's id."""
        logger = self._job.settings.logger
        return self._job.folder / f".wandb-{digest([mode, destination(logger), logger.group])}"
