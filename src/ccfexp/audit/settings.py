"""The audit's settings."""

from dataclasses import dataclass, field

from ccfexp.constraints import Count, Listed, OpenShare
from ccfexp.evaluation.settings import ListLength, ParadoxSettings
from ccfexp.report.settings import Questions
from ccfexp.tables.settings import ColumnName, Columns, Spelling


@dataclass(frozen=True, kw_only=True)
class ListColumns(Columns):
    rank: ColumnName = None
    score: ColumnName = None


@dataclass(frozen=True, kw_only=True)
class AuditSettings(ParadoxSettings, Spelling):
    curve: Listed[ListLength] = field(default_factory=lambda: list(ParadoxSettings.curve))  # type: ignore[assignment]
    attributes: Listed[str] | None = None
    cuts: dict[str, Listed[float]] = field(default_factory=dict)
    columns: ListColumns = field(default_factory=ListColumns)
    pairs: Count = 5
    cutoff: ListLength = 10  # for accuracy
    like_threshold: float | None = None
    likes: Listed[str] | None = None
    margin: OpenShare = Questions.margin
    seed: Count = 0
