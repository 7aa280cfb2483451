"""A gating log: one row for each user."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from ccfexp.constraints import OpenShare
from ccfexp.errors import DataError
from ccfexp.seeds import numpy_stream

TYPES = ("complier", "always_taker", "never_taker", "defier")
TRAIN, VALID, TEST = 0, 1, 2
_FEWEST_IN_AN_ARM = 40


@dataclass(frozen=True)
class Outcomes:
    shown: np.ndarray
    clicks: np.ndarray  # or any amount; reaching the content without the feature counts too
    active: np.ndarray  # the paper's proxy w
    cost: np.ndarray  # of showing this user, whether or not they were shown
    propensity: np.ndarray  # of being shown on a randomized row; NaN on the others
    types: np.ndarray | None = None  # a simulator's truth: positions in TYPES
    clicks_if_shown: np.ndarray | None = None

    @property
    def clicked(self) -> np.ndarray:
        return self.clicks > 0

    @property
    def randomized(self) -> np.ndarray:
        return np.asarray(~np.isnan(self.propensity))

    def take(self, rows: np.ndarray) -> "Outcomes":
        return Outcomes(**{name: v[rows] for name, v in vars(self).items() if v is not None})


@dataclass
class GatingLog:
    ids: pd.Index
    features: pd.DataFrame  # numeric or categorical; NaN where missing
    outcomes: Outcomes
    test: np.ndarray | None = None  # None leaves the choice to `split`
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class GatingSource(ABC):
    test_share: OpenShare = 0.5
    valid_share: OpenShare = 0.2

    def files(self, data_dir: Path) -> dict[str, Path]:
        return {}

    @abstractmethod
    def read(self, files: dict[str, Path], data_seed: int) -> GatingLog: ...


def pick(rows: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """A mask of a random `share` of the rows that `rows` marks."""
    chosen = np.zeros(len(rows), bool)
    chosen[rng.permutation(np.flatnonzero(rows))[: round(share * rows.sum())]] = True
    return chosen


def split(log: GatingLog, source: GatingSource, data_seed: int) -> np.ndarray:
    """Each row's part. Tests come from the randomized rows, if there are any."""
    outcomes, rng = log.outcomes, numpy_stream(data_seed, "split")
    _check_arms(outcomes.shown, "The log")
    if not np.ptp(outcomes.clicks.astype(float)):
        cause = "Every user has the same outcome" if outcomes.clicks.any() else "No user clicked"
        raise DataError(f"{cause}, so there is nothing to learn.")
    randomized, test = outcomes.randomized, log.test
    if randomized.any():
        _check_arms(outcomes.shown[randomized], "The randomized part of the log")
    if test is None:
        eligible = randomized if randomized.any() else ~randomized
        test = pick(eligible, source.test_share, rng)
    parts = np.where(test, TEST, TRAIN)
    for kind in (randomized, ~randomized):
        parts[pick(kind & ~test, source.valid_share, rng)] = VALID
    if len(np.unique(parts)) < 3:
        raise DataError("dataset.test_share and dataset.valid_share leave one of the splits empty.")
    return parts


def _check_arms(shown: np.ndarray, what: str) -> None:
    counts = f"{shown.sum():,} shown and {(~shown).sum():,} not shown"
    if shown.all() or not shown.any():
        raise DataError(f"{what} has one arm only ({counts}), so there is nothing to compare.")
    if min(shown.sum(), (~shown).sum()) < _FEWEST_IN_AN_ARM:
        raise DataError(f"{what} has {counts}; each arm needs {_FEWEST_IN_AN_ARM} users.")
