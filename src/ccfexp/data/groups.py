"""User attributes turned into the groups that the paradox metrics compare."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from ccfexp.errors import DataError

MAX_GROUPS = 20
Cuts = Mapping[str, Sequence[float] | float]


def group_users(
    users: pd.DataFrame | None,
    user_ids: pd.Index,
    attributes: Sequence[str] | None,
    cuts: Cuts,
    notes: list[str],
) -> dict[str, pd.Categorical]:
    """Each attribute's group for every user; `attributes=None` takes all that form groups."""
    if users is None:
        if attributes or cuts:
            raise DataError(f"The attributes {list(attributes or cuts)} need a users table.")
        notes.append("No user attributes, so no paradox metrics.")
        return {}
    for name in attributes or ():
        if name not in users:
            raise DataError(f"The users table has no column '{name}'; it has {list(users)}.")
    for name in cuts:
        if name not in users or not pd.api.types.is_numeric_dtype(users[name]):
            raise DataError(f"cuts.{name} needs a numeric attribute; there are {list(users)}.")
    users = users.reindex(user_ids)
    groups = {}
    for name in users if attributes is None else attributes:
        column = _cut(users[name], cuts[name]) if name in cuts else users[name].astype("category")
        labels = column.array.remove_unused_categories()
        if 2 <= len(labels.categories) <= MAX_GROUPS:
            groups[name] = labels
            sizes = ", ".join(f"{label} {size:,}" for label, size in labels.value_counts().items())
            notes.append(f"Groups by {name}: {sizes}.")
            if unknown := int(labels.isna().sum()):
                notes.append(f"{unknown:,} users have no {name} and are left out of its metrics.")
            continue
        problem = (
            f"'{name}' has {len(labels.categories):,} distinct values among the log's users, "
            f"and the paradox metrics need 2 to {MAX_GROUPS}"
        )
        if attributes is not None:
            raise DataError(f"{problem}. A numeric attribute needs cut points in cuts.{name}.")
        notes.append(f"Not an attribute: {problem}.")
    return groups


def _cut(values: pd.Series, points: Sequence[float] | float) -> pd.Series:
    edges = np.unique(points).tolist()
    labels = [
        f"under {edges[0]:g}",
        *(f"{low:g} to under {high:g}" for low, high in pairwise(edges)),
        f"{edges[-1]:g} and over",
    ]
    return pd.cut(values, [-np.inf, *edges, np.inf], right=False, labels=labels)
