"""Which rows train, which validate and which test: one module for each `dataset.split`.

A module has `assign(rows, request, *, ...)`, whose keyword arguments are `dataset.*` settings.
"""

import importlib
import inspect
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ccfexp.caveats import Caveat
from ccfexp.seeds import numpy_stream

if TYPE_CHECKING:
    from ccfexp.data.dataset import Rows

TRAIN, VALID, TEST = 0, 1, 2
USUAL_SHARE = 0.1  # of each held-out period
SPLITS = [module.name for module in pkgutil.iter_modules(__path__)]


@dataclass(frozen=True)
class Request:
    held_out: tuple[int, ...]  # the periods to fill: VALID, and TEST unless other rows test
    has_times: bool
    data_seed: int
    notes: list[str]
    tuned: np.ndarray | None = None  # the rows that validated on the split that chose the settings


@dataclass(frozen=True)
class Assignment:
    """Per row: its period, and whether it is a target there."""

    periods: np.ndarray
    targets: np.ndarray
    why_empty: str  # what to say if a period has no target
    scattered: bool = False  # held-out rows lie among the others, and must leave the histories


def for_trained_users(
    rows: "Rows", periods: np.ndarray, notes: list[str], scattered: bool = False
) -> Assignment:
    """Every held-out like is a target, unless its user has no training like."""
    trained = (np.bincount(rows.users, weights=rows.liked & (periods == TRAIN)) > 0)[rows.users]
    targets = rows.liked & (periods != TRAIN)
    if cold := int((targets & ~trained).sum()):
        text = f"{cold:,} held-out likes are not targets: their users have no training like."
        notes.append(Caveat(text))
    cause = "its period holds no like by a user with a training like"
    return Assignment(periods, targets & trained, cause, scattered)


def drawn(
    rows: "Rows", request: Request, chances: np.ndarray | float, shares: list[float]
) -> Assignment:
    """Hold out each like with its chance, and deal those to the periods by their `shares`."""
    rng = numpy_stream(request.data_seed, "split")
    held_out = rows.liked & (rng.random(len(rows)) < chances)
    periods = np.full(len(rows), TRAIN, np.int8)
    validating = shares[0] / sum(shares)
    testing = np.full(len(rows), 1 - validating)
    if request.tuned is not None:
        # Those rows must not test, and are more often of rare items. The others make up for them.
        testing = testing * ~request.tuned / (1 - chances * validating)
    periods[held_out] = np.where(rng.random(held_out.sum()) < 1 - testing[held_out], VALID, TEST)
    return for_trained_users(rows, periods, request.notes, scattered=True)


def splitter(name: str) -> tuple[Callable[..., Assignment], list[str]]:
    """Its `assign`, and the settings that it takes."""
    assign = importlib.import_module(f"{__name__}.{name}").assign
    return assign, inspect.getfullargspec(assign).kwonlyargs
