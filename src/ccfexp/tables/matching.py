"""Refusing two tables that were meant to share their ids, and do not."""

import numpy as np
import pandas as pd

from ccfexp.errors import DataError

_SMALL_SHARE = 0.05
_FEW_ITEMS = 5  # so few may well all be new
_FLOAT_TAIL = r"[.,]0+$"


def require_matching_ids(
    kind: str, first: pd.Series | pd.Index, second: pd.Series | pd.Index, names: tuple[str, str]
) -> None:
    """`kind` is "user" or "item". Either table may hold ids that the other lacks."""
    a, b = (pd.Index(np.asarray(ids.unique(), object), dtype=str) for ids in (first, second))
    only_a, only_b = a.difference(b), b.difference(a)
    twins = _respelled(a, b, only_a, only_b)
    shared = len(a) - len(only_a)
    if len(twins) >= max(2, _SMALL_SHARE * min(len(only_a), len(only_b))):
        cause, only_a, only_b = f"{len(twins):,} are spelled differently", twins["a"], twins["b"]
    elif shared < _SMALL_SHARE * min(len(a), len(b)) and (kind == "user" or len(b) >= _FEW_ITEMS):
        cause = f"they share {shared:,}"
    else:
        return
    raise DataError(
        f"The {kind} ids of {names[0]} and {names[1]} do not match: {cause}. The first has "
        f"{list(only_a[:3])}, and the second has {list(only_b[:3])}. Ids are compared as text, so "
        "save them the same way in both."
    )


def _respelled(a: pd.Index, b: pd.Index, only_a: pd.Index, only_b: pd.Index) -> pd.DataFrame:
    """Pairs of ids, one from each table, that differ only as exports make them differ."""

    def keyed(ids: pd.Index, lacking: pd.Index, side: str) -> pd.DataFrame:
        keys = ids.str.lower().str.replace(_FLOAT_TAIL, "", regex=True).str.lstrip("0")
        # A table that has both `007` and `7` means them to differ.
        telling = ~keys.duplicated(keep=False) & (lacking.get_indexer(ids) >= 0)
        return pd.DataFrame({side: ids[telling], "key": keys[telling]})

    def floats(lacking: pd.Index, others: pd.Index, side: str, other: str) -> pd.DataFrame:
        lacking = lacking[lacking.str.contains(_FLOAT_TAIL)]
        whole = lacking.str.replace(_FLOAT_TAIL, "", regex=True)
        return pd.DataFrame({side: lacking, other: whole})[others.get_indexer(whole) >= 0]

    found = [floats(only_a, b, "a", "b"), floats(only_b, a, "b", "a")]
    if len(only_a) and len(only_b):
        found.append(keyed(a, only_a, "a").merge(keyed(b, only_b, "b"))[["a", "b"]])
    return pd.concat(found, ignore_index=True).drop_duplicates()
