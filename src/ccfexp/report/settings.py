"""What a reader asks of a report, and where it goes."""

from dataclasses import dataclass, field

from ccfexp.constraints import Listed, OpenShare


@dataclass(frozen=True, kw_only=True)
class Questions:
    metrics: Listed[str] = field(default_factory=list)  # by default, what chose the epoch
    margin: OpenShare = 0.02  # a relative change that is too small to matter
    pool_data_seeds: bool = False
    judge_floor: bool = True  # whether the floor among the methods gets a verdict like the others
