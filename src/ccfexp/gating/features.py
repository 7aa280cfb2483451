"""Numeric, categorical and missing features as one matrix of floats."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ccfexp.caveats import Caveat
from ccfexp.errors import DataError
from ccfexp.limits import require_memory
from ccfexp.tables.labels import label_key
from ccfexp.tables.table import InputTable

# Each category is a column, so a long log keeps fewer. Rarer ones look like a missing value.
_FEWEST_CATEGORIES, _MOST_CATEGORIES, _CELLS = 30, 1000, 250_000_000
_LEAST_USERS = 5  # in a category beyond the commonest 30
_NOTABLE_SHARE = 0.01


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


@dataclass(frozen=True)
class Encoder:
    """Fitted on training rows, and stored with the run as JSON."""

    numbers: dict[str, list[float]]  # centre, spread, and whether to flag missing values
    categories: dict[str, list[str]]
    rare: dict[str, list[str]] = field(default_factory=dict)  # seen in training, and not kept

    @staticmethod
    def fit(features: pd.DataFrame, users: int, notes: list[str]) -> "Encoder":
        """`users` is the number that will be encoded."""
        numbers, categories, rare = {}, {}, {}
        columns = max(1, features.select_dtypes("category").shape[1])
        most = np.clip(_CELLS // (users * columns), _FEWEST_CATEGORIES, _MOST_CATEGORIES)
        for name, column in features.items():
            if pd.api.types.is_numeric_dtype(column):
                low, centre, high = column.quantile([0.25, 0.5, 0.75]).fillna(0)
                spread = (high - low) or np.nan_to_num(column.std()) or 1.0
                numbers[name] = [float(centre), float(spread), float(column.isna().any())]
            else:
                counts = column.value_counts(sort=False).sort_values(ascending=False, kind="stable")
                places = np.arange(len(counts))
                kept = (counts >= np.where(places < _FEWEST_CATEGORIES, 2, _LEAST_USERS)) & (
                    places < most
                )
                categories[name], rare[name] = (
                    counts.index[kept].tolist(),
                    counts.index[~kept].tolist(),
                )
                if (share := counts[~kept].sum() / len(column)) > _NOTABLE_SHARE:
                    text = f"{len(rare[name]):,} rare categories of '{name}', with {share:.0%} "
                    text += "of the users, count as missing."
                    notes.append(Caveat(text))
        return Encoder(numbers, categories, rare)

    def check_known(self, features: pd.DataFrame) -> list[str]:
        """A note for each column that has new categories. Mostly new ones are another coding."""
        notes = []
        for name, kept in self.categories.items():
            column, rare = features[name].dropna(), self.rare.get(name, [])
            if len(new := column[~column.isin([*kept, *rare])]):
                text = f"{len(new):,} users have one of {new.nunique():,} categories of '{name}' "
                text += f"that the run never saw, such as '{new.iloc[0]}'"
                # Where most were rare in training too, as with addresses, new ones are normal.
                if len(new) > max(1, len(column) / 2) and len(rare) <= len(kept):
                    raise DataError(
                        f"{text}. The run knows {kept[:5]}; code the column as in its log."
                    )
                notes.append(f"{text}. They count as missing.")
        return notes

    @property
    def width(self) -> int:
        flags = sum(int(flagged) for _, _, flagged in self.numbers.values())
        return len(self.numbers) + flags + sum(map(len, self.categories.values()))

    def encode(self, features: pd.DataFrame) -> np.ndarray:
        if not self.width:
            raise DataError("No feature has a value that two users share.")
        size = len(features) * self.width * 4 * 3
        require_memory(size, "The feature matrix", "List fewer in dataset.features.", DataError)
        columns: list[np.ndarray] = []
        for name, (centre, spread, flagged) in self.numbers.items():
            # arcsinh is linear near the centre, and tames the long tails of counts.
            scaled = np.arcsinh((features[name].to_numpy(float) - centre) / spread)
            columns += [
                np.nan_to_num(scaled).astype(np.float32),
                *[np.isnan(scaled)] * int(flagged),
            ]
        matrix, start = np.zeros((len(features), self.width), np.float32), len(columns)
        if columns:
            matrix[:, :start] = np.stack(columns, dtype=np.float32).T
        for name, labels in self.categories.items():
            codes = features[name].cat.set_categories(labels).cat.codes.to_numpy(int)
            rows = np.flatnonzero(codes >= 0)
            matrix[rows, start + codes[rows]] = 1
            start += len(labels)
        return matrix
