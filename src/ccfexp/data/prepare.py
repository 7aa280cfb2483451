"""From a source's tables to a prepared data set."""

import numpy as np
import pandas as pd

from ccfexp.caveats import Caveat
from ccfexp.data.cleaning import drop_rare, drop_repeats, ordered_rows
from ccfexp.data.dataset import Dataset, Holdout, Log, Rows, Sizes, Truth
from ccfexp.data.groups import group_users
from ccfexp.data.holdouts import Holdouts, without_rows_of
from ccfexp.data.ids import ordered_ids
from ccfexp.data.likes import is_binary, with_likes
from ccfexp.data.source import Source, Tables
from ccfexp.data.splits import TEST, TRAIN, VALID
from ccfexp.errors import DataError


def prepare(tables: Tables, source: Source, data_seed: int) -> Dataset:
    notes, shown = list(tables.notes), tables.randomized
    _refuse_idle_settings(tables, source)
    table, rule = with_likes(tables.interactions, source)
    if tables.given:
        table = _with_given(table, tables.given, source)
    table = drop_rare(drop_repeats(table, source.repeats == "keep", "rows", notes), source, notes)
    user_ids = ordered_ids(table["user"])
    item_ids = ordered_ids(table["item"], *([] if shown is None else [shown["item"]]))
    sizes = Sizes(len(user_ids), len(item_ids))
    rows = ordered_rows(table, user_ids, item_ids, data_seed)
    notes.append(
        f"{len(rows):,} rows of {sizes.n_users:,} users and {sizes.n_items:,} items; "
        f"{rows.liked.sum():,} are likes ({rule})."
    )
    notes += _order_caveats(rows, "time" in table)

    if shown is not None:
        shown = drop_repeats(_second_table(shown, table, source), False, "randomized rows", notes)

    def split(
        rows: Rows, seed: int, notes: list[str], tuning: Holdout | None = None
    ) -> tuple[Log, np.ndarray, Holdout, Holdout]:
        holdouts = Holdouts(rows, sizes, source, seed, notes, tuning)
        if shown is None:
            parts = holdouts.logged("time" in table)
        else:
            random_rows = ordered_rows(shown, user_ids, item_ids, seed)
            if unknown := len(shown) - len(random_rows):
                text = f"Dropped {unknown:,} randomized rows of users who are not in the log."
                notes.append(Caveat(text))
            parts = holdouts.randomized(random_rows, "time" in table)
        return holdouts.log, *parts

    tuning = None
    # A simulator makes new users for each seed, so none of theirs has tuned anything.
    if (seed := source.tuning_seed) is not None and tables.truth is None:
        _, _, tuning, _ = split(ordered_rows(table, user_ids, item_ids, seed), seed, [])
    log, train_end, valid, test = split(rows, data_seed, notes, tuning)
    if tuning:
        test = without_rows_of(tuning, test, source.randomized_protocol == "autodebias", notes)

    cuts = source.cuts if tables.cuts is None else tables.cuts
    groups = group_users(tables.users, user_ids, source.attributes, cuts, notes)
    return Dataset(
        user_ids=user_ids,
        item_ids=item_ids,
        log=log,
        train_end=train_end,
        valid=valid,
        test=test,
        groups={name: labels.codes for name, labels in groups.items()},
        truth=tables.truth
        and Truth(
            tables.truth.user_vectors[user_ids.astype(int)],
            tables.truth.item_vectors[item_ids.astype(int)],
        ),
        notes=notes,
        group_labels={name: list(map(str, labels.categories)) for name, labels in groups.items()},
    )


def _second_table(rows: pd.DataFrame, main: pd.DataFrame, source: Source) -> pd.DataFrame:
    """With its likes. A yes or a no beside a log of stars is no rating on the log's scale."""
    rows, _ = with_likes(rows, source, randomized=True)
    if "rating" in rows and not (
        "rating" in main and is_binary(main["rating"]) == is_binary(rows["rating"])
    ):
        return rows.drop(columns="rating")
    return rows


def _with_given(
    table: pd.DataFrame, given: tuple[pd.DataFrame, pd.DataFrame], source: Source
) -> pd.DataFrame:
    """One table, in which a user's validation rows follow the log, and the test rows those."""
    parts = [table.assign(period=TRAIN)]
    for period, rows in zip((VALID, TEST), given, strict=True):
        last = {"time": table["time"].max()} if "time" in table else {}
        parts.append(_second_table(rows, table, source).assign(period=period, **last))
    return pd.concat(parts, ignore_index=True)


def _refuse_idle_settings(tables: Tables, source: Source) -> None:
    both: list[pd.DataFrame] = [
        t for t in (tables.interactions, tables.randomized) if t is not None
    ]
    if source.like_threshold is not None and not any("rating" in table for table in both):
        raise DataError("dataset.like_threshold needs ratings. Set dataset.columns.rating=NAME.")
    if source.repeats == "keep" and "time" not in tables.interactions:
        raise DataError("dataset.repeats=keep needs times, to tell a later like from a copied row.")


def _order_caveats(rows: Rows, has_times: bool) -> list[Caveat]:
    if not has_times:
        return [Caveat("There are no times, so each user's rows are in a seeded random order.")]
    counts = np.bincount(rows.users)
    last = np.cumsum(counts) - 1
    timeless = (rows.times[last] == rows.times[last - counts + 1])[counts > 1]
    if not timeless.any() or timeless.mean() < 0.1:
        return []
    return [
        Caveat(
            f"For {timeless.mean():.0%} of the users all times are equal, so their rows are in a "
            "seeded random order."
        )
    ]
