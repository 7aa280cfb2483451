"""From a sweep's arguments to planned jobs. Every one is checked before any of them runs."""

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.types import HydraContext
from omegaconf import DictConfig, OmegaConf

from ccfexp.errors import SettingError
from ccfexp.runner.command import Command
from ccfexp.runner.components import locate
from ccfexp.runner.folder import RunFolder
from ccfexp.runner.job import Job
from ccfexp.runner.overrides import plain_config, task_config
from ccfexp.runner.validation import setting_names

MAX_JOBS = 100_000


@dataclass(frozen=True)
class Entry:
    overrides: tuple[str, ...]
    job: Job
    label: str


def key_of(override: str) -> str:
    return override.partition("=")[0].lstrip("+~")


@cache
def _value_of(override: str) -> Any:
    return OverridesParser.create().parse_override(override).value()


class Planner:
    def __init__(self, command: Command, context: HydraContext, master: DictConfig) -> None:
        self.command = command
        self._loader = context.config_loader
        self._master = master
        self._swept: set[str] = set()
        self._composed: dict[tuple[str, ...], DictConfig] = {}

    def grid(self, arguments: Sequence[str]) -> list[Entry]:
        """Runs that come out the same, such as the Original under each omega, appear once."""
        axes = {}
        for override in OverridesParser.create(self._loader).parse_overrides(list(arguments)):
            key, values = override.get_key_element(), [override.input_line or ""]
            if override.is_sweep_override():
                if not override.is_discrete_sweep():
                    raise SettingError(f"A sweep needs a list of values for {key_of(key)}.")
                values = [f"{key}={value}" for value in override.sweep_string_iterator()]
                self._swept.add(key_of(key))
            axes[key_of(key)] = values
        size = math.prod(map(len, axes.values()))
        if not 0 < size <= MAX_JOBS:
            raise SettingError(f"This sweep has {size:,} jobs; it must have 1 to {MAX_JOBS:,}.")
        entries: dict[RunFolder, Entry] = {}
        for overrides in self._without_foreign_keys(axes):
            entry = self.entry(overrides)
            entries.setdefault(entry.job.folder, entry)
        return list(entries.values())

    def entry(self, overrides: Sequence[str], also_shown: Sequence[str] = ()) -> Entry:
        job = self.command.plan(self._compose(overrides))
        shown = (self._swept | set(also_shown)) - {"seed", *self.command.named_groups()}
        details = [override.lstrip("+") for override in overrides if key_of(override) in shown]
        return Entry(tuple(overrides), job, " ".join([job.label, *details]))

    def _compose(self, overrides: Sequence[str]) -> dict[str, Any]:
        """Composing is slow, so Hydra does it once for each set of choices."""
        choices = tuple(override for override in overrides if not override.startswith("++"))
        if choices not in self._composed:
            composed = self._loader.load_sweep_config(self._master, list(choices))
            self._composed[choices] = task_config(composed)
        config = copy.deepcopy(self._composed[choices])
        for override in overrides:
            if override.startswith("++"):
                OmegaConf.update(config, key_of(override), _value_of(override), force_add=True)
        return plain_config(config)

    def _without_foreign_keys(self, axes: dict[str, list[str]]) -> list[tuple[str, ...]]:
        """Drop a method's key from the jobs that lack it, if another swept method has it."""
        section = self.command.method
        choosing = [
            key
            for key in axes
            if key.startswith(f"{self.command.groups[section]}@")
            or key in (section, f"{section}._target_")
        ]
        keys_of = {}
        for choice in product(*(axes[key] for key in choosing)):
            others = [values[0] for key, values in axes.items() if key not in choosing]
            target = self._compose([*choice, *others])[section]["_target_"]
            keys_of[choice] = {
                f"{section}.{name}" for name in setting_names(locate(target, section))
            }
        anywhere = set().union(*keys_of.values())
        jobs: dict[tuple[str, ...], None] = {}
        for overrides in product(*axes.values()):
            foreign = anywhere - keys_of[tuple(o for o in overrides if key_of(o) in choosing)]
            jobs[tuple(o for o in overrides if key_of(o) not in foreign)] = None
        return list(jobs)
