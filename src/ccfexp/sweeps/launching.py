"""Running planned jobs through a Hydra launcher. The run folders say what has happened."""

import logging
import os
from collections.abc import Sequence
from functools import partial
from typing import Any

from hydra.core.plugins import Plugins
from hydra.types import HydraContext
from omegaconf import DictConfig

from ccfexp.cli.command import Command
from ccfexp.cli.process import prepare_process
from ccfexp.config.composition import as_override, plain_config
from ccfexp.config.validation import flatten
from ccfexp.console import messages
from ccfexp.errors import CcfexpError, RunError
from ccfexp.store.folder import RunFolder
from ccfexp.store.job import Job
from ccfexp.store.record import Record
from ccfexp.store.running import record_failure
from ccfexp.sweeps import engines
from ccfexp.sweeps.lifeline import Lifeline, hold

_log = logging.getLogger(__name__)


class Launching:
    def __init__(self, command: Command, context: HydraContext, master: DictConfig) -> None:
        environment = engines.prepare_environment(master.hydra.launcher)
        task = partial(_run_elsewhere, command, environment, Lifeline())
        self._scope = partial(engines.launching_scope, master.hydra.launcher)
        self._serial = engines.is_serial(master.hydra.launcher)
        self._launcher = Plugins.instance().instantiate_launcher(
            hydra_context=context, task_function=task, config=master
        )
        self._command = command
        self._launched = 0
        self.labels: dict[RunFolder, str] = {}
        self.records: dict[RunFolder, Record] = {}

    def run(self, jobs: Sequence[Job[Any]]) -> list[Record]:
        """Each job is tried at most once in a sweep, and a finished one not at all."""
        pending = {}
        for job in jobs:
            folder = job.folder
            self.labels.setdefault(folder, job.label)
            if folder not in self.records:
                if folder.reusable_result(job.kind.name):
                    self.records[folder] = self._command.run(job)
                else:
                    pending[folder] = job
        if self._serial:  # Hydra's own serial launcher would compose and plan each job again
            for job in pending.values():
                self._record(job, _attempt(self._command, job, job.label))
        else:
            self._launch(list(pending.values()))
        return [self.records[job.folder] for job in jobs]

    def _launch(self, jobs: list[Job[Any]]) -> None:
        """Except under Slurm, a process that dies ends the launch, so its neighbours go again."""
        while jobs:
            before = {job.folder: job.folder.last_attempt() for job in jobs}
            try:
                batch = [[*job.overrides, *_absolute_paths(job)] for job in jobs]
                self._launched += len(batch)
                with self._scope():
                    returns = self._launcher.launch(batch, self._launched - len(batch))
            except Exception as error:
                started = [job for job in jobs if job.folder.last_attempt() != before[job.folder]]
                if not started:
                    raise RunError(f"The launcher failed: {_first_line(error)}") from error
                self._sort_out(started, alone=len(jobs) == 1, error=error)
                jobs = [job for job in jobs if job.folder not in self.records]
            else:
                for job, returned in zip(jobs, returns, strict=True):
                    missing = "No result: its files changed, or its worker lacks this runs_dir."
                    self._record(job, returned.return_value or missing)
                return

    def _sort_out(self, started: list[Job[Any]], alone: bool, error: Exception) -> None:
        for job in started:
            if job.folder.read_result():
                self._record(job, "")
            elif alone:
                message = f"Its process died: {_first_line(error)}"
                _log.error("%s: %s", job.label, message)
                self._record(job, message)
            else:
                self._launch([job])

    def _record(self, job: Job[Any], error_without_result: str) -> None:
        result = job.folder.read_result() or record_failure(job, error_without_result)
        self.records[job.folder] = Record(job.folder, result)


def _absolute_paths(job: Job[Any]) -> list[str]:
    """A worker on another machine may start in another folder."""
    paths = {key: value for key, value in flatten(job.config).items() if key.endswith("_target_")}
    paths |= {f"dataset.{key}": path for key, path in job.data.paths.items()}
    paths |= {"runs_dir": job.settings.runs_path, "data_dir": job.settings.data_path}
    return [f"++{as_override(key, value)}" for key, value in paths.items()]


def _run_elsewhere(
    command: Command, environment: dict[str, str], lifeline: Lifeline, config: DictConfig
) -> str:
    """What a launcher runs in another process, perhaps on another machine."""
    hold(lifeline)
    os.environ.update(environment)
    prepare_process(logging.WARNING)
    try:
        job = command.plan(plain_config(config))
    except (CcfexpError, OSError) as error:
        _log.error("%s", error)
        return str(error)
    return _attempt(command, job, job.folder.path.name)


def _attempt(command: Command, job: Job[Any], label: str) -> str:
    """Returns the error, or nothing."""
    try:
        result = command.run(job).result
    except (CcfexpError, OSError) as error:
        _log.error("%s: %s", label, error)
        return str(error)
    monitor = result["monitor"]
    messages.print(f"Finished {label}: validation {monitor} {result['valid'][monitor]:.4f}")
    return ""


def _first_line(error: Exception) -> str:
    return f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0]}"
