"""The ledger's rows in the shape that ccfexp's report compares and draws."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ccfexp.caveats import FEW_USERS
from ccfexp.config.validation import flatten
from ccfexp.recsys.command import COMMAND
from ccfexp.recsys.report import REPORTER
from ccfexp.report.selection import Block, Pairing, Setting
from ccfexp.store.folder import RunFolder
from ccfexp.store.record import Record
from paper.design import CURVES, Design, Protocol, StudyRun
from paper.ledger import Ledger
from paper.measure import BY_USER_GROUP

ATTRIBUTES = ("gender", "age")
_MONITOR = "ndcg@10"


class _Row(Record):
    @property
    def few_users(self) -> bool:
        return bool(self.result["test"]["test_users"] < FEW_USERS)

    def per_user(self, metric: str) -> pd.Series | None:
        """A group of users stands in for a user."""
        if metric not in BY_USER_GROUP:
            return None
        means = self.result["test"][f"{metric} by user group"]
        return pd.Series(np.array(means.split(), float) / 1000)

    def table(self, name: str, columns: Sequence[str] | None = None) -> pd.DataFrame:
        """Only the paradox curve is kept."""
        points: dict[tuple[str, int], dict[str, float]] = {}
        for key, value in self.result["test"].items():
            if found := re.fullmatch(r"(paradox|paradox_null)/(\w+)(?: K=(\d+))?", key):
                points.setdefault((found[2], int(found[3] or 50)), {})[found[1]] = value
        curve = pd.DataFrame.from_dict(points, orient="index").sort_index()
        curve["paradox_excess"] = curve["paradox"] - curve["paradox_null"]
        return curve.rename_axis(["attribute", "k"]).reset_index()


def with_derived(row: dict[str, Any]) -> dict[str, Any]:
    # Two items that nobody is recommended never form a paradox.
    possible = 1 - (1 - row["paradox_coverage"]) ** 2
    derived = {}
    for name in ATTRIBUTES:
        excess = row[f"paradox/{name}"] - row[f"paradox_null/{name}"]
        derived[f"paradox_excess/{name}"] = excess
        derived[f"paradox_excess_if_listed/{name}"] = excess / possible
    return row | derived


@cache
def _defaults(framework: str) -> dict[str, Any]:
    config = COMMAND.compose(["experiment=untuned", f"framework={framework}"])
    return flatten({"framework": config["framework"]})


@dataclass(frozen=True)
class Results:
    """One data set's design and its finished runs."""

    design: Design
    ledger: Ledger

    @classmethod
    def open(cls, dataset: str, protocol: Protocol, folder: Path) -> "Results":
        ledger = Ledger(folder, dataset)
        return cls(Design(dataset, protocol, ledger.validation), ledger)

    def setting(self, row: StudyRun, seeds: int | None = None) -> Setting:
        runs = row.seeded(seeds or self.design.protocol.seeds[row.model])
        folder = RunFolder(self.ledger.path.parent)
        records: dict[tuple[int, int], Record] = {}
        for run in runs:
            valid = {_MONITOR: self.ledger.validation(run)}
            test = with_derived(self.ledger.rows[run])
            records[0, run.seed] = _Row(folder, {"valid": valid, "test": test})
        return Setting(_defaults(row.framework) | row.values, records)

    def chosen(self, model: str, framework: str) -> StudyRun:
        row = self.design.chosen(model, framework)
        assert row is not None
        return row

    def table(self) -> Block:
        rows = [row for model in self.design.models for row in self.design.table_rows(model)]
        return self._block(self._cell(row.model, [row]) for row in rows)

    def histories(self) -> Block:
        return self._block(
            self._cell(f"{row.model}, history {row.values['model.history']}", [row])
            for row in self.design.longer_rows()
        )

    def curves(self) -> Block:
        pairings = []
        for model, seeds in self.design.protocol.curve_seeds.items():
            pairings.append(self._cell(model, [self.chosen(model, "original")], seeds))
            pairings += [
                self._cell(model, self.design.curve_rows(model, name), seeds) for name in CURVES
            ]
        return self._block(pairings)

    def _cell(self, label: str, rows: list[StudyRun], seeds: int | None = None) -> Pairing:
        return Pairing(
            label, rows[0].framework, [self.setting(row, seeds) for row in rows], _MONITOR
        )

    def _block(self, pairings: Iterable[Pairing]) -> Block:
        return Block(self.design.dataset, REPORTER, list(pairings))
