"""What Hydra's submitit launcher lacks: arrays of any size, and tasks that fail one at a time."""

import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any
from unittest.mock import patch

import submitit
from hydra.core.utils import JobReturn, JobStatus
from submitit.core.utils import FailedJobError, UncompletedJobError

_USUAL_ARRAY_LIMIT = 1000
_LONGEST_PAUSE, _FILE_SYSTEM_LAG = 30, 5  # seconds
_TOO_MANY = ("array", "submit")  # in sbatch's refusals: MaxArraySize, and limits on submitted jobs


@dataclass(frozen=True)
class _Ended:
    """Hydra raises the first task's error while the others still run, so it is given none."""

    task: Any

    def results(self) -> list[JobReturn]:
        if _has_result(self.task):
            with suppress(UncompletedJobError):
                return list(self.task.results())
        message = f"Its process died; see {self.task.paths.stderr}"
        return [JobReturn(status=JobStatus.COMPLETED, _return_value=message)]


@contextmanager
def patient_arrays() -> Iterator[None]:
    submit = submitit.AutoExecutor.map_array

    def map_array(executor: Any, function: Any, *columns: tuple[Any, ...]) -> list[_Ended]:
        tasks: list[Any] = []
        size = min(len(columns[0]), _USUAL_ARRAY_LIMIT)
        while len(tasks) < len(columns[0]):
            try:
                array = submit(executor, function, *(c[len(tasks) :][:size] for c in columns))
            except FailedJobError as error:
                if size == 1 or not any(word in str(error).lower() for word in _TOO_MANY):
                    raise
                size = -(-size // 2)
            else:
                _wait_for(array)
                tasks += array
        return [_Ended(task) for task in tasks]

    with patch.object(submitit.AutoExecutor, "map_array", map_array):
        yield


def _wait_for(array: list[Any]) -> None:
    started = time.monotonic()
    try:
        waiting = array
        while (waiting := [task for task in waiting if not _has_result(task)]) and _is_queued(
            waiting
        ):
            time.sleep(min(_LONGEST_PAUSE, 0.5 + (time.monotonic() - started) / 20))
        if waiting:
            time.sleep(_FILE_SYSTEM_LAG)
    except BaseException:
        for task in array:
            task.cancel(check=False)
        raise


def _has_result(task: Any) -> bool:
    return bool(task.paths.result_pickle.exists())


def _is_queued(tasks: list[Any]) -> bool:
    """submitit asks Slurm's accounting, and waits for good where there is none."""
    if not (isinstance(tasks[0], submitit.SlurmJob) and shutil.which("squeue")):
        return not all(task.done() for task in tasks)
    array = tasks[0].job_id.partition("_")[0]
    asked = subprocess.run(
        ["squeue", "--noheader", "--jobs", array], capture_output=True, text=True
    )
    # Any other failure, such as a busy controller, says nothing of the tasks.
    return "Invalid job id" not in asked.stderr if asked.returncode else bool(asked.stdout.strip())
