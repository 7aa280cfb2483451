"""Settings for what a file cannot say about itself."""

from dataclasses import dataclass
from typing import Literal

from ccfexp.constraints import Listed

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
