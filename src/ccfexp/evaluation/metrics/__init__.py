"""One module for each family of metrics; every one of them is measured in every run.

A module has `measure(split, rankings)`, which gives numbers, or arrays with one value for each of
`split.users` and NaN for those that it leaves out. Its `DIRECTIONS` say, by the start of a key,
whether more (1) or less (-1) is better.
"""

import importlib
import pkgutil
from types import ModuleType

MODULES = [f"{__name__}.{module.name}" for module in pkgutil.iter_modules(__path__)]


def families() -> list[ModuleType]:
    return [importlib.import_module(name) for name in MODULES]
