"""Settings that name a file, and say what it cannot say about itself."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ccfexp.constraints import Listed
from ccfexp.errors import DataError

# A column's name, None to recognise it, or False to do without it.
ColumnName = str | Literal[False] | None


@dataclass(frozen=True, kw_only=True)
class Spelling:
    encoding: str = "utf-8"
    decimal: Literal["point", "comma"] | None = None
    day_first: bool | None = None
    header: Listed[str] | None = None  # the column names of a file that has none


@dataclass(frozen=True, kw_only=True)
class Columns:
    user: str | None = None
    item: str | None = None
    rating: ColumnName = None
    time: ColumnName = None
    event: ColumnName = None
    propensity: ColumnName = None


def existing_file(name: str | Path) -> Path:
    """Or a folder, which is read as Parquet."""
    path = Path(name).expanduser()
    if not (path.is_file() or path.is_dir()):
        raise DataError(f"There is no file {name}.")
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".zip"):
        raise DataError(f"{name} is not a table that can be read; save it as CSV or Parquet.")
    return path
