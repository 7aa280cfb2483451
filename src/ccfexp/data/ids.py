"""The mapping between users' own ids, which stay text, and row numbers."""

import numpy as np
import pandas as pd


def ordered_ids(*columns: pd.Series | pd.Index) -> pd.Index:
    """The distinct ids in source order: numeric when all are integers, else as text.

    The paradox metric depends on this order, so it never depends on the order of a file.
    """
    ids = pd.Index(np.concatenate([np.asarray(column.unique(), object) for column in columns]))
    ids = ids.unique().astype(str).sort_values()
    if len(ids) and ids.str.fullmatch(r"-?[0-9]{1,1000}").all():
        return pd.Index(sorted(ids.tolist(), key=int), dtype=ids.dtype)
    return ids


def positions_of(column: pd.Series, ids: pd.Index) -> np.ndarray:
    """Each value's position in `ids`, or -1."""
    categorical = column.astype("category").cat
    return ids.get_indexer(categorical.categories)[categorical.codes.to_numpy()]
