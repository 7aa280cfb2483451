"""A user's own gating log."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from ccfexp.errors import DataError
from ccfexp.gating.features import read_features
from ccfexp.gating.log import GatingLog, GatingSource, Outcomes
from ccfexp.tables.columns import USER, Role
from ccfexp.tables.numbers import refuse
from ccfexp.tables.settings import ColumnName, Spelling, existing_file
from ccfexp.tables.table import InputTable

ID = replace(USER, last_resort=("id",), required=False)
COST = Role("cost", ("cost", "keypresses", "keypress"), required=False)
_ROLES = (
    ID,
    Role("shown", ("shown", "treated", "treatment", "exposed")),
    Role("clicks", ("clicks", "click", "clicked", "outcome")),
    COST,
    Role("active", ("active",), required=False),
    Role("randomized", ("randomized", "randomised"), required=False),
    Role("propensity", ("propensity",), required=False),
)


@dataclass(frozen=True, kw_only=True)
class GatingColumns:
    user: ColumnName = None
    shown: str | None = None
    clicks: str | None = None
    cost: ColumnName = None
    active: ColumnName = None
    randomized: ColumnName = None
    propensity: ColumnName = None


@dataclass(frozen=True, kw_only=True)
class OwnLog(GatingSource, Spelling):
    path: str
    columns: GatingColumns = field(default_factory=GatingColumns)
    features: list[str] | None = None  # None takes every column without a role

    def files(self, data_dir: Path) -> dict[str, Path]:
        return {"log": existing_file(self.path)}

    def read(self, files: dict[str, Path], data_seed: int) -> GatingLog:
        notes: list[str] = []
        roles = [
            r.named(getattr(self.columns, r.name), f"dataset.columns.{r.name}") for r in _ROLES
        ]
        table = InputTable(files["log"], roles, self, "dataset.", notes)
        table.describe()
        ids = read_ids(table)
        names = self.features
        if names is None:
            names = [table.header[position] for position in table.other_columns()]
        if not names:
            raise DataError(f"{table.name} has no feature columns.")
        features = read_features(table, names)
        notes.append(f"Features: {', '.join(names)}.")

        shown = table.flags(table.positions["shown"])
        clicks = _amounts(table, "clicks")
        active = clicks > 0
        if "active" in table.positions:
            active |= table.flags(table.positions["active"])  # Eq. 6 counts a click as activity
        cost = read_cost(table)
        if not cost[~shown].any() and not shown.all():
            raise DataError(
                f"{table.name}: the cost is 0 for every user who was not shown. It must be what "
                "showing would cost; for a constant, set dataset.columns.cost=false."
            )
        outcomes = Outcomes(shown, clicks, active, cost, _propensities(table, shown, notes))
        return GatingLog(ids, features, outcomes, notes=notes)


def read_ids(table: InputTable) -> pd.Index:
    """Without an id column, each row goes by its number."""
    if "user" not in table.positions:
        return table.rows.astype(str)
    table.drop_without("user")
    ids = table.ids(table.positions["user"])
    with table.blaming(table.positions["user"]):
        refuse(ids, ids.duplicated(), "is listed twice; there must be one row for each user.")
    return pd.Index(ids.astype(str))


def read_cost(table: InputTable) -> np.ndarray:
    if "cost" not in table.positions:
        return np.ones(len(table.rows))
    if not (cost := _amounts(table, "cost")).any():
        raise DataError(f"{table.name}: every cost is 0.")
    return cost


def _amounts(table: InputTable, role: str) -> np.ndarray:
    position = table.positions[role]
    if role == "clicks" and not table.is_numeric(position):
        return table.flags(position).astype(float)
    amounts = table.numbers(position)
    with table.blaming(position):
        refuse(amounts, amounts < 0, "is negative.")
    return np.asarray(amounts, float)


def _propensities(table: InputTable, shown: np.ndarray, notes: list[str]) -> np.ndarray:
    if "randomized" not in table.positions:
        if "propensity" in table.positions:
            raise DataError(
                f"{table.name} has propensities, but no column that marks the randomized rows. "
                "Add one, or set dataset.columns.propensity=false."
            )
        return np.full(len(shown), np.nan)
    randomized = table.flags(table.positions["randomized"])
    if "propensity" not in table.positions:
        share = shown[randomized].sum() / max(1, randomized.sum())
        notes.append(f"Every randomized row is taken to have had the same chance, {share:.3f}.")
        return np.where(randomized, share, np.nan)
    values = table.numbers(position := table.positions["propensity"], missing_ok=True)
    with table.blaming(position):
        faulty = randomized & ~values.between(0, 1, inclusive="neither")
        refuse(values, faulty, "must be strictly between 0 and 1 on a randomized row.")
    return np.where(randomized, values, np.nan)
