"""Running planned jobs through a Hydra launcher. The run folders say what has happened."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from hydra.core.plugins import Plugins
from hydra.types import HydraContext
from omegaconf import DictConfig

from ccfexp.errors import CcfexpError, RunError
from ccfexp.runner.command import Command
from ccfexp.runner.console import messages
from ccfexp.runner.folder import RunFolder
from ccfexp.runner.identity import flatten
from ccfexp.runner.job import Job, record_failure, run_job
from ccfexp.runner.overrides import as_override, plain_config
from ccfexp.runner.process import prepare_process
from ccfexp.sweeps import engines
from ccfexp.sweeps.grid import Entry

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Finding:
    entry: Entry
    state: str  # trained, reused or failed
    result: dict[str, Any]


class Launching:
    def __init__(self, command: Command, context: HydraContext, master: DictConfig) -> None:
        environment = engines.prepare_environment(master.hydra.launcher)
        task = partial(_run_elsewhere, command, environment)
        self._serial = engines.is_serial(master.hydra.launcher)
        self._launcher = Plugins.instance().instantiate_launcher(
            hydra_context=context, task_function=task, config=master
        )
        self._launched = 0
        self.findings: dict[RunFolder, Finding] = {}

    def run(self, entries: Sequence[Entry]) -> list[Finding]:
        """Each job is tried at most once in a sweep, and a finished one not at all."""
        pending = {}
        for entry in entries:
            folder = entry.job.folder
            if folder not in self.findings:
                if folder.reusable_result():
                    self.findings[folder] = Finding(entry, "reused", run_job(entry.job).result)
                else:
                    pending[folder] = entry
        if self._serial:  # Hydra's own serial launcher would compose and plan each job again
            for entry in pending.values():
                self._record(entry, _attempt(entry.job, entry.label))
        else:
            self._launch(list(pending.values()))
        return [self.findings[entry.job.folder] for entry in entries]

    def _launch(self, entries: list[Entry]) -> None:
        """A process that dies takes the whole launch with it, so its neighbours go again."""
        while entries:
            before = [entry.job.folder.last_attempt() for entry in entries]
            try:
                batch = [[*entry.overrides, *_absolute_paths(entry.job)] for entry in entries]
                self._launched += len(batch)
                returns = self._launcher.launch(batch, self._launched - len(batch))
            except Exception as error:
                started = [
                    e
                    for e, old in zip(entries, before, strict=True)
                    if e.job.folder.last_attempt() != old
                ]
                if not started:
                    raise RunError(f"The launcher failed: {_first_line(error)}") from error
                self._sort_out(started, alone=len(entries) == 1, error=error)
                entries = [entry for entry in entries if entry.job.folder not in self.findings]
            else:
                for entry, returned in zip(entries, returns, strict=True):
                    self._record(
                        entry,
                        returned.return_value
                        or "No result: its files changed, or its worker lacks this runs_dir.",
                    )
                return

    def _sort_out(self, started: list[Entry], alone: bool, error: Exception) -> None:
        for entry in started:
            if entry.job.folder.read_result():
                self._record(entry, "")
            elif alone:
                message = f"Its process died: {_first_line(error)}"
                _log.error("%s: %s", entry.label, message)
                self._record(entry, message)
            else:
                self._launch([entry])

    def _record(self, entry: Entry, error_without_result: str) -> None:
        result = entry.job.folder.read_result() or record_failure(entry.job, error_without_result)
        state = "trained" if result["status"] == "finished" else "failed"
        self.findings[entry.job.folder] = Finding(entry, state, result)


def _absolute_paths(job: Job) -> list[str]:
    """A worker on another machine may start in another folder."""
    paths = {key: value for key, value in flatten(job.config).items() if key.endswith("_target_")}
    paths |= {f"dataset.{key}": path for key, path in job.experiment.data.paths.items()}
    paths |= {"runs_dir": job.settings.runs_path, "data_dir": job.settings.data_path}
    return [f"++{as_override(key, value)}" for key, value in paths.items()]


def _run_elsewhere(command: Command, environment: dict[str, str | None], config: DictConfig) -> str:
    """What a launcher runs in another process, perhaps on another machine."""
    engines.restore_environment(environment)
    prepare_process(logging.WARNING)
    try:
        job = command.plan(plain_config(config))
    except (CcfexpError, OSError) as error:
        _log.error("%s", error)
        return str(error)
    return _attempt(job, job.folder.path.name)


def _attempt(job: Job, label: str) -> str:
    """Returns the error, or nothing."""
    try:
        result = run_job(job).result
    except (CcfexpError, OSError) as error:
        _log.error("%s: %s", label, error)
        return str(error)
    monitor = result["monitor"]
    messages.print(f"Finished {label}: validation {monitor} {result['valid'][monitor]:.4f}")
    return ""


def _first_line(error: Exception) -> str:
    return f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0]}"
