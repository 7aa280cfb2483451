"""Optuna search on the validation metric, with the same number of trials for every method.

The sampler is seeded and runs are kept, so repeating a search replays it without training.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Transformer

from ccfexp.config.composition import as_override, key_of
from ccfexp.config.validation import flatten
from ccfexp.constraints import Count, PositiveInt
from ccfexp.errors import SettingError
from ccfexp.store.job import Job
from ccfexp.sweeps.grid import Grid
from ccfexp.sweeps.launching import Launching


@dataclass(frozen=True, kw_only=True)
class SearchSettings:
    trials: PositiveInt = 20
    seed: Count = 0
    space: dict[str, list[str]]  # "all", or a model's or method's name -> sweeps in Hydra's grammar


@dataclass(frozen=True)
class Best:
    label: str
    value: float | None  # None if every trial failed
    settings: dict[str, Any]


@dataclass
class _Study:
    """One data set, model and method; its objective is the mean over its seeds."""

    seeds: list[Job[Any]]
    space: dict[str, Any]
    optuna: Any
    tried: list[tuple[float, dict[str, Any]]] = field(default_factory=list)


def search(
    jobs: Sequence[Job[Any]], settings: SearchSettings, grid: Grid, launching: Launching
) -> list[Best]:
    try:
        import optuna
    except ImportError:
        raise SettingError("A search needs the search extra: pip install '.[search]'") from None
    optuna.logging.set_verbosity(optuna.logging.ERROR)

    groups = defaultdict(list)
    for job in jobs:
        groups[tuple(o for o in job.overrides if key_of(o) != "seed")].append(job)
    studies = []
    for seeds in groups.values():
        sampler = optuna.samplers.TPESampler(seed=settings.seed, n_startup_trials=5)
        asker = optuna.create_study(direction="maximize", sampler=sampler)
        studies.append(_Study(seeds, _space(seeds[0], settings.space), asker))

    # The first trial is the defaults. A round holds one trial of each study, whatever the launcher.
    for number in range(settings.trials):
        trials = [study.optuna.ask(study.space) if number else None for study in studies]
        values = [_rounded(trial.params) if trial else {} for trial in trials]
        rounds = [_jobs(study, chosen, grid) for study, chosen in zip(studies, values, strict=True)]
        launching.run([job for seeds in rounds for job in seeds])
        for study, trial, chosen, seeds in zip(studies, trials, values, rounds, strict=True):
            results = [record.result for record in launching.run(seeds)]
            if all(result["status"] == "finished" for result in results):
                objective = fmean(result["valid"][result["monitor"]] for result in results)
                study.tried.append((objective, chosen))
                if trial:
                    study.optuna.tell(trial, objective)
            elif trial:
                study.optuna.tell(trial, state=optuna.trial.TrialState.FAIL)
    return [_best(study) for study in studies]


def _space(job: Job[Any], spaces: Mapping[str, list[str]]) -> dict[str, Any]:
    """A key that the command sets is not searched."""
    from optuna.distributions import CategoricalDistribution, FloatDistribution

    fixed = {key_of(override) for override in job.overrides}
    lines = [line for name in ("all", *job.names[1:]) for line in spaces.get(name, ())]
    space: dict[str, Any] = {}
    for override in OverridesParser.create().parse_overrides(lines):
        key = override.key_or_group
        sweep: Any = override.value()
        if override.is_interval_sweep():
            try:
                space[key] = FloatDistribution(sweep.start, sweep.end, log="log" in sweep.tags)
            except ValueError as error:
                raise SettingError(f"Cannot search {override.input_line}: {error}") from error
        elif override.is_discrete_sweep():
            choices: list[Any] = list(override.sweep_iterator(Transformer.encode))
            space[key] = CategoricalDistribution(choices)
        else:
            raise SettingError(f"{override.input_line} needs an interval(...) or a choice(...).")
    return {key: distribution for key, distribution in space.items() if key not in fixed}


def _rounded(values: Mapping[str, Any]) -> dict[str, Any]:
    return {k: float(f"{v:.3g}") if isinstance(v, float) else v for k, v in values.items()}


def _jobs(study: _Study, values: dict[str, Any], grid: Grid) -> list[Job[Any]]:
    extra = [f"++{as_override(key, value)}" for key, value in values.items()]
    return [grid.job([*seed.overrides, *extra], list(values)) for seed in study.seeds]


def _best(study: _Study) -> Best:
    first = study.seeds[0]
    label = first.label.replace(f" seed {first.settings.seed}", "")
    if not study.tried:
        return Best(label, None, {})
    value, chosen = max(study.tried, key=lambda tried: tried[0])
    defaults = flatten(first.config)
    return Best(label, value, {key: defaults.get(key) for key in study.space} | chosen)
