"""Numeric, categorical and missing features as one matrix of floats."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ccfexp.errors import DataError
from ccfexp.limits import require_memory
from ccfexp.tables.labels import label_key
from ccfexp.tables.table import InputTable

_MOST_CATEGORIES = 30  # rarer ones look like a missing value
_TELLING_USERS = 20


def read_features(
    table: InputTable, names: Sequence[str], numeric: Collection[str] | None = None
) -> pd.DataFrame:
    """`numeric` fixes which features are numbers; None judges by the values."""
    roles = {position: role for role, position in table.positions.items()}
    features = {}
    for name in names:
        position = table.position_of(name, "dataset.features")
        if position in roles:
            raise DataError(
                f"'{name}' is the {roles[position]} column, so it cannot be a feature. Features "
                "must be known before the decision."
            )
        is_number = table.is_numeric(position) if numeric is None else name in numeric
        if is_number:
            features[name] = table.numbers(position, missing_ok=True).astype(float)
        else:
            features[name] = table.labels(position).cat.rename_categories(label_key)
    return pd.DataFrame(features)


def refuse_outcomes(features: pd.DataFrame, clicked: np.ndarray) -> None:
    """Catch a column that gives the click away under another name, such as `spend`."""
    for name, column in features.items():
        numeric = pd.api.types.is_numeric_dtype(column)
        values = column.to_numpy(float) if numeric else column.cat.codes.to_numpy(float)
        values = np.nan_to_num(values, nan=-np.inf)
        with_click, without = values[clicked], values[~clicked]
        only_clickers_differ = (without == without[0]).all() and (
            with_click != without[0]
        ).sum() >= _TELLING_USERS
        separates = numeric and (
            with_click.min() > without.max() or with_click.max() < without.min()
        )
        if only_clickers_differ or (separates and len(with_click) >= _TELLING_USERS):
            raise DataError(
                f"The feature '{name}' gives away who clicked, so it is an outcome. List only what "
                "is known before the decision in dataset.features."
            )


@dataclass(frozen=True)
class Encoder:
    """Fitted on training rows, and stored with the run as JSON."""

    numbers: dict[str, list[float]]  # centre, spread, and whether to flag missing values
    categories: dict[str, list[str]]

    @staticmethod
    def fit(features: pd.DataFrame) -> "Encoder":
        numbers, categories = {}, {}
        for name, column in features.items():
            if pd.api.types.is_numeric_dtype(column):
                low, centre, high = column.quantile([0.25, 0.5, 0.75]).fillna(0)
                spread = (high - low) or np.nan_to_num(column.std()) or 1.0
                numbers[name] = [float(centre), float(spread), float(column.isna().any())]
            else:
                counts = column.value_counts(sort=False).sort_values(ascending=False, kind="stable")
                categories[name] = counts.index[counts > 1][:_MOST_CATEGORIES].tolist()
        return Encoder(numbers, categories)

    @property
    def width(self) -> int:
        flags = sum(int(flagged) for _, _, flagged in self.numbers.values())
        return len(self.numbers) + flags + sum(map(len, self.categories.values()))

    def encode(self, features: pd.DataFrame) -> np.ndarray:
        if not self.width:
            raise DataError("No feature has a value that two users share.")
        size = len(features) * self.width * 4 * 3
        require_memory(size, "The feature matrix", "List fewer in dataset.features.", DataError)
        columns = []
        for name, (centre, spread, flagged) in self.numbers.items():
            # arcsinh is linear near the centre, and tames the long tails of counts.
            scaled = np.arcsinh((features[name].to_numpy(float) - centre) / spread)
            columns += [
                np.nan_to_num(scaled).astype(np.float32),
                *[np.isnan(scaled)] * int(flagged),
            ]
        for name, labels in self.categories.items():
            columns += [(features[name] == label).to_numpy() for label in labels]
        return np.stack(columns, axis=1, dtype=np.float32)
