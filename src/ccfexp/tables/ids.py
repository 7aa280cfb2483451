"""Ids as text, refused where saving them as numbers has lost digits."""

import numpy as np
import pandas as pd

from ccfexp.tables.numbers import exact_below, refuse

ROUNDED = r"\d[.,]\d{1,5}E\+(?:0[89]|[1-9]\d)"  # what a spreadsheet leaves of a long number
# Without a decimal mark or a plus sign, as in 1e345678, an id may be hexadecimal.
_LONG_FLOAT = r"-?(?:\d(?:[.,]\d+[eE]\+?|[eE]\+)(?:0?[7-9]|[1-9]\d)|(?:9\d{15}|[1-9]\d{16,})[.,]0+)"
_LOST_DIGITS = (
    "is a long id that was rounded when it became a float; export the column from its source as "
    "text or integers."
)


def parse_ids(column: pd.Series) -> pd.Series:
    """`column` holds text or floats."""
    codes, labels = column.factorize()
    if column.dtype.kind == "f":
        refuse(column, column.abs() >= exact_below(column.dtype.type), _LOST_DIGITS)
        labels = pd.Index([f"{x:.0f}" if x.is_integer() else str(x) for x in labels.tolist()])
    ids = pd.Series(pd.Categorical.from_codes(codes, labels), column.index)
    for pattern, problem in (
        (_LONG_FLOAT, _LOST_DIGITS),
        (r"(?s).*[\r\n].*", "spans several lines; is a quote left open?"),
    ):
        refuse(ids, np.asarray(labels.str.fullmatch(pattern), bool)[codes], problem)
    return ids
