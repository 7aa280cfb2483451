"""One data set's finished runs, as a CSV file that outlives the run folders."""

from pathlib import Path
from typing import Any

import pandas as pd

from ccfexp.files import atomic_path
from paper.design import StudyRun

_KEYS = ["model", "framework", "settings", "seed"]
_DIGITS = 5


class Ledger:
    def __init__(self, folder: Path, dataset: str) -> None:
        self.path = folder / f"{dataset}.csv"
        self.rows: dict[StudyRun, dict[str, Any]] = {}
        if self.path.exists():
            table = pd.read_csv(self.path, dtype={"basis": str, "settings": str})
            for row in table.fillna({"settings": ""}).to_dict("records"):
                run = StudyRun(dataset, *(row.pop(key) for key in _KEYS))
                self.rows[run] = {key: value for key, value in row.items() if pd.notna(value)}

    def validation(self, run: StudyRun) -> float | None:
        return self.rows.get(run, {}).get("valid/ndcg@10")

    def add(self, run: StudyRun, row: dict[str, Any]) -> None:
        """Rounded now, so that a choice is the same before and after a restart."""
        self.rows[run] = {
            key: round(value, _DIGITS) if isinstance(value, float) else value
            for key, value in row.items()
        }
        table = pd.DataFrame(
            {key: getattr(run, key) for key in _KEYS} | row for run, row in self.rows.items()
        )
        table = table[[*_KEYS, *sorted(table.columns.drop(_KEYS))]].sort_values(_KEYS)
        with atomic_path(self.path) as scratch:
            table.to_csv(scratch, index=False, lineterminator="\n")
