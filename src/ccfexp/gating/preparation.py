"""A gating log, checked, split and encoded."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ccfexp.errors import DataError
from ccfexp.gating.features import Encoder
from ccfexp.gating.leaks import check_features, check_propensities
from ccfexp.gating.log import TEST, TRAIN, VALID, GatingLog, split
from ccfexp.gating.settings import GatingSettings
from ccfexp.store.job import Job

_FALLBACK_BUDGET = 0.3
OVERLAP = 0.02  # a user overlaps if both arms are at least this likely
_LEAST_OVERLAPPING = 0.5


@dataclass(frozen=True)
class Prepared:
    log: GatingLog
    rows: dict[int, np.ndarray]  # by part
    encoder: Encoder
    features: np.ndarray
    budget: float
    ignorable: bool  # whether p1 and p0 trust the rows that were not randomized


@dataclass(frozen=True)
class Learned:
    """What an objective makes of the log. The arrays have an entry for each of its users."""

    scores: np.ndarray
    details: dict[str, np.ndarray]  # further columns of the decisions
    propensity: np.ndarray  # estimated ones too, under ignorability
    summary: dict[str, Any]  # the result's keys on training
    baseline: np.ndarray | None = None  # the naive objective's scores


def prepare(job: Job[GatingSettings], keeps_budget: bool = True) -> Prepared:
    settings = job.settings
    log = job.data.source.read(job.data.files, settings.data_seed)
    parts = split(log, job.data.source, settings.data_seed)
    rows = {part: np.flatnonzero(parts == part) for part in (TRAIN, VALID, TEST)}
    check_propensities(log.outcomes)
    check_features(log.features, log.outcomes, log.notes)
    encoder = Encoder.fit(log.features.iloc[rows[TRAIN]], len(parts), log.notes)
    train = log.outcomes.take(rows[TRAIN])
    log.notes.append(
        f"{len(rows[TRAIN]):,} users train ({train.randomized.sum():,} of them randomized), "
        f"{len(rows[VALID]):,} validate and {len(rows[TEST]):,} test."
    )
    ignorable = settings.estimates.assume_ignorable or not train.randomized.any()
    if ignorable:
        log.notes.append("Assumption: the features explain who was shown.")
    if not log.outcomes.randomized.any():
        log.notes.append(
            "No row is randomized, so the test metrics rest on it and begin with assumed/. "
            "For an A/B test, set dataset.randomized=true."
        )

    budget = settings.evaluation.budget if keeps_budget else 1.0
    if budget is None:
        cost = train.cost * ~train.randomized
        used = (cost * train.shown).sum() / cost.sum() if cost.any() else 0
        budget = float(used) if 0 < used < 1 else _FALLBACK_BUDGET
    log.notes.append(f"The budget is {budget:.1%} of the cost of showing everyone.")
    return Prepared(log, rows, encoder, encoder.encode(log.features), budget, ignorable)


def check_overlap(chance_shown: np.ndarray, notes: list[str]) -> None:
    """Without an experiment, a user's other arm is known only from similar users in it."""
    share = np.mean((chance_shown > OVERLAP) & (chance_shown < 1 - OVERLAP))
    if share < _LEAST_OVERLAPPING:
        raise DataError(
            f"The log has no overlap: the features all but decide the arm for {1 - share:.0%} "
            "of the users. Randomize a slice, and mark it in dataset.columns.randomized."
        )
    if share < 0.99:
        notes.append(
            f"{1 - share:.0%} of the users have almost no overlap; their bounds are guesses."
        )
