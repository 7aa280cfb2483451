"""What every format is read into, and how large it may be."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ccfexp.errors import DataError
from ccfexp.limits import require_memory

MAX_ROWS = 200_000_000
MAX_COLUMNS = 10_000
_WORKING_COPIES = 4


@dataclass(frozen=True)
class Cells:
    """A column is fetched when it is asked for, so one that nobody uses cannot fail."""

    header: Sequence[str]
    numbers: np.ndarray  # each row's, counted from 1
    column: Callable[[int], pa.Array | pa.ChunkedArray]
    separator: str = ""  # of a text file, whose columns are undecoded UTF-8


def check_size(source: str, rows: int, columns: int, size: float) -> None:
    if rows > MAX_ROWS or columns > MAX_COLUMNS:
        raise DataError(
            f"{source} is over the limit of {MAX_ROWS:,} rows or {MAX_COLUMNS:,} columns."
        )
    require_memory(size * _WORKING_COPIES, f"Reading {source}", "Use a part of it.", DataError)
