"""Opening a table of any format under the right header."""

import codecs
import csv
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, TypeAlias

import pandas as pd
import pyarrow as pa

from ccfexp.errors import DataError, SettingError
from ccfexp.tables.cells import Cells
from ccfexp.tables.columns import Role, clean_name, find_columns, has_required
from ccfexp.tables.delimited import as_text, first_lines, read_cells, read_utf8
from ccfexp.tables.layout import find_header, without_header
from ccfexp.tables.settings import Spelling, existing_file
from ccfexp.tables.typed import PARQUET, frame_cells, parquet_cells

TableSource: TypeAlias = str | Path | pd.DataFrame
# When the `header` setting applies to a table.
HeaderUse: TypeAlias = Literal["always", "if_missing", "never"]


@dataclass(frozen=True)
class Loader:
    name: str
    roles: Sequence[Role]
    spelling: Spelling
    section: str
    header_use: HeaderUse

    def load(self, source: TableSource) -> Cells:
        try:
            codecs.lookup(encoding := self.spelling.encoding)
        except LookupError:
            raise SettingError(f"{self.section}encoding={encoding} is unknown.") from None
        with self.reading(self.name):
            if isinstance(source, pd.DataFrame):
                cells = frame_cells(source)
            elif (path := existing_file(source)).is_dir() or path.suffix.lower() in PARQUET:
                cells = parquet_cells(path)
            else:
                return self._text(read_utf8(path, encoding))
        return replace(cells, header=self._header(cells.header))

    @contextmanager
    def reading(self, place: str) -> Iterator[None]:
        try:
            yield
        except (pa.ArrowException, OSError, csv.Error, UnicodeError, OverflowError) as error:
            if isinstance(error, UnicodeError) or "UTF8" in str(error):
                raise DataError(
                    f"{place} is not {self.spelling.encoding} text. Save it as CSV UTF-8, or set "
                    f"{self.section}encoding, such as cp1252 or utf-16."
                ) from error
            raise DataError(f"Cannot read {place}: {str(error).splitlines()[0]}") from error

    def _text(self, content: bytes) -> Cells:
        head = first_lines(content)
        lines = [as_text(line) for line in head]
        if not "".join(lines).strip(' \t\r\n",;|'):
            raise DataError(f"{self.name} is empty.")
        layout = find_header(lines, self.roles)
        if not has_required(layout.header, self.roles):
            if self._applies(layout.header):
                layout = without_header(lines, len(self.spelling.header or ()))
            else:
                head[layout.header_row - 1].decode()  # a wrong encoding hides the names
        return read_cells(self.name, content, replace(layout, header=self._header(layout.header)))

    def _applies(self, own: Sequence[str]) -> bool:
        if self.spelling.header is None or self.header_use == "never":
            return False
        return self.header_use == "always" or not any(role.matches(own) for role in self.roles)

    def _header(self, own: Sequence[str]) -> list[str]:
        setting = f"{self.section}header"
        if not self._applies(own):
            names = ",".join(role.name for role in self.roles if role.required)
            advice = f"If it has no header row, name every column with {setting}=[{names},...]."
            advice = "It needs a header row." if self.header_use == "never" else advice
            find_columns(own, self.roles, self.name, advice)
            return list(own)
        header = [clean_name(name) for name in self.spelling.header or ()]
        if len(header) != len(own):
            raise DataError(
                f"{self.name} has {len(own)} columns, but {setting} names {len(header)}. "
                "Name every column, in order."
            )
        if any(role.matches(own) not in ([], role.matches(header)) for role in self.roles):
            raise DataError(f"{self.name} has the header {own}, which contradicts {setting}.")
        return header
