"""Every result under a runs folder."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from ccfexp.config.validation import flatten
from ccfexp.errors import DataError, RunError
from ccfexp.report.selection import Reporter
from ccfexp.store.folder import CONFIG, LOG, RESULT, RunFolder
from ccfexp.store.formats import require
from ccfexp.store.record import Record

_SECTIONS = ("counts", "valid", "test", "seconds")


@dataclass
class Collection:
    reporters: Mapping[str, Reporter]  # by kind
    records: list[Record] = field(default_factory=list)
    unfinished: list[RunFolder] = field(default_factory=list)
    damaged: dict[RunFolder, str] = field(default_factory=dict)  # with the cause
    # By model and method, the error of each that was meant to be judged, and has no runs for it.
    lost: dict[tuple[str, str], str] = field(default_factory=dict)

    def frame(self) -> pd.DataFrame:
        """One row a run: its folder, status, settings (`model.name`) and metrics (`test/hit@1`)."""
        damaged = [
            {"folder": str(folder.path), "status": "damaged", "error": cause}
            for folder, cause in self.damaged.items()
        ]
        return pd.DataFrame([*map(_row, self.records), *damaged])


def collect(runs_dir: str | Path, reporters: Mapping[str, Reporter]) -> Collection:
    root = Path(runs_dir).expanduser().resolve()
    if not root.is_dir():
        raise DataError(f"There is no folder {runs_dir}.")
    collection = Collection(reporters)
    for folder in _run_folders(root):
        try:
            if not (result := folder.read_result()):
                collection.unfinished.append(folder)
                continue
            if result["status"] == "finished":
                with folder.reading(RESULT):
                    reporter = reporters[result["kind"]]
                    require(result, {f"config.{reporter.method}.name": str, **reporter.needs})
                folder.check_whole(result)
                reporter.check(Record(folder, result))
            collection.records.append(Record(folder, result))
        except (RunError, OSError) as error:
            collection.damaged[folder] = str(error)
    return collection


def _run_folders(root: Path) -> Iterator[RunFolder]:
    for parent, folders, files in os.walk(root):
        is_run = RESULT in files or (CONFIG in files and LOG in files)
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
