"""From a sweep's arguments to planned jobs. Every one is checked before any of them runs."""

import copy
import dataclasses
import math
from collections.abc import Sequence
from functools import cache
from itertools import product
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.types import HydraContext
from omegaconf import DictConfig, OmegaConf

from ccfexp.cli.command import Command
from ccfexp.config.components import find
from ccfexp.config.composition import key_of, plain_config
from ccfexp.errors import SettingError
from ccfexp.store.job import Job

MAX_JOBS = 100_000


@cache
def _value_of(override: str) -> Any:
    return OverridesParser.create().parse_override(override).value()


class Grid:
    def __init__(self, command: Command, context: HydraContext, master: DictConfig) -> None:
        self._command = command
        self._loader = context.config_loader
        self._master = master
        self.swept: set[str] = set()
        self._composed: dict[tuple[str, ...], DictConfig] = {}

    def jobs(self, arguments: Sequence[str]) -> list[Job[Any]]:
        """Runs that come out the same, such as the Original under each omega, appear once."""
        axes = {}
        for override in OverridesParser.create(self._loader).parse_overrides(list(arguments)):
            key, values = override.get_key_element(), [override.input_line or ""]
            if override.is_sweep_override():
                if not override.is_discrete_sweep():
                    raise SettingError(f"A sweep needs a list of values for {key_of(key)}.")
                values = [f"{key}={value}" for value in override.sweep_string_iterator()]
                self.swept.add(key_of(key))
            axes[key_of(key)] = values
        size = math.prod(map(len, axes.values()))
        if not 0 < size <= MAX_JOBS:
            raise SettingError(f"This sweep has {size:,} jobs; it must have 1 to {MAX_JOBS:,}.")
        jobs: dict[str, Job[Any]] = {}
        for job in map(self.job, self._without_foreign_keys(axes)):
            jobs.setdefault(job.identity, job)
        return list(jobs.values())

    def job(self, overrides: Sequence[str], also_shown: Sequence[str] = ()) -> Job[Any]:
        job = self._command.plan(self._compose(overrides))
        titled = ("seed", "dataset", "dataset.tuning_seed", *job.kind.titled_by)
        in_label = {*titled, *(f"{self._command.groups.get(name)}@_global_" for name in titled)}
        shown = (self.swept | set(also_shown)) - in_label
        details = tuple(override.lstrip("+") for override in overrides if key_of(override) in shown)
        return dataclasses.replace(job, overrides=tuple(overrides), details=details)

    def _compose(self, overrides: Sequence[str]) -> dict[str, Any]:
        """Composing is slow, so Hydra does it once for each set of choices."""
        choices = tuple(override for override in overrides if not override.startswith("++"))
        if choices not in self._composed:
            composed = self._loader.load_sweep_config(self._master, list(choices))
            keys = [str(key) for key in composed if key != "hydra"]
            self._composed[choices] = OmegaConf.masked_copy(composed, keys)
        config = copy.deepcopy(self._composed[choices])
        for override in overrides:
            if override.startswith("++"):
                OmegaConf.update(config, key_of(override), _value_of(override), force_add=True)
        return plain_config(config)

    def _without_foreign_keys(self, axes: dict[str, list[str]]) -> list[tuple[str, ...]]:
        """Drop a method's key from the jobs that lack it, if another swept method has it."""
        slot = self._command.method
        section = slot.key
        choosing = [
            key
            for key in axes
            if key.startswith(f"{self._command.groups[section]}@")
            or key in (section, f"{section}._target_")
        ]
        keys_of = {}
        for choice in product(*(axes[key] for key in choosing)):
            others = [values[0] for key, values in axes.items() if key not in choosing]
            schema = find(self._compose([*choice, *others])[section], slot).schema()
            keys_of[choice] = {f"{section}.{field.name}" for field in dataclasses.fields(schema)}
        anywhere = set().union(*keys_of.values())
        jobs: dict[tuple[str, ...], None] = {}
        for overrides in product(*axes.values()):
            foreign = anywhere - keys_of[tuple(o for o in overrides if key_of(o) in choosing)]
            jobs[tuple(o for o in overrides if key_of(o) not in foreign)] = None
        return list(jobs)
