"""Reading a delimited text file as text cells, each row under its number in the file."""

import csv
import io
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import compute
from pyarrow import csv as arrow_csv

from ccfexp.data.tables.columns import Role, clean_name, find_columns
from ccfexp.errors import DataError
from ccfexp.limits import require_memory

MAX_ROWS = 200_000_000
MAX_COLUMNS = 10_000
_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 50  # lines
_LONGEST_LINE = 100_000  # characters, for the header and what stands above it
_WORKING_COPIES = 4


@dataclass(frozen=True)
class Layout:
    separator: str
    header: list[str]
    header_row: int  # counted from 1


def check_size(source: str, rows: int, columns: int, size: float) -> None:
    if rows > MAX_ROWS or columns > MAX_COLUMNS:
        raise DataError(
            f"{source} is over the limit of {MAX_ROWS:,} rows or {MAX_COLUMNS:,} columns."
        )
    require_memory(size * _WORKING_COPIES, f"Reading {source}", "Use a part of it.", DataError)


def find_layout(path: Path, roles: Sequence[Role], encoding: str) -> Layout:
    """The header is the first line that, under some separator, names the required columns."""
    with io.TextIOWrapper(pa.input_stream(path), encoding) as file:
        lines = list(islice(iter(lambda: file.readline(_LONGEST_LINE), ""), _HEADER_WITHIN))
    layouts = [
        Layout(separator, [clean_name(cell) for cell in cells], number)
        for number, line in enumerate(lines, 1)
        for separator in _SEPARATORS
        for cells in csv.reader([line.lstrip("\ufeff")], delimiter=separator, skipinitialspace=True)
    ]
    if not any(any(layout.header) for layout in layouts):
        raise DataError(f"{path} is empty.")

    def fitness(layout: Layout) -> tuple[int, int]:
        named = sum(map(bool, layout.header))
        found = [bool(role.matches(layout.header)) for role in roles if role.required]
        return sum(found) * (named > 1), named

    complete = sum(role.required for role in roles)
    best = next((layout for layout in layouts if fitness(layout)[0] == complete), None)
    best = best or max(layouts, key=fitness)
    find_columns(best.header, roles, str(path))
    return best


def read_cells(path: Path, layout: Layout, encoding: str) -> tuple[pa.Table, np.ndarray]:
    """The rows below the header, and the number of each."""
    check_size(str(path), 0, len(layout.header), path.stat().st_size)
    names = [str(position) for position in range(len(layout.header))]
    blank: list[int] = []
    ragged: list[Any] = []

    def on_ragged_row(row: Any) -> str:
        if row.text.strip(f' \t"{layout.separator}'):
            ragged.append(row)
            return "error"
        blank.append(row.number)
        return "skip"

    batches, rows, size = [], 0, 0
    try:
        for batch in arrow_csv.open_csv(
            path,
            arrow_csv.ReadOptions(
                column_names=names,
                skip_rows=layout.header_row,
                encoding=encoding,
                use_threads=False,
            ),
            arrow_csv.ParseOptions(
                delimiter=layout.separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=on_ragged_row,
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        ):
            batches.append(batch)
            rows, size = rows + len(batch), size + batch.nbytes
            check_size(str(path), rows, len(names), size)
    except pa.ArrowInvalid as error:
        if ragged:
            raise DataError(
                f"{path}, row {ragged[0].number}: {ragged[0].actual_columns} fields where the "
                f"header has {len(names)}: {ragged[0].text[:80]!r}"
            ) from error
        if "UTF8" in str(error):
            raise UnicodeError from error
        if "Empty CSV" not in str(error) and "Could not skip" not in str(error):
            raise
    if not batches:
        raise DataError(f"{path} has a header but no rows.")
    cells = pa.Table.from_batches(batches)
    numbers = np.arange(rows + len(blank)) + layout.header_row + 1
    numbers = np.delete(numbers, np.array(blank, int) - numbers[0])
    _refuse_swallowed_rows(path, cells, numbers, layout.separator)
    return cells, numbers


def _refuse_swallowed_rows(
    path: Path, cells: pa.Table, numbers: np.ndarray, separator: str
) -> None:
    """A quote that is never closed turns the rows after it into one cell, and raises no error."""
    whole_row = f"[\r\n]([^\r\n{separator}]*[{separator}]){{{min(cells.num_columns - 1, 999)}}}"
    for column in cells.columns:
        if compute.any(compute.match_substring(column, "\n")).as_py():
            first = compute.index(compute.match_substring_regex(column, whole_row), True).as_py()
            if first >= 0:
                raise DataError(
                    f"{path}, row {numbers[first]}: a quote opens here and takes in the rows below."
                )
