"""Numbers as people write them: decimal points or commas, and grouped thousands."""

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute

_MINUS = "\u2212"
_SPACERS = "' \u00a0\u202f"  # these group thousands under either decimal mark


class CellError(Exception):
    """A value that cannot be read; the reader adds the file and the column."""

    def __init__(self, row: int, value: object, problem: str) -> None:
        super().__init__(f"{value!r:.60} {problem}")
        self.row = row


def refuse(values: pd.Series, faulty: pd.Series, problem: str) -> None:
    if faulty.any():
        first = values[faulty].iloc[:1]
        raise CellError(first.index[0], first.tolist()[0], problem)


def exact_below(kind: type) -> float:
    """From here on, a float of this type no longer holds every integer."""
    return float(2 ** (np.finfo(kind).nmant + 1))


def cast(text: pd.Series, kind: pa.DataType) -> pd.Series | None:
    """None unless every value is in the plain form of that type."""
    try:
        values = compute.cast(pa.array(text), kind)
    except pa.ArrowInvalid:
        return None
    return pd.Series(values.to_numpy(zero_copy_only=False), text.index)


def looks_numeric(text: pd.Series) -> pd.Series:
    return text.str.fullmatch(rf"[+\-{_MINUS}]?[\d.,{_SPACERS}]*\d[.,]?([eE][+-]?\d+)?")


def parse_numbers(text: pd.Series, decimal: str | None, may_group: bool, setting: str) -> pd.Series:
    """Integers stay exact. `may_group` says that a point may well group thousands."""
    if (integers := cast(text, pa.int64())) is not None:
        return integers
    if decimal != "comma" and not may_group and (plain := cast(text, pa.float64())) is not None:
        return plain
    bare = text.str.normalize("NFKC").str.replace(_MINUS, "-").str.removeprefix("+")
    bare = bare.str.replace(f"[{_SPACERS}]", "_", regex=True)
    marks = {"point": (".", ","), "comma": (",", ".")}
    fits = {
        name: bare.str.fullmatch(
            rf"-?(([1-9]\d{{0,2}}([_{group}]\d{{3}})+|\d+)([{mark}]\d*)?|[{mark}]\d+)([eE][+-]?\d+)?"
        )
        for name, (mark, group) in marks.items()
        if decimal in (None, name)
    }
    readings = []
    for name, fit in fits.items():
        if fit.all():
            mark, group = marks[name]
            digits = bare.str.replace(f"[_{group}]", "", regex=True).str.replace(mark, ".")
            readings.append(pd.to_numeric(digits, errors="coerce"))
    if not readings:
        refuse(text, ~max(fits.values(), key=pd.Series.sum), "is not a number like the others.")
    refuse(text, readings[0].isna(), "is not a number.")
    refuse(
        text,
        readings[0] != readings[-1],
        f"can be read with a decimal point or comma. Set {setting}decimal=point or comma.",
    )
    return readings[0]
