"""The settings of a gating experiment."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import Field

from ccfexp.config.settings import RunSettings
from ccfexp.constraints import Positive, PositiveInt, UnitInterval, Weight
from ccfexp.gating.bounds import Payoffs


@dataclass(frozen=True, kw_only=True)
class Utility:
    """t = alpha * clicks - price * cost / mean cost, so that costs can be in any unit."""

    alpha: Weight = 4.0
    price: Positive = 1.0


@dataclass(frozen=True, kw_only=True)
class NetworkSettings:
    name: Literal["mlp"] = "mlp"
    hidden: Annotated[int, Field(ge=1, le=1024)] = 32
    layers: Annotated[int, Field(ge=0, le=8)] = 2


@dataclass(frozen=True, kw_only=True)
class GateTraining:
    steps_per_epoch: PositiveInt = 50
    lr: Positive = 0.005
    weight_decay: Weight = 0.1
    patience: PositiveInt | None = 4


@dataclass(frozen=True, kw_only=True)
class EstimateSettings:
    folds: Annotated[int, Field(ge=2, le=20)] = 3
    assume_ignorable: bool = False  # trust every row, and not only the randomized, for p1 and p0


@dataclass(frozen=True, kw_only=True)
class GateEvaluation:
    budget: UnitInterval | None = None  # a share of the cost of showing all; None as in the log
    goal: Literal["effect", "ctr", "clicks", "uplift@30"] = "effect"  # what searches choose by
    resamples: Annotated[int, Field(ge=100, le=10_000)] = 1000


@dataclass(frozen=True, kw_only=True)
class GatingSettings(RunSettings):
    dataset: dict[str, Any]
    objective: dict[str, Any]
    model: NetworkSettings
    utility: Utility
    payoffs: Payoffs
    estimates: EstimateSettings
    training: GateTraining
    evaluation: GateEvaluation
