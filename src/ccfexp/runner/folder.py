"""The files of one run."""

import csv
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path
from typing import Any

from ccfexp.errors import RunError
from ccfexp.files import atomic_path, is_intact, write_text

FORMAT = 1
_CSV: dict[str, Any] = {"encoding": "utf-8", "newline": ""}
_FINISHED_KEYS = ("kind", "config", "counts", "epochs", "best_epoch", "valid", "test", "monitor")


class NewerFormatError(RunError):
    """Unlike a damaged run, such a one must never be replaced."""


def _is_whole_parquet(path: Path) -> bool:
    content = path.read_bytes()
    return len(content) > 8 and content[:4] == content[-4:] == b"PAR1"


_READABLE: dict[str, Callable[[Path], bool]] = {
    ".pt": is_intact,
    ".npz": is_intact,
    ".parquet": _is_whole_parquet,
}


@dataclass(frozen=True)
class RunFolder:
    path: Path

    def __truediv__(self, name: str) -> Path:
        return self.path / name

    @property
    def best_weights(self) -> Path:
        return self / "best.pt"

    @property
    def resume_point(self) -> Path:
        return self / "last.ckpt"

    @property
    def epoch_metrics(self) -> Path:
        return self / "metrics.csv"

    @property
    def result_file(self) -> Path:
        return self / "result.json"

    @property
    def data(self) -> Path:
        return self / "data.npz"

    @property
    def per_user(self) -> Path:
        return self / "per_user.parquet"

    @property
    def paradox_curve(self) -> Path:
        return self / "paradox_curve.parquet"

    @property
    def decisions(self) -> Path:
        return self / "decisions.csv"

    @property
    def config(self) -> Path:
        return self / "config.yaml"

    def last_attempt(self) -> int | None:
        """Changes each time that work on the run starts."""
        return self.config.stat().st_mtime_ns if self.config.exists() else None

    @property
    def cost_curve(self) -> Path:
        return self / "cost_curve.csv"

    @property
    def encoder(self) -> Path:
        return self / "features.json"

    def tables(self) -> list[Path]:
        """The files that an export must not replace."""
        return [
            self.epoch_metrics,
            self.per_user,
            self.paradox_curve,
            self.decisions,
            self.cost_curve,
        ]

    @contextmanager
    def reading(self, path: Path) -> Iterator[Path]:
        try:
            yield path
        except Exception as error:
            cause = f"{type(error).__name__}: {str(error).partition(chr(10))[0]}"
            raise RunError(f"Cannot load {path} ({cause}).") from error

    def read_result(self) -> dict[str, Any] | None:
        """None until the run has finished or failed."""
        try:
            result = json.loads(self.result_file.read_text(encoding="utf-8"))
            version = result["format"]
            if version == FORMAT and result["status"] == "finished":
                itemgetter(*_FINISHED_KEYS)(result)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (ValueError, KeyError, TypeError) as error:
            raise RunError(f"{self.result_file} is damaged. Repeat its command.") from error
        if version != FORMAT:
            raise NewerFormatError(
                f"{self.result_file} has format {version}; upgrade ccfexp to read it."
            )
        return dict(result)

    def fault(self, result: dict[str, Any]) -> str | None:
        """Why a run that says it has finished is not whole."""
        for name in dict.fromkeys([self.best_weights.name, *result.get("files", ())]):
            if not (self / name).is_file():
                return f"its {name} is missing"
            if not _READABLE.get((self / name).suffix, bool)(self / name):
                return f"its {name} is damaged"
        return None

    def reusable_result(self) -> dict[str, Any] | None:
        """None if the run has to be made, or made again."""
        try:
            result = self.read_result()
        except NewerFormatError:
            raise
        except RunError:
            return None
        whole = result and result["status"] == "finished" and not self.fault(result)
        return result if whole else None

    def write_result(self, result: dict[str, Any]) -> None:
        text = json.dumps({"format": FORMAT, **result}, indent=1, allow_nan=False)
        write_text(self.result_file, text + "\n")

    def finished_result(self, kind: str) -> dict[str, Any]:
        result = self.read_result()
        if result is None:
            raise RunError(f"{self.path} is not a finished run: it has no result.json.")
        if result["status"] != "finished":
            raise RunError(f"The run in {self.path} failed: {result['error']}")
        if result["kind"] != kind:
            raise RunError(f"{self.path} is a {result['kind']} run, not a {kind} run.")
        if fault := self.fault(result):
            raise RunError(f"{self.path} is not a finished run: {fault}. Repeat its command.")
        return result

    def write_epochs(self, rows: list[dict[str, float]]) -> None:
        columns = list(dict.fromkeys(key for row in rows for key in row))
        with atomic_path(self.epoch_metrics) as scratch, scratch.open("w", **_CSV) as file:
            writer = csv.DictWriter(file, columns)
            writer.writeheader()
            writer.writerows(rows)

    def read_epochs(self) -> list[dict[str, float]]:
        if not self.epoch_metrics.exists():
            return []
        with self.epoch_metrics.open(**_CSV) as file:
            return [{k: float(v) for k, v in row.items() if v} for row in csv.DictReader(file)]
