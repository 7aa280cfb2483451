"""Typed columns of a user's table. Every fault names its file, row and column."""

import codecs
import csv
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute, parquet

from ccfexp.data.tables.columns import Role, clean_name, find_columns
from ccfexp.data.tables.delimited import check_size, find_layout, read_cells
from ccfexp.data.tables.numbers import CellError, looks_numeric, parse_numbers, refuse
from ccfexp.data.tables.settings import Spelling
from ccfexp.data.tables.times import check_epoch_units, parse_dates
from ccfexp.errors import DataError, SettingError

TableSource: TypeAlias = str | Path | pd.DataFrame
_NO_NUMBER = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?")
_YES, _NO = ("1", "true", "yes", "y", "t"), ("0", "false", "no", "n", "f")
_ROUNDED = r"\d[.,]\d{1,5}E\+(?:0[89]|[1-9]\d)"  # what a spreadsheet leaves of a long number
_TEXT = pd.StringDtype("pyarrow")


class Table:
    """`cells` has a column for each position in `header`, and is indexed by row number."""

    def __init__(
        self,
        source: TableSource,
        roles: Sequence[Role],
        spelling: Spelling,
        section: str,
        notes: list[str],
    ) -> None:
        """`section` is the prefix, such as "dataset.", of the settings that messages name."""
        self.name = "The DataFrame" if isinstance(source, pd.DataFrame) else str(source)
        self._spelling = spelling
        self._section = section
        self._notes = notes
        self._semicolons = False
        arrow, numbers = self._load(source, roles)
        self.positions = find_columns(self.header, roles, self.name)
        columns = {position: _series(column) for position, column in enumerate(arrow.columns)}
        self.cells = pd.DataFrame(columns, copy=False).set_axis(numbers)
        filled = np.logical_or.reduce([~self._blank(position) for position in columns])
        self.cells = self.cells if filled.all() else self.cells[filled]
        repeats = [self.text(i) == self.header[i] for i in self._text_roles()]
        if len(repeats) > 1:
            self.drop(np.logical_and.reduce(repeats), "that repeat the header")
        if self.cells.empty:
            raise DataError(f"{self.name} has a header but no rows.")

    def other_columns(self) -> list[int]:
        """Those with no role that have a name."""
        taken = set(self.positions.values())
        return [i for i, name in enumerate(self.header) if name and i not in taken]

    def position_of(self, name: str, setting: str) -> int:
        return find_columns(self.header, [Role("", ()).named(name, setting)], self.name)[""]

    def describe(self) -> None:
        roles = ", ".join(f"{role} from '{self.header[i]}'" for role, i in self.positions.items())
        self._notes.append(f"Read {len(self.cells):,} rows of {self.name}: {roles}.")

    def drop(self, rows: np.ndarray, reason: str) -> None:
        if rows.any():
            first = self.cells.index[rows][0]
            self._notes.append(
                f"Dropped {rows.sum():,} rows of {self.name} {reason} (first: row {first})."
            )
            self.cells = self.cells[~rows]

    def drop_without(self, *roles: str) -> None:
        for role in roles:
            self.drop(self._blank(self.positions[role]), f"that have no {role}")
        if self.cells.empty:
            raise DataError(f"{self.name} has no row with a {' and an '.join(roles)}.")

    def text(self, position: int) -> pd.Series:
        """Empty where there is no value."""
        column = self.cells[position]
        if column.dtype == _TEXT:
            return column
        return _series(compute.cast(pa.array(column), pa.large_string())).set_axis(column.index)

    def ids(self, position: int) -> pd.Series:
        codes, labels = self.text(position).factorize()
        ids = pd.Series(pd.Categorical.from_codes(codes, labels), self.cells.index)
        with self.blaming(position):
            for pattern, problem in (
                (_ROUNDED, "is an id that a spreadsheet has rounded; export the column as text."),
                (r"(?s).*[\r\n].*", "spans several lines; is a quote left open?"),
            ):
                refuse(ids, np.asarray(labels.str.fullmatch(pattern), bool)[codes], problem)
        return ids

    def is_numeric(self, position: int) -> bool:
        """Whether most values are numbers, so that a typo among them is reported as one."""
        column = self.cells[position]
        if column.dtype != _TEXT:
            return bool(pd.api.types.is_numeric_dtype(column))
        values = column[~column.str.lower().isin(_NO_NUMBER)]
        return bool(len(values) and looks_numeric(values).mean() > 0.5)

    def numbers(self, position: int, missing_ok: bool = False) -> pd.Series:
        """NaN where there is no value, if that is allowed."""
        column = self.cells[position]
        with self.blaming(position):
            if pd.api.types.is_numeric_dtype(column):
                missing, values = column.isna(), column
            else:
                column = self.text(position)
                missing = column.str.lower().isin(_NO_NUMBER)
                spelling = (self._spelling.decimal, self._semicolons, self._section)
                values = parse_numbers(column[~missing], *spelling).reindex(column.index)
            refuse(column, missing & (not missing_ok), "is no value, and every row needs one.")
            refuse(column, np.isinf(values), "is not a finite number.")
        return values

    def flags(self, position: int) -> np.ndarray:
        text = self.text(position)
        values = text.str.lower().str.replace(r"[.,]0+$", "", regex=True)
        with self.blaming(position):
            refuse(text, ~values.isin(_YES + _NO), "is not binary; use 0 and 1, or yes and no.")
        return np.array(values.isin(_YES), bool)

    def times(self, position: int) -> pd.Series:
        column = self.cells[position]
        with self.blaming(position):
            refuse(column, self._blank(position), "is no time, and every row needs one.")
            if pd.api.types.is_datetime64_any_dtype(column):
                return column.astype(np.int64)
            if not pd.api.types.is_numeric_dtype(column):
                column = self.text(position)
                sample = column.iloc[:: max(1, len(column) // 1000)]
                if (looks_numeric(sample) & ~sample.str.match(r"\d+\.\d{1,2}\.")).mean() <= 0.5:
                    return parse_dates(column, self._spelling.day_first, self._section)
                rounded = column.str.fullmatch(_ROUNDED)
                refuse(column, rounded, "is a time that a spreadsheet has rounded.")
            check_epoch_units(numbers := self.numbers(position))
        return numbers

    def labels(self, position: int) -> pd.Series:
        """Categories by `label_key`, each under its commonest spelling; NaN if empty."""
        text = self.text(position)
        spellings: dict[str, str] = {}
        counts = (
            text[text != ""].value_counts().sort_index().sort_values(ascending=False, kind="stable")
        )
        canonical = {label: spellings.setdefault(label_key(label), label) for label in counts.index}
        categories = [spellings[key] for key in sorted(spellings)]
        return text.map(canonical).astype(pd.CategoricalDtype(categories))

    @contextmanager
    def blaming(self, position: int) -> Iterator[None]:
        try:
            yield
        except CellError as error:
            place = f"{self.name}, row {error.row}, column '{self.header[position]}'"
            raise DataError(f"{place}: {error}") from None

    def _blank(self, position: int) -> np.ndarray:
        column = self.cells[position]
        return (column == "" if column.dtype == _TEXT else column.isna()).to_numpy(bool)

    def _text_roles(self) -> list[int]:
        return [i for i in self.positions.values() if self.cells[i].dtype == _TEXT]

    def _load(self, source: TableSource, roles: Sequence[Role]) -> tuple[pa.Table, np.ndarray]:
        encoding = self._spelling.encoding
        try:
            codecs.lookup(encoding)
        except LookupError:
            raise SettingError(f"{self._section}encoding={encoding} is unknown.") from None
        try:
            if isinstance(source, pd.DataFrame):
                arrow = frame_to_arrow(source)
            elif (path := existing_file(source)).suffix.lower() in (".parquet", ".pq"):
                stored = parquet.ParquetFile(path)
                shape = (stored.metadata.num_rows, stored.metadata.num_columns)
                check_size(self.name, *shape, 8 * shape[0] * shape[1])
                arrow = stored.read()
            else:
                layout = find_layout(path, roles, encoding)
                self.header, self._semicolons = layout.header, layout.separator == ";"
                return read_cells(path, layout, encoding)
        except UnicodeError as error:
            raise DataError(
                f"{self.name} is not {encoding} text. Save it as CSV UTF-8, or set "
                f"{self._section}encoding, such as cp1252 or utf-16."
            ) from error
        except (pa.ArrowException, OSError, csv.Error) as error:
            raise DataError(f"Cannot read {self.name}: {str(error).splitlines()[0]}") from error
        self.header = [clean_name(name) for name in arrow.column_names]
        return arrow, np.arange(1, len(arrow) + 1)


def label_key(label: str) -> str:
    """Equal for spellings that differ in letter case, letter width, or how accents are encoded."""
    return unicodedata.normalize("NFKC", label).casefold()


def existing_file(name: str | Path) -> Path:
    path = Path(name).expanduser()
    if not path.is_file():
        raise DataError(f"There is no file {name}.")
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".zip"):
        raise DataError(f"{name} is not a table that can be read; save it as CSV or Parquet.")
    return path


def frame_to_arrow(frame: pd.DataFrame) -> pa.Table:
    """A named index becomes a column, and a column of mixed Python objects becomes text."""
    frame = frame.reset_index(drop=not any(frame.index.names) or frame.index.name in frame)
    columns = [
        pa.array(column.astype("string") if column.dtype == object else column)
        for _, column in frame.items()
    ]
    return pa.table(columns, names=[str(name) for name in frame.columns])


def _series(column: pa.Array | pa.ChunkedArray) -> pd.Series:
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    if pa.types.is_integer(kind) and not column.null_count:
        return column.cast(kind).to_pandas()
    if pa.types.is_floating(kind) or pa.types.is_timestamp(kind):
        return column.cast(kind).to_pandas()
    if pa.types.is_nested(kind) or pa.types.is_binary(kind):
        return column.to_pandas().map(str, na_action="ignore").fillna("").astype(_TEXT)
    text = compute.utf8_trim_whitespace(column.cast(kind).cast(pa.large_string())).fill_null("")
    return pd.Series(pd.array(text, _TEXT))
