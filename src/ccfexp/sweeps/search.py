"""Optuna search on the validation metric, with the same number of trials for every method.

The sampler is seeded and runs are kept, so repeating a search replays it without training.
"""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

import optuna

from ccfexp.config.composition import as_override, key_of
from ccfexp.config.presets import CONF_DIR
from ccfexp.config.validation import flatten
from ccfexp.constraints import Count, PositiveInt
from ccfexp.errors import SettingError
from ccfexp.store.job import Job
from ccfexp.store.record import Record
from ccfexp.sweeps.session import Session
from ccfexp.sweeps.spaces import ALL, space_of

_log = logging.getLogger(__name__)
_RANDOM_TRIALS = 5


@dataclass(frozen=True, kw_only=True)
class SearchSettings:
    trials: PositiveInt = 20
    seed: Count = 0
    space: dict[str, list[str]]  # "all", or a model's or method's name -> sweeps in Hydra's grammar


@dataclass(eq=False)
class Study:
    """One data set, model and method; its objective is the mean over its seeds."""

    seeds: list[Job[Any]]
    space: dict[str, Any]
    tried: list[tuple[float, dict[str, Any]]] = field(default_factory=list)
    error: str = ""  # of the latest trial that failed

    @property
    def label(self) -> str:
        return self.seeds[0].label.replace(f" seed {self.seeds[0].settings.seed}", "")

    @property
    def best(self) -> tuple[float | None, dict[str, Any]]:
        """The validation value, None if every trial failed, and what it changes of the defaults."""
        return max(self.tried, key=lambda tried: tried[0]) if self.tried else (None, {})

    @property
    def best_settings(self) -> dict[str, Any]:
        defaults = flatten(self.seeds[0].config)
        return {key: defaults.get(key) for key in self.space if self.tried} | self.best[1]


class Search:
    def __init__(
        self, jobs: Sequence[Job[Any]], settings: SearchSettings, session: Session
    ) -> None:
        self.settings, self._session = settings, session
        groups = defaultdict(list)
        for job in jobs:
            groups[tuple(o for o in job.overrides if key_of(o) != "seed")].append(job)
        self.studies = [Study(s, space_of(s[0], settings.space)) for s in groups.values()]
        self._check_spaces()
        self.notes = list(dict.fromkeys(self._unsearched()))
        for note in self.notes:
            _log.warning("%s", note)

    def trials_of(self, study: Study) -> int:
        return self.settings.trials if study.space else 1

    def jobs_with(self, study: Study, values: dict[str, Any]) -> list[Job[Any]]:
        extra = [f"++{as_override(key, value)}" for key, value in values.items()]
        grid = self._session.grid
        return [grid.job([*seed.overrides, *extra], list(values)) for seed in study.seeds]

    def rounds(self) -> Iterator[list[Record]]:
        """Each runs one trial of every study, whatever the launcher. The first is the defaults."""
        askers, launching = (
            {study: self._started(study) for study in self.studies},
            self._session.launching,
        )
        for number in range(self.settings.trials):
            trials = {
                s: askers[s].ask(s.space) if number else None
                for s in askers
                if number < self.trials_of(s)
            }
            values = {s: _rounded(trial.params) if trial else {} for s, trial in trials.items()}
            jobs = {study: self.jobs_with(study, chosen) for study, chosen in values.items()}
            records = launching.run([job for seeds in jobs.values() for job in seeds])
            for study, trial in trials.items():
                results = [record.result for record in launching.run(jobs[study])]
                if errors := [result["error"] for result in results if "error" in result]:
                    study.error = errors[0]
                    if trial:
                        askers[study].tell(trial, state=optuna.trial.TrialState.FAIL)
                    continue
                objective = fmean(result["valid"][result["monitor"]] for result in results)
                study.tried.append((objective, values[study]))
                if trial:
                    askers[study].tell(trial, objective)
            yield records

    def _started(self, study: Study) -> optuna.Study:
        """The random trials give every method the same training settings, and so the same luck."""
        method = f"{study.seeds[0].kind.titled_by[-1]}."
        common = {key: each for key, each in study.space.items() if not key.startswith(method)}
        asker, alone, alike = self._asker(), self._asker(), self._asker()
        for _ in range(_RANDOM_TRIALS):
            asker.enqueue_trial(alone.ask(study.space).params | alike.ask(common).params)
        return asker

    def _asker(self) -> optuna.Study:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        sampler = optuna.samplers.TPESampler(
            seed=self.settings.seed, n_startup_trials=_RANDOM_TRIALS
        )
        return optuna.create_study(direction="maximize", sampler=sampler)

    def _check_spaces(self) -> None:
        names = sorted({p.name for s in self.studies for p in s.seeds[0].components.values()})
        built_in = {path.stem for path in CONF_DIR.rglob("*.yaml")}
        for name in self.settings.space.keys() - {ALL, *names}:
            if name in self._session.typed_spaces or name not in built_in:
                raise SettingError(
                    f"search.space.{name} matches nothing. The models and methods here are "
                    f"{', '.join(names)}."
                )
        for study in self.studies:  # so that a mistyped key is refused before anything trains
            self.jobs_with(study, _rounded(self._asker().ask(study.space).params))

    def _unsearched(self) -> Iterator[str]:
        for study in self.studies:
            job = study.seeds[0]
            for part in job.components.values():
                keys = [f"{part.slot.key}.{name}" for name in part.settings]
                typed = {key_of(override) for override in job.overrides}
                left = [key for key in keys if key not in study.space and key not in typed]
                if part.own and (left or not any(key in study.space for key in keys)):
                    what = (
                        f"is not searched over {', '.join(left)}"
                        if left
                        else "has nothing of its own to search"
                    )
                    yield f"{part.name} {what}. Annotate a range, or give search.space.{part.name}."


def _rounded(values: dict[str, Any]) -> dict[str, Any]:
    return {k: float(f"{v:.3g}") if isinstance(v, float) else v for k, v in values.items()}
