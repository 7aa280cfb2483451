"""A report as plain content, before any format is chosen. Its text is never markup."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure as Canvas


@dataclass(frozen=True)
class Cell:
    text: str
    detail: str = ""  # set smaller, after the text
    best: bool = False

    def __str__(self) -> str:
        return f"{self.text} {self.detail}".strip()


@dataclass(frozen=True)
class Table:
    name: str  # the stem of its files
    title: str
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[Any]]  # Cells, text, numbers or None
    labels: int = 1  # leading columns that name a row
    data: "pd.DataFrame | None" = None  # the numbers behind it, for CSV
    caveats: Sequence[str] = ()  # what limits it; shown with it in every format

    def cells(self) -> list[list[Cell]]:
        return [[as_cell(value) for value in row] for row in self.rows]


@dataclass(frozen=True)
class Figure:
    name: str
    title: str
    caption: str
    size: tuple[float, float]  # inches
    draw: Callable[["Canvas"], None]


@dataclass(frozen=True)
class Answer:
    """What a report opens with, for one data set."""

    title: str
    findings: Sequence[Cell]  # the finding in a few words, and the rest of its sentence
    remarks: Sequence[str]
    figure: Figure | None


@dataclass
class Document:
    """In the order: answers, parts, notes."""

    title: str
    notes: list[str] = field(default_factory=list)
    parts: list[Table | Figure] = field(default_factory=list)
    answers: list[Answer] = field(default_factory=list)
    files: dict[str, str] = field(default_factory=dict)  # further ones, for programs, by name

    @property
    def tables(self) -> list[Table]:
        return [part for part in self.parts if isinstance(part, Table)]

    @property
    def figures(self) -> list[Figure]:
        parts = [*(answer.figure for answer in self.answers), *self.parts]
        return [part for part in parts if isinstance(part, Figure)]


def as_cell(value: Any) -> Cell:
    if isinstance(value, Cell):
        return value
    if isinstance(value, float):
        return Cell("" if value != value else f"{value:.4f}")
    return Cell("" if value is None else str(value))
