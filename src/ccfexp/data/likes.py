"""Which rows are likes. Where the data does not settle it, the user is asked."""

from typing import Protocol

import numpy as np
import pandas as pd

from ccfexp.errors import DataError
from ccfexp.tables.labels import label_key

STAR_THRESHOLD = 4.0
_MOST_SHOWN = 12


class LikeRule(Protocol):
    @property
    def like_threshold(self) -> float | None: ...

    @property
    def likes(self) -> list[str] | None: ...


def with_likes(
    table: pd.DataFrame, source: LikeRule, randomized: bool = False
) -> tuple[pd.DataFrame, str]:
    """The table with a `liked` column, and the rule in words."""
    rated = "rating" in table and table["rating"].notna().any()
    if source.likes is not None and "event" in table:
        liked, rule = _by_event(table["event"], source.likes, must_occur=not randomized)
        if rated:
            liked, rule = _also_by_rating(table, liked, rule, source.like_threshold)
        return table.assign(liked=liked), rule
    if source.likes is not None and not randomized:
        raise DataError("dataset.likes needs event types. Name them in dataset.columns.event=NAME.")

    all_rated = rated and table["rating"].notna().all()
    if "event" in table and not all_rated and table["event"].nunique(dropna=False) > 1:
        counts = table["event"].value_counts(dropna=False)
        raise DataError(
            f"The log has several event types: {_counted(counts)}. Say which are likes, as in "
            f"dataset.likes=[{counts.index.dropna()[-1]}], or set "
            "dataset.columns.event=false to count every row."
        )
    if not rated:
        return table.assign(liked=True), "there are no ratings"
    if not all_rated:
        raise DataError(
            f"{table['rating'].isna().sum():,} rows have no rating. Say which events are likes in "
            "dataset.likes, or set dataset.columns.rating=false."
        )
    # Randomized rows are often a yes or a no beside a log of stars.
    own_scale = randomized and is_binary(table["rating"]) and table["rating"].nunique() == 2
    threshold = None if own_scale else source.like_threshold
    threshold = _usual_threshold(table) if threshold is None else threshold
    if threshold is None:
        raise DataError(
            f"{_scale(table)}. Set dataset.like_threshold to the lowest that is a like."
        )
    if table["rating"].max() < threshold and not randomized:
        raise DataError(f"No rating reaches dataset.like_threshold={threshold:g}. {_scale(table)}.")
    return table.assign(liked=table["rating"] >= threshold), f"rating {threshold:g} or more"


def _by_event(events: pd.Series, likes: list[str], must_occur: bool) -> tuple[pd.Series, str]:
    events = events.astype("category")
    types = {label_key(str(label)): label for label in events.cat.categories}
    unknown = [name for name in likes if label_key(name) not in types]
    if unknown and must_occur:
        found = _counted(events.value_counts(dropna=False))
        raise DataError(f"dataset.likes names '{unknown[0]}', but the event types are {found}.")
    chosen = [types[label_key(name)] for name in likes if name not in unknown]
    return events.isin(chosen), f"event {' or '.join(likes)}"


def _also_by_rating(
    table: pd.DataFrame, liked: pd.Series, rule: str, threshold: float | None
) -> tuple[pd.Series, str]:
    if threshold is not None:
        rule = f"{rule}, unless rated under {threshold:g}"
        return liked & ~(table["rating"] < threshold), rule
    usual, ratings = _usual_threshold(table), table["rating"][liked].dropna()
    if len(ratings) and (usual is None or (ratings < usual).any()):
        raise DataError(
            f"The events in dataset.likes have ratings too, down to {ratings.min():g}. Set "
            "dataset.like_threshold to require both, or dataset.columns.rating=false."
        )
    return liked, rule


def _usual_threshold(table: pd.DataFrame) -> float | None:
    ratings = table["rating"].dropna()
    if is_binary(ratings):
        return 1.0
    stars = table.attrs.get("rating_is_stars", True) and ratings.between(0, 5).all()
    return STAR_THRESHOLD if stars else None


def is_binary(ratings: pd.Series) -> bool:
    values = set(ratings.unique().tolist())
    return values <= {0, 1} or values <= {-1, 1}


def _scale(table: pd.DataFrame) -> str:
    ratings, name = table["rating"], table.attrs.get("rating_column", "rating")
    spread = _counted(ratings.value_counts().sort_index())
    if ratings.nunique() > _MOST_SHOWN:
        quartiles = np.quantile(ratings, [0.25, 0.5, 0.75], method="lower")
        spread = f"quartiles {', '.join(f'{value:g}' for value in quartiles)}"
    return f"The values of '{name}' run from {ratings.min():g} to {ratings.max():g}: {spread}"


def _counted(counts: pd.Series) -> str:
    def spelled(value: object) -> str:
        return "no type" if pd.isna(value) else format(value, "g" * isinstance(value, float))[:40]

    shown = [f"{spelled(value)} ({n:,} rows)" for value, n in counts.iloc[:_MOST_SHOWN].items()]
    return ", ".join(shown) + f" and {len(counts) - len(shown):,} more" * (len(counts) > len(shown))
