"""Reading what is audited: every user's ranked list, and who really met each item."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from ccfexp.data.cleaning import ordered_rows
from ccfexp.data.ids import ordered_ids, positions_of
from ccfexp.data.logs import LogReader
from ccfexp.data.ragged import Ragged
from ccfexp.errors import DataError, SettingError
from ccfexp.evaluation.paradox import exposure_matrix
from ccfexp.tables.columns import Role
from ccfexp.tables.loading import TableSource

_RANK = Role("rank", ("rank", "position", "pos"), required=False)
_SCORE = Role("score", ("score", "prediction", "predicted", "est"), ("rating",), required=False)


@dataclass(frozen=True)
class Sources:
    users: TableSource | None = None
    recommendations: TableSource | None = None
    ratings: TableSource | None = None
    interactions: TableSource | None = None
    held_out: TableSource | None = None
    baseline: TableSource | None = None  # another system's recommendations

    def __post_init__(self) -> None:
        given = {name for name, source in vars(self).items() if source is not None}
        if ("recommendations" not in given and given - {"users"} != {"ratings"}) or {
            "recommendations",
            "ratings",
        } <= given:
            raise SettingError("Give either recommendations (and perhaps interactions) or ratings.")
        if not given & {"users", "held_out"}:
            raise SettingError("Give users for the paradox, held_out for accuracy, or both.")
        if "baseline" in given and "held_out" not in given:
            raise SettingError("A baseline is compared on held-out likes, so give held_out too.")


@dataclass(frozen=True)
class Lists:
    user_ids: pd.Index
    item_ids: pd.Index
    items: np.ndarray  # [users, length], best first, padded with -1
    exposure: sparse.csr_array  # [items, users]; empty when nobody knows who met what
    met: np.ndarray  # [items]: by how many users, those without a list too


def read_recommendations(
    reader: LogReader, source: TableSource, interactions: TableSource | None, depth: int, seed: int
) -> Lists:
    table, rows = reader.pairs(source, reader.role(_RANK), reader.role(_SCORE))
    if "rank" in table.positions:
        rows["time"] = table.numbers(table.positions["rank"])
    elif "score" in table.positions:
        rows["time"] = -table.numbers(table.positions["score"])
    else:
        reader.notes.append("There is no rank or score, so each list is in the file's order.")
        rows["time"] = np.arange(len(rows))
    if interactions is None:
        reader.notes.append(
            "The catalogue is the items in the lists. Add interactions=FILE to count the others "
            "too, and to get the metrics over the users who really met each item."
        )
        return _ranked(rows, rows[:0], depth, seed, reader.notes)
    return _ranked(rows, reader.pairs(interactions, main=rows)[1], depth, seed, reader.notes)


def read_ratings(reader: LogReader, source: TableSource, depth: int, seed: int) -> Lists:
    """Each user's best-rated items are their list."""
    rows = reader.interactions(source)
    if "rating" not in rows:
        raise DataError("The ratings table has no rating column; name it with columns.rating=NAME.")
    rated = rows.dropna(subset="rating")
    if rated.empty:
        raise DataError("No row of the ratings table has a rating.")
    reader.notes.append("Each user's list is their best-rated items; ties are in a seeded order.")
    return _ranked(
        rated.assign(time=-rated["rating"].astype(float)), rows, depth, seed, reader.notes
    )


def _ranked(
    rows: pd.DataFrame, met: pd.DataFrame, depth: int, seed: int, notes: list[str]
) -> Lists:
    """`rows` are ordered as a log is: `time` holds what sorts the best item first."""
    if repeats := int(rows.duplicated(["user", "item"]).sum()):
        rows = rows.sort_values("time").drop_duplicates(["user", "item"])
        notes.append(
            f"Dropped {repeats:,} rows that repeat a user and item; the best of each stays."
        )
    user_ids, item_ids = ordered_ids(rows["user"]), ordered_ids(rows["item"], met["item"])
    ordered = ordered_rows(rows[["user", "item", "time"]], user_ids, item_ids, seed)
    places = np.arange(len(ordered)) - np.searchsorted(ordered.users, ordered.users)
    top = ordered.take(places < depth)
    lists = Ragged.from_pairs(top.users, top.items, len(user_ids))

    met = met.drop_duplicates(["user", "item"])
    users, items = positions_of(met["user"], user_ids), positions_of(met["item"], item_ids)
    if unlisted := int((users < 0).sum()):
        notes.append(f"Left out {unlisted:,} interactions of users who have no list.")
    exposure = exposure_matrix(users[users >= 0], items[users >= 0], len(user_ids), len(item_ids))
    return Lists(
        user_ids, item_ids, lists.padded(), exposure, np.bincount(items, minlength=len(item_ids))
    )
