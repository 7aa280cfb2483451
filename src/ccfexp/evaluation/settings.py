"""The `evaluation.*` settings."""

from dataclasses import dataclass, field
from typing import Annotated

from pydantic import Field

from ccfexp.constraints import OpenShare, PositiveInt
from ccfexp.evaluation.ranking import RANKING_METRICS

ListLength = Annotated[int, Field(ge=1, le=1000)]


@dataclass(frozen=True, kw_only=True)
class ParadoxSettings:
    k: ListLength = 50
    curve: tuple[ListLength, ...] = (10, 20, 50, 100, 150, 200)
    users_per_item: PositiveInt = 100
    draws: Annotated[int, Field(ge=1, le=1000)] = 20


@dataclass(frozen=True, kw_only=True)
class EvaluationSettings:
    cutoffs: Annotated[tuple[ListLength, ...], Field(min_length=1)] = (1, 5, 10, 20)
    list_length: ListLength = 10  # for coverage, Gini, popularity and the simulator's truth
    batch_size: PositiveInt | None = None  # users scored at once; None fits them to the catalogue
    valid_users: PositiveInt | None = None  # the most that validate; None fits them to the data
    noise: OpenShare = 0.3  # the share of a history that the noisy metrics corrupt
    thorough_validation: bool = False  # whether it measures AUC, subsets and noise too
    paradox: ParadoxSettings = field(default_factory=ParadoxSettings)

    def thorough_keys(self) -> list[str]:
        """Those of the costlier metrics that can choose an epoch."""
        kinds = ("", "_popular", "_dropped")
        return ["auc", "auc_pooled", *(f"noisy{kind}/ndcg@{self.list_length}" for kind in kinds)]

    def ranking_keys(self) -> list[str]:
        return [
            f"{scope}{metric}@{k}"
            for scope in ("", "full/")
            for metric in RANKING_METRICS
            for k in self.cutoffs
        ]
