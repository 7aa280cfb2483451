"""Every result under a runs folder."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pyarrow import parquet

from ccfexp.caveats import has_few_test_users
from ccfexp.errors import DataError, RunError
from ccfexp.report.damage import check_run
from ccfexp.runner.folder import RunFolder
from ccfexp.runner.identity import flatten

_SECTIONS = ("counts", "valid", "test", "seconds")
_CURVE_COLUMNS = ["attribute", "k", "paradox", "paradox_null", "paradox_excess"]


class DamagedRunError(RunError):
    def __init__(self, folder: RunFolder, cause: str) -> None:
        super().__init__(cause)
        self.folder = folder


@dataclass(frozen=True)
class Record:
    folder: RunFolder
    result: dict[str, Any]

    @property
    def few_users(self) -> bool:
        return has_few_test_users(self.result)

    def per_user(self, metrics: Sequence[str]) -> dict[str, np.ndarray]:
        """Those of the test metrics that are means over users."""
        if self.result["kind"] != "recommendation":
            return {}
        with self._reading(self.folder.per_user) as path:
            file = parquet.ParquetFile(path)
            table = file.read([name for name in metrics if name in file.schema.names])
        return {name: table[name].to_numpy() for name in table.column_names}

    def paradox_curve(self) -> pd.DataFrame:
        with self._reading(self.folder.paradox_curve) as path:
            return pd.read_parquet(path)[_CURVE_COLUMNS]

    @contextmanager
    def _reading(self, path: Path) -> Iterator[Path]:
        try:
            with self.folder.reading(path):
                yield path
        except RunError as error:
            raise DamagedRunError(self.folder, str(error)) from error


@dataclass
class Collection:
    records: list[Record] = field(default_factory=list)
    unfinished: list[RunFolder] = field(default_factory=list)
    damaged: dict[RunFolder, str] = field(default_factory=dict)  # with the cause

    def frame(self) -> pd.DataFrame:
        """One row a run: its folder, status, settings (`model.name`) and metrics (`test/hit@1`)."""
        damaged = [
            {"folder": str(folder.path), "status": "damaged", "error": cause}
            for folder, cause in self.damaged.items()
        ]
        return pd.DataFrame([*map(_row, self.records), *damaged])


def collect(runs_dir: str | Path) -> Collection:
    root = Path(runs_dir).expanduser().resolve()
    if not root.is_dir():
        raise DataError(f"There is no folder {runs_dir}.")
    collection = Collection()
    for folder in _run_folders(root):
        try:
            if result := folder.read_result():
                check_run(folder, result)
                collection.records.append(Record(folder, result))
            else:
                collection.unfinished.append(folder)
        except (RunError, OSError) as error:
            collection.damaged[folder] = str(error)
    return collection


def _run_folders(root: Path) -> Iterator[RunFolder]:
    for parent, folders, files in os.walk(root):
        is_run = "result.json" in files or ("config.yaml" in files and "run.log" in files)
        folders[:] = [] if is_run else sorted(name for name in folders if not name.startswith("."))
        if is_run:
            yield RunFolder(Path(parent))


def _row(record: Record) -> dict[str, Any]:
    result = record.result
    row: dict[str, Any] = {"folder": str(record.folder.path)}
    row |= {key: result.get(key) for key in ("kind", "status", "error", "epochs", "best_epoch")}
    row |= flatten(result["config"] | {"fingerprints": result["fingerprints"]})
    for section in _SECTIONS:
        row |= {f"{section}/{key}": value for key, value in (result.get(section) or {}).items()}
    return row
