"""Typed columns of a user's table. Every fault names its file, row and column."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

import numpy as np
import pandas as pd
import pyarrow as pa

from ccfexp.caveats import Caveat
from ccfexp.errors import DataError
from ccfexp.tables.columns import Role, find_columns, refuse_several
from ccfexp.tables.ids import ROUNDED, parse_ids
from ccfexp.tables.labels import label_key
from ccfexp.tables.loading import HeaderUse, Loader, TableSource
from ccfexp.tables.numbers import CellError, looks_numeric, parse_numbers, refuse
from ccfexp.tables.settings import Spelling
from ccfexp.tables.times import check_epoch_units, parse_dates
from ccfexp.tables.typed import TEXT, to_series

NO_NUMBER = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?")
YES, NO = ("1", "true", "yes", "y", "t"), ("0", "false", "no", "n", "f")


class InputTable:
    """A column goes by its position in `header`, and is indexed by `rows`, the rows' numbers."""

    def __init__(
        self,
        source: TableSource,
        roles: Sequence[Role],
        spelling: Spelling,
        section: str,
        notes: list[str],
        header_use: HeaderUse = "always",
    ) -> None:
        """`section` is the prefix, such as "dataset.", of the settings that messages name."""
        self.name = "The DataFrame" if isinstance(source, pd.DataFrame) else str(source)
        self._spelling, self._section, self._notes = spelling, section, notes
        self._loader = Loader(self.name, roles, spelling, section, header_use)
        self._cells = self._loader.load(source)
        self._columns: dict[int, pd.Series] = {}
        self.header, self.rows = self._cells.header, pd.Index(self._cells.numbers)
        self.positions = find_columns(self.header, roles, self.name)
        if len(self.rows):
            self._drop_filler()
        if self.rows.empty:
            raise DataError(f"{self.name} has a header but no rows.")

    def assign(self, role: str, found: Sequence[int], setting: str) -> None:
        refuse_several(self.header, found, role, setting, self.name)
        if found:
            self.positions[role] = found[0]

    def other_columns(self) -> list[int]:
        """Those with no role that have a name."""
        taken = set(self.positions.values())
        return [i for i, name in enumerate(self.header) if name and i not in taken]

    def position_of(self, name: str, setting: str) -> int:
        return find_columns(self.header, [Role("", ()).named(name, setting)], self.name)[""]

    def describe(self) -> None:
        roles = ", ".join(f"{role} from '{self.header[i]}'" for role, i in self.positions.items())
        self._notes.append(f"Read {len(self.rows):,} rows of {self.name}: {roles}.")

    def drop_without(self, *roles: str) -> None:
        for role in roles:
            self._drop(self._blank(self.positions[role]), f"that have no {role}", Caveat)
        if self.rows.empty:
            raise DataError(f"{self.name} has no row with a {' and an '.join(roles)}.")

    def text(self, position: int) -> pd.Series:
        """Empty where there is no value."""
        column = self._column(position)
        if column.dtype == TEXT:
            return column
        return to_series(pa.array(column).cast(pa.large_string())).set_axis(self.rows)

    def ids(self, position: int) -> pd.Series:
        column = self._column(position)
        with self.blaming(position):
            return parse_ids(column if column.dtype.kind == "f" else self.text(position))

    def few_labels(self, position: int, most: int) -> list[str]:
        """The values of a text column; none if it has more than `most`, or cannot be read."""
        with suppress(DataError), self._loader.reading(self.name):
            column = self._cells.column(position)
            if len(column[:1000].unique()) <= most and len(values := column.unique()) <= most:
                cells = [
                    v.decode(errors="replace") if isinstance(v, bytes) else v
                    for v in values.to_pylist()
                ]
                return [str(cell) for cell in cells if isinstance(cell, str | bool)]
        return []

    def is_numeric(self, position: int) -> bool:
        """Whether most values are numbers, so that a typo among them is reported as one."""
        column = self._column(position)
        if column.dtype != TEXT:
            return bool(pd.api.types.is_numeric_dtype(column))
        values = column[~column.str.lower().isin(NO_NUMBER)]
        return bool(len(values) and looks_numeric(values).mean() > 0.5)

    def numbers(self, position: int, missing_ok: bool = False, counts: bool = False) -> pd.Series:
        """NaN where there is no value, if that is allowed. Among `counts`, 1.401 may be 1401."""
        column = self._column(position)
        with self.blaming(position):
            if pd.api.types.is_numeric_dtype(column):
                missing, values = column.isna(), column
            else:
                column = self.text(position)
                missing = column.str.lower().isin(NO_NUMBER)
                may_group = counts or self._cells.separator == ";"
                spelling = (self._spelling.decimal, may_group, self._section)
                values = parse_numbers(column[~missing], *spelling).reindex(column.index)
            refuse(column, missing & (not missing_ok), "is no value, and every row needs one.")
            refuse(column, np.isinf(values), "is not a finite number.")
        return values

    def binary(
        self, position: int, yes: Sequence[str], no: Sequence[str], missing_ok: bool = False
    ) -> pd.Series:
        """1 and 0; NaN where there is no value, if that is allowed."""
        text = self.text(position)
        values = text.str.lower().str.replace(r"[.,]0+$|^thumbs[ _-]?", "", regex=True)
        known = values.isin([*yes, *no])
        with self.blaming(position):
            faulty = ~(known | (values.isin(NO_NUMBER) & missing_ok))
            refuse(text, faulty, "is not binary; use 0 and 1, or yes and no.")
        return values.isin(yes).astype(float).where(known)

    def flags(self, position: int) -> np.ndarray:
        return np.array(self.binary(position, YES, NO), bool)

    def times(self, position: int) -> pd.Series:
        column = self._column(position)
        with self.blaming(position):
            refuse(column, self._blank(position), "is no time, and every row needs one.")
            if pd.api.types.is_datetime64_any_dtype(column):
                return column.astype(np.int64)
            if not pd.api.types.is_numeric_dtype(column):
                column = self.text(position)
                sample = column.iloc[:: max(1, len(column) // 1000)]
                if (looks_numeric(sample) & ~sample.str.match(r"\d+\.\d{1,2}\.")).mean() <= 0.5:
                    return parse_dates(column, self._spelling.day_first, self._section)
                rounded = column.str.fullmatch(ROUNDED)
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

    def _column(self, position: int) -> pd.Series:
        if position not in self._columns:
            with self._loader.reading(f"{self.name}, column '{self.header[position]}'"):
                column = self._cells.column(position)
                column = column.cast(pa.large_string()) if self._cells.separator else column
                self._columns[position] = to_series(column).set_axis(self._cells.numbers)
        if len(self._columns[position]) != len(self.rows):
            self._columns[position] = self._columns[position].loc[self.rows]
        return self._columns[position]

    def _blank(self, position: int) -> np.ndarray:
        column = self._column(position)
        return (column == "" if column.dtype == TEXT else column.isna()).to_numpy(bool)

    def _drop(self, rows: np.ndarray, reason: str, note: type[str]) -> None:
        if rows.any():
            count, first = rows.sum(), self.rows[rows][0]
            self._notes.append(
                note(f"Dropped {count:,} rows of {self.name} {reason} (first: row {first}).")
            )
            self.rows = self.rows[~rows]

    def _drop_filler(self) -> None:
        """Blank rows, and the header again where files were joined."""
        used = list(self.positions.values())
        blank = np.logical_and.reduce([self._blank(position) for position in used])
        for position in range(len(self.header)):
            if blank.any() and position not in used:
                with suppress(DataError):
                    blank = blank & self._blank(position)
        self.rows = self.rows[~blank] if blank.any() else self.rows
        repeats = [self.text(i) == self.header[i] for i in used if self._column(i).dtype == TEXT]
        if len(repeats) > 1:
            self._drop(np.logical_and.reduce(repeats), "that repeat the header", str)
