"""What Hydra's submitit launcher lacks: arrays of any size, and tasks that fail one at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from unittest.mock import patch

import submitit
from hydra.core.utils import JobReturn, JobStatus
from submitit.core.utils import FailedJobError, UncompletedJobError

_USUAL_ARRAY_LIMIT = 1000
_TOO_MANY = ("array", "submit")  # in sbatch's refusals: MaxArraySize, and limits on submitted jobs


@dataclass(frozen=True)
class _Ended:
    """Hydra raises the first task's error while the others still run, so it is given none."""

    task: Any

    def results(self) -> list[JobReturn]:
        try:
            return list(self.task.results())
        except UncompletedJobError:
            message = f"Its process died ({self.task.state}); see {self.task.paths.stderr}"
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
    try:
        for task in array:
            task.wait()
    except BaseException:
        for task in array:
            task.cancel(check=False)
        raise
