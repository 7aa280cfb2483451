"""A run's folder, and the files that every kind of run has."""

import csv
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ccfexp.errors import RunError
from ccfexp.files import atomic_path, is_intact, write_text
from ccfexp.store.formats import FORMAT, NewerFormatError, upgraded

WEIGHTS, RESUME_POINT, EPOCHS, RESULT = "best.pt", "last.ckpt", "metrics.csv", "result.json"
CONFIG, LOG, PER_USER = "config.yaml", "run.log", "per_user.parquet"
_NEEDED = (".pt", ".npz", ".parquet", ".json")  # what opening a run reads
_CSV: dict[str, Any] = {"encoding": "utf-8", "newline": ""}


class DamagedRunError(RunError):
    folder: "RunFolder"


@dataclass(frozen=True)
class RunFolder:
    path: Path

    def __truediv__(self, name: str) -> Path:
        return self.path / name

    def files(self) -> list[str]:
        """Those that stay once the run has finished."""
        names = [path.name for path in self.path.iterdir() if path.is_file()]
        return sorted(name for name in names if name[0] != "." and name != RESUME_POINT)

    def last_attempt(self) -> int | None:
        """Changes each time that work on the run starts."""
        return (self / CONFIG).stat().st_mtime_ns if (self / CONFIG).exists() else None

    @contextmanager
    def reading(self, name: str) -> Iterator[Path]:
        try:
            yield self / name
        except NewerFormatError:
            raise
        except Exception as error:
            cause = f"{type(error).__name__}: {str(error).partition(chr(10))[0]}"
            damage = DamagedRunError(f"Cannot load {self / name} ({cause}).")
            damage.folder = self
            raise damage from error

    def read_result(self) -> dict[str, Any] | None:
        """None until the run has finished or failed."""
        if not (self / RESULT).exists():
            return None
        with self.reading(RESULT) as path:
            return upgraded(json.loads(path.read_text(encoding="utf-8")), self.path)

    def write_result(self, result: dict[str, Any]) -> None:
        text = json.dumps({"format": FORMAT, **result}, indent=1, allow_nan=False)
        write_text(self / RESULT, text + "\n")

    def check_whole(self, result: dict[str, Any]) -> None:
        """A run without its weights or data is not finished, whatever its result says."""
        for name in result["files"]:
            with self.reading(name) as path:
                if path.suffix in _NEEDED and not is_intact(path):
                    raise ValueError("it is missing or damaged, so the run is not finished")

    def finished_result(self, kind: str) -> dict[str, Any]:
        result = self.read_result()
        if result is None:
            raise RunError(f"{self.path} is not a finished run: it has no {RESULT}.")
        if result["status"] != "finished":
            raise RunError(f"The run in {self.path} failed: {result['error']}")
        if result["kind"] != kind:
            raise RunError(f"{self.path} is a {result['kind']} run, not a {kind} run.")
        self.check_whole(result)
        return result

    def reusable_result(self, kind: str) -> dict[str, Any] | None:
        """None if the run has to be made, or made again."""
        try:
            return self.finished_result(kind)
        except NewerFormatError:
            raise
        except RunError:
            return None

    def write_epochs(self, rows: list[dict[str, float]]) -> None:
        columns = list(dict.fromkeys(key for row in rows for key in row))
        with atomic_path(self / EPOCHS) as scratch, scratch.open("w", **_CSV) as file:
            writer = csv.DictWriter(file, columns)
            writer.writeheader()
            writer.writerows(rows)

    def read_epochs(self) -> list[dict[str, float]]:
        if not (self / EPOCHS).exists():
            return []
        with (self / EPOCHS).open(**_CSV) as file:
            return [{k: float(v) for k, v in row.items() if v} for row in csv.DictReader(file)]
