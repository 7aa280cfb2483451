"""A user's own gating log."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from ccfexp.data.ids import ordered_ids
from ccfexp.errors import DataError
from ccfexp.gating.features import read_features
from ccfexp.gating.log import GatingLog, GatingSource, Outcomes
from ccfexp.tables.columns import USER, Role
from ccfexp.tables.labels import label_key
from ccfexp.tables.numbers import refuse
from ccfexp.tables.settings import ColumnName, Spelling, existing_file
from ccfexp.tables.table import NO, YES, InputTable

ID = replace(USER, last_resort=("id",), required=False)
COST = Role("cost", ("cost", "keypresses", "keypress"), required=False)
_ROLES = (
    ID,
    Role(
        "shown",
        ("(is|was)?(shown|treated|treatment|exposed)",),
        ("(ab|test|experiment|treatment)?(group|arm|variant|bucket)",),
    ),
    Role(
        "clicks",
        ("clicks", "click", "clicked", "outcome"),
        ("conversions?", "converted", "revenue", "response"),
    ),
    COST,
    Role("active", ("active",), required=False),
    Role("randomized", ("(is|was)?random(i[sz]ed)?",), required=False),
    Role("propensity", ("propensity",), required=False),
)
_SHOWN = (*YES, "treatment", "treated", "test", "variant", "exposed", "shown")
_HIDDEN = (*NO, "control", "untreated", "holdout", "unexposed", "hidden")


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
    randomized: bool = False  # whether every row is, as in an A/B test
    treatment: str | None = None  # the shown arm's label, where it is no usual one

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

        shown = _arms(table, self.treatment)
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
        propensity = _propensities(table, shown, self.randomized, notes)
        # In order of id, so that the order of the file decides nothing.
        order = (
            ids.get_indexer(ordered_ids(ids)) if "user" in table.positions else np.arange(len(ids))
        )
        outcomes = Outcomes(shown, clicks, active, cost, propensity).take(order)
        return GatingLog(ids[order], features.iloc[order], outcomes, notes=notes)


def _arms(table: InputTable, treatment: str | None) -> np.ndarray:
    position = table.positions["shown"]
    if treatment is None:
        try:
            return np.array(table.binary(position, _SHOWN, _HIDDEN), bool)
        except DataError as error:
            raise DataError(f"{error} Name the shown arm with dataset.treatment=LABEL.") from None
    labels = table.labels(position).cat.rename_categories(label_key)
    found = labels.cat.categories.tolist()
    if len(found) != 2 or label_key(treatment) not in found or labels.isna().any():
        raise DataError(
            f"{table.name}: every row of '{table.header[position]}' must hold one of two arms, and "
            f"one of them must be {treatment}. It has {found[:10]}."
        )
    return np.asarray(labels == label_key(treatment))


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
    if (
        role == "clicks"
        and not table.is_numeric(position)
        and not table.text(position).str.contains(r"\d").any()
    ):
        return table.flags(position).astype(float)
    amounts = table.numbers(position)
    with table.blaming(position):
        refuse(amounts, (amounts < 0) & (role == "cost"), "is negative.")
    return np.asarray(amounts, float)


def _propensities(
    table: InputTable, shown: np.ndarray, all_rows: bool, notes: list[str]
) -> np.ndarray:
    if "randomized" in table.positions:
        randomized = table.flags(table.positions["randomized"])
        if all_rows and not randomized.all():
            raise DataError(f"dataset.randomized=true, but {table.name} marks rows that are not.")
    elif all_rows:
        randomized = np.ones(len(shown), bool)
    else:
        if "propensity" in table.positions:
            raise DataError(
                f"{table.name} has propensities, but no column that marks the randomized rows. "
                "Add one, or set dataset.randomized=true or dataset.columns.propensity=false."
            )
        return np.full(len(shown), np.nan)
    if "propensity" not in table.positions:
        share = shown[randomized].sum() / max(1, randomized.sum())
        notes.append(f"Every randomized row is taken to have had the same chance, {share:.3f}.")
        return np.where(randomized, share, np.nan)
    values = table.numbers(position := table.positions["propensity"], missing_ok=True)
    with table.blaming(position):
        faulty = randomized & ~values.between(0, 1, inclusive="neither")
        refuse(values, faulty, "must be strictly between 0 and 1 on a randomized row.")
    return np.where(randomized, values, np.nan)
