"""Every result under a runs folder."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pyarrow import parquet

from ccfexp.errors import DataError, RunError
from ccfexp.runner.folder import RunFolder
from ccfexp.runner.identity import flatten

_SECTIONS = ("counts", "valid", "test", "seconds")


@dataclass(frozen=True)
class Record:
    folder: RunFolder
    result: dict[str, Any]

    def per_user(self, metrics: Sequence[str]) -> dict[str, np.ndarray]:
        """Those of the test metrics that are means over users."""
        if self.result["kind"] != "recommendation":
            return {}
        with self.folder.reading(self.folder.per_user) as path:
            file = parquet.ParquetFile(path)
            table = file.read([name for name in metrics if name in file.schema.names])
        return {name: table[name].to_numpy() for name in table.column_names}

    def paradox_curve(self) -> pd.DataFrame:
        with self.folder.reading(self.folder.paradox_curve) as path:
            return pd.read_parquet(path)


@dataclass
class Collection:
    records: list[Record] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # unfinished and unreadable runs

    def frame(self) -> pd.DataFrame:
        """One row a run: its folder, status, settings (`model.name`) and metrics (`test/hit@1`)."""
        return pd.DataFrame([_row(record) for record in self.records])


def collect(runs_dir: str | Path) -> Collection:
    root = Path(runs_dir).expanduser().resolve()
    if not root.is_dir():
        raise DataError(f"There is no folder {runs_dir}.")
    collection = Collection()
    for folder in _run_folders(root):
        try:
            if result := folder.read_result():
                collection.records.append(Record(folder, result))
            else:
                collection.problems.append(f"Unfinished: {folder.path.name}")
        except RunError as error:
            collection.problems.append(str(error))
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
        row |= {f"{section}/{key}": value for key, value in result.get(section, {}).items()}
    return row
