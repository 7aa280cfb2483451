"""From a table of interactions to numbered rows in time order, with every dropped row counted."""

import numpy as np
import pandas as pd

from ccfexp.caveats import Caveat
from ccfexp.data.dataset import Rows
from ccfexp.data.ids import positions_of
from ccfexp.data.source import Source
from ccfexp.errors import DataError
from ccfexp.seeds import derive_seed

_RARE = 0.01  # of the likes


def drop_repeats(
    table: pd.DataFrame, keep_likes: bool, what: str, notes: list[str]
) -> pd.DataFrame:
    """Of a user and item, the earliest row stays, and so does the first like or every like.

    Whether a row stays depends only on the rows up to its time, so the future never decides what
    is trained on. Of rows with equal times, only the best can stay.
    """
    repeated = np.flatnonzero(table.duplicated(["user", "item"], keep=False))
    if not len(repeated):
        return table
    when = [key for key in ("period", "time") if key in table]
    keys = [*when, *(key for key in ("liked", "rating") if key in table)]
    repeats = table.iloc[repeated].set_axis(repeated)
    repeats = repeats.sort_values(keys, ascending=[key in when for key in keys])
    occasion = ["user", "item", *(when if keep_likes else ["liked"])]
    stays = ~repeats.duplicated(["user", "item"]) | (
        repeats["liked"] & ~repeats.duplicated(occasion)
    )
    dropped = repeats["liked"][~stays]
    if others := int((~dropped).sum()):
        notes.append(f"Dropped {others:,} {what} that repeat a user and item, and are no likes.")
    if likes := int(dropped.sum()):
        advice = " dataset.repeats=keep makes later ones targets too."
        notes.append(
            Caveat(
                f"Dropped {likes:,} {what} that repeat a like of the same user and item."
                + advice * ("time" in table and not keep_likes)
            )
        )
    return table.iloc[np.delete(np.arange(len(table)), dropped.index)]


def hiding_rows(rows: Rows, source: Source, notes: list[str]) -> np.ndarray | None:
    """Which rows take their item out of the user's later rankings; None if all of them do.

    No row may hide a target. Yet if only the targets came back, they would be the only items in
    a ranking that the user had met, so where such targets are common, all their kind compete.
    """
    if source.repeats == "keep":
        notes.append("Likes may repeat, so rankings hide nothing.")
        return np.zeros(len(rows), bool)
    if rows.liked.all():
        return None
    keys = rows.pair_keys()
    liked_later = np.zeros(len(rows), bool)
    liked_later[~rows.liked] = pd.Index(keys[~rows.liked]).isin(keys[rows.liked])
    if source.likes is not None or liked_later.sum() > _RARE * rows.liked.sum():
        notes.append("A like may follow another row of its item, so rankings hide only likes.")
        return rows.liked
    return ~liked_later if liked_later.any() else None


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
    if likes := int(table["liked"].sum() - table["liked"].iloc[kept].sum()):
        notes.append(Caveat(f"Dropped {likes:,} likes of users or items under {limits}."))
    notes.append(f"{len(kept):,} of {len(table):,} rows reach {limits}.")
    return table.iloc[kept]


def ordered_rows(
    table: pd.DataFrame, user_ids: pd.Index, item_ids: pd.Index, data_seed: int
) -> Rows:
    """Rows sorted by user, then time. Those with an id outside the maps are left out."""
    rows = Rows(
        positions_of(table["user"], user_ids),
        positions_of(table["item"], item_ids).astype(np.int32),
        table["liked"].to_numpy(bool) if "liked" in table else np.ones(len(table), bool),
        table["time"].to_numpy() if "time" in table else np.zeros(len(table), np.int8),
        *(
            table[name].to_numpy(kind) if name in table else None
            for name, kind in (("propensity", "f4"), ("rating", "f4"), ("period", "i1"))
        ),
    )
    rows = rows.take(np.flatnonzero((rows.users >= 0) & (rows.items >= 0)))
    # Ties follow a seeded hash of the two ids, so neither file order nor any other row matters.
    user_hashes = pd.util.hash_array(user_ids.to_numpy(object))
    salted = pd.util.hash_array(user_hashes ^ np.uint64(derive_seed(data_seed, "ties")))
    item_hashes = pd.util.hash_array(item_ids.to_numpy(object))
    ties = pd.util.hash_array(salted[rows.users] + item_hashes[rows.items])
    periods = () if rows.periods is None else (rows.periods,)
    return rows.take(np.lexsort((ties, rows.times, *periods, rows.users)))
