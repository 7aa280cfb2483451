"""Writing a table in parts, as CSV or Parquet."""

import logging
import sys
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ccfexp.errors import SettingError
from ccfexp.files import atomic_path

if TYPE_CHECKING:
    import pandas as pd

_log = logging.getLogger(__name__)
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def inert(value: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value


def check_destination(out: str | None, *inputs: str | Path | None) -> Path | None:
    """None stands for standard output. `inputs` are files that must stay as they are."""
    if out is None:
        return None
    path = Path(out).expanduser().resolve()
    if not path.name.lower().endswith((".csv", ".csv.gz", ".parquet")):
        raise SettingError(f"out={out} must end in .csv, .csv.gz or .parquet.")
    if any(name and path == Path(name).expanduser().resolve() for name in inputs):
        raise SettingError(f"out={out} would overwrite one of this command's inputs.")
    return path


def write_parts(parts: Iterable["pd.DataFrame"], path: Path | None, spreadsheet: bool) -> int:
    """Returns the number of rows. Text is exact unless the file is for a `spreadsheet`."""
    import pyarrow as pa
    from pyarrow import csv, parquet

    as_parquet = path is not None and path.suffix.lower() == ".parquet"
    frames = parts if as_parquet else _guarded(parts, spreadsheet)
    tables = (pa.Table.from_pandas(frame, preserve_index=False) for frame in frames)
    first = next(tables)

    def write(sink: Any) -> int:
        if as_parquet:
            writer = parquet.ParquetWriter(sink, first.schema)
        else:
            sink.write(f"{','.join(first.column_names)}\n".encode())
            writer = csv.CSVWriter(
                sink, first.schema, write_options=csv.WriteOptions(include_header=False)
            )
        rows = 0
        with writer:
            for table in chain([first], tables):
                writer.write_table(table)
                rows += len(table)
        return rows

    if path is None:
        return write(sys.stdout.buffer)
    with atomic_path(path) as scratch, pa.output_stream(scratch) as sink:
        return write(sink)


def _guarded(parts: Iterable["pd.DataFrame"], spreadsheet: bool) -> Iterator["pd.DataFrame"]:
    warned = False
    for part in parts:
        for name in part.select_dtypes(exclude=["number", "bool"]):
            if part[name].str.startswith(_FORMULA_STARTS).any():
                if spreadsheet:
                    part[name] = part[name].map(inert)
                elif not warned:
                    warned = True
                    _log.warning(
                        "Ids are written exactly. For a spreadsheet, add spreadsheet=true."
                    )
        yield part
