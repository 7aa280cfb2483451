"""Finding a text file's separator and header among its first lines."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import mode

from ccfexp.tables.columns import Role, clean_name, has_required

_SEPARATORS = (",", ";", "\t", "|", "::")


@dataclass(frozen=True)
class Layout:
    separator: str
    header: list[str]
    header_row: int  # counted from 1; 0 if there is none
    spare: int = 0  # fields beyond the header, where each row ends in a separator


def find_header(lines: Sequence[str], roles: Sequence[Role]) -> Layout:
    """The first line that, under some separator, names the required columns; else the nearest."""
    layouts = [
        Layout(separator, _split(line, separator), number)
        for number, line in enumerate(lines, 1)
        for separator in _SEPARATORS
    ]
    layouts += [
        Layout(" ", _split(line, " "), number)
        for number, line in enumerate(lines, 1)
        if _heads_spaced_rows(line, [row for row in lines[number:] if row.strip()], roles)
    ]

    def fitness(layout: Layout) -> tuple[int, int]:
        named = sum(map(bool, layout.header))
        found = [bool(role.matches(layout.header)) for role in roles if role.required]
        return sum(found) * (named > 1), named

    complete = sum(role.required for role in roles)
    best = next((layout for layout in layouts if fitness(layout)[0] == complete), None)
    return best or max(layouts, key=fitness)


def without_header(lines: Sequence[str], expected: int) -> Layout:
    """Under the separator that splits most lines alike. The header is blank, and as wide."""

    def fitness(separator: str) -> tuple[bool, bool, float, bool, int]:
        widths = [len(_split(line, separator)) for line in lines if line.strip()]
        width = mode(widths)
        alike = round(widths.count(width) / len(widths), 1)
        return width > 1, separator != " ", alike, width == expected, width

    # A comma may be a decimal mark, so it yields to the others.
    separator = max((*reversed(_SEPARATORS), " "), key=lambda mark: fitness(mark)[:-1])
    width = fitness(separator)[-1]
    spare = width > expected and not any(_split(row, separator)[-1] for row in lines if row.strip())
    return Layout(separator, [""] * (width - spare), 0, spare)


def _split(line: str, separator: str) -> list[str]:
    if separator == "::":
        return [clean_name(cell) for cell in line.split(separator)]
    line = line.strip() if separator == " " else line
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return [clean_name(cell) for cell in cells]


def _heads_spaced_rows(line: str, below: Sequence[str], roles: Sequence[Role]) -> bool:
    """A title has spaces too, but no rows that are as wide as it and split by nothing else."""
    if not below or any(all(mark in row for row in below) for mark in _SEPARATORS):
        return False
    rows = [_split(row, " ") for row in below[:5]]
    width = len(_split(line, " "))
    return width == len(rows[0]) == mode(map(len, rows)) and not has_required(rows[0], roles)
