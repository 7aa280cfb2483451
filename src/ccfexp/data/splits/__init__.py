"""Which rows train, which validate and which test: one module for each `dataset.split`.

A module has `assign(rows, request, *, ...)`, whose keyword arguments are `dataset.*` settings.
"""

import importlib
import inspect
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

TRAIN, VALID, TEST = 0, 1, 2
SPLITS = [module.name for module in pkgutil.iter_modules(__path__)]


@dataclass(frozen=True)
class Request:
    held_out: tuple[int, ...]  # the periods to fill: VALID, and TEST unless other rows test
    has_times: bool
    data_seed: int
    notes: list[str]


@dataclass(frozen=True)
class Assignment:
    """Per row: its period, which never falls within a user, and whether it is a target there."""

    periods: np.ndarray
    targets: np.ndarray
    why_empty: str  # what to say if a period has no target


def splitter(name: str) -> tuple[Callable[..., Assignment], list[str]]:
    """Its `assign`, and the settings that it takes."""
    assign = importlib.import_module(f"{__name__}.{name}").assign
    return assign, inspect.getfullargspec(assign).kwonlyargs
