"""From a table of interactions to numbered rows in time order, with every dropped row counted."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ccfexp.data.ids import positions_of
from ccfexp.data.source import Source
from ccfexp.errors import DataError
from ccfexp.seeds import derive_seed


@dataclass(frozen=True)
class Rows:
    users: np.ndarray
    items: np.ndarray
    liked: np.ndarray
    times: np.ndarray
    propensities: np.ndarray | None

    def __len__(self) -> int:
        return len(self.users)

    def take(self, rows: np.ndarray) -> "Rows":
        propensities = None if self.propensities is None else self.propensities[rows]
        return Rows(
            self.users[rows], self.items[rows], self.liked[rows], self.times[rows], propensities
        )

    def pair_keys(self) -> np.ndarray:
        return (self.users.astype(np.int64) << 32) | self.items


def drop_repeats(table: pd.DataFrame, what: str, notes: list[str]) -> pd.DataFrame:
    """Keep a pair's earliest row, and among equal times its highest rating.

    Keeping a later one would let the future decide what is trained on.
    """
    repeated = table.duplicated(["user", "item"], keep=False).to_numpy()
    if not repeated.any():
        return table
    keys = [key for key in ("time", "rating") if key in table]
    repeats = table[repeated]
    if keys:
        repeats = repeats.sort_values(keys, ascending=[key == "time" for key in keys])
    extra = repeats.index[repeats.duplicated(["user", "item"])]
    notes.append(
        f"Dropped {len(extra):,} {what} that repeat a user and item; the earliest of each stays."
    )
    return table.drop(extra)


def drop_rare(table: pd.DataFrame, source: Source, notes: list[str]) -> pd.DataFrame:
    """Drop users and items under the minimum counts, until all that remain reach them."""
    if source.min_user_rows == source.min_item_rows == 1:
        return table
    users, items = pd.factorize(table["user"])[0], pd.factorize(table["item"])[0]
    kept = np.arange(len(table))
    while True:
        enough = (np.bincount(users)[users] >= source.min_user_rows) & (
            np.bincount(items)[items] >= source.min_item_rows
        )
        if enough.all():
            break
        kept, users, items = kept[enough], users[enough], items[enough]
    limits = f"min_user_rows={source.min_user_rows} and min_item_rows={source.min_item_rows}"
    if not len(kept):
        raise DataError(f"No row is left under the data set's {limits}.")
    notes.append(f"Dropped {len(table) - len(kept):,} rows of users or items under {limits}.")
    return table.iloc[kept]


def ordered_rows(
    table: pd.DataFrame, user_ids: pd.Index, item_ids: pd.Index, threshold: float, data_seed: int
) -> Rows:
    """Rows sorted by user, then time. Those with an id outside the maps are left out."""
    rows = Rows(
        positions_of(table["user"], user_ids),
        positions_of(table["item"], item_ids).astype(np.int32),
        (table["rating"] >= threshold).to_numpy()
        if "rating" in table
        else np.ones(len(table), bool),
        table["time"].to_numpy() if "time" in table else np.zeros(len(table), np.int8),
        table["propensity"].to_numpy(np.float32) if "propensity" in table else None,
    )
    rows = rows.take(np.flatnonzero((rows.users >= 0) & (rows.items >= 0)))
    # Ties follow a seeded hash of the two ids, so neither file order nor any other row matters.
    user_hashes = pd.util.hash_array(user_ids.to_numpy(object))
    salted = pd.util.hash_array(user_hashes ^ np.uint64(derive_seed(data_seed, "ties")))
    item_hashes = pd.util.hash_array(item_ids.to_numpy(object))
    ties = pd.util.hash_array(salted[rows.users] + item_hashes[rows.items])
    return rows.take(np.lexsort((ties, rows.times, rows.users)))
