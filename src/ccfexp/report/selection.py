"""Sorting runs into comparable groups, and choosing each pairing's setting on validation data."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from ccfexp.report.document import Figure, Table
from ccfexp.report.statistics import half_interval
from ccfexp.store.identity import deciding_settings, digest
from ccfexp.store.job import Kind
from ccfexp.store.record import Record

T = TypeVar("T")
Seed = tuple[int, int]  # (data_seed, seed)


@dataclass(eq=False)
class Setting:
    """The runs of one configuration, by seed."""

    values: dict[str, Any]
    runs: dict[Seed, Record]

    def metric(self, key: str, seeds: Iterable[Seed] | None = None) -> np.ndarray:
        """Test values; NaN where a run lacks the metric."""
        chosen = self.runs if seeds is None else seeds
        return np.array([self.runs[seed].result["test"].get(key, np.nan) for seed in chosen])

    def user_values(self, key: str, seeds: Sequence[Seed]) -> np.ndarray:
        """[seeds, users] with NaN for the untested, or [seeds, 1] if it is no mean over users."""
        columns = [self.runs[seed].per_user(key) for seed in seeds]
        if any(column is None for column in columns):
            return self.metric(key, seeds)[:, None]
        return pd.concat(columns, axis=1).to_numpy().T

    @property
    def few_users(self) -> bool:
        return any(run.few_users for run in self.runs.values())

    def label_noise(self, key: str) -> float:
        """The 95% reach of an excess's luck with the one labelling that all seeds share."""
        if not key.startswith("paradox_excess/"):
            return 0
        # The luck is skewed, so the interval's longer side counts.
        ends = [self.metric(key.replace("/", f"_{end}/", 1)) for end in ("low", "high")]
        return float(np.abs(ends - self.metric(key)).max(0).mean())

    def interval(self, key: str) -> float:
        """Half of the mean's 95% interval; NaN where none can be given."""
        reach = np.hypot(half_interval(self.metric(key)), self.label_noise(key))
        return float(reach) if reach > 1e-12 and not self.few_users else np.nan

    def validation(self, monitor: str) -> float:
        return float(
            np.mean([run.result["valid"].get(monitor, -np.inf) for run in self.runs.values()])
        )


@dataclass(eq=False)
class Pairing:
    """One model under one method, with every setting that was tried."""

    model: str
    method: str
    settings: list[Setting]
    monitor: str

    @cached_property
    def chosen(self) -> Setting:
        """A setting with fewer seeds could win by luck, so it does not compete."""
        return max(self.settings, key=lambda s: (len(s.runs), s.validation(self.monitor)))


@dataclass
class Block:
    """Runs that share their data, split, candidates, metric definitions and code."""

    label: str
    reporter: "Reporter"
    pairings: list[Pairing]
    metrics: Sequence[str] = ()  # those that the reader asked for, in place of the usual ones

    @property
    def example(self) -> dict[str, Any]:
        return next(iter(self.pairings[0].chosen.runs.values())).result

    @property
    def measured(self) -> list[str]:
        runs = (run for pairing in self.pairings for run in pairing.chosen.runs.values())
        return list({key: None for run in runs for key in run.result["test"]})

    @property
    def monitor(self) -> str:
        return self.pairings[0].monitor

    @property
    def few_users(self) -> bool:
        return any(pairing.chosen.few_users for pairing in self.pairings)

    def by_model(self) -> dict[str, list[Pairing]]:
        return grouped(self.pairings, lambda pairing: pairing.model)

    def shared_seeds(self, *pairings: Pairing) -> list[Seed]:
        first, *others = (pairing.chosen.runs for pairing in pairings)
        return [seed for seed in first if all(seed in runs for runs in others)]

    def baseline(self, model: str) -> Pairing | None:
        wanted = (model, self.reporter.kind.baseline)
        return next((p for p in self.pairings if (p.model, p.method) == wanted), None)


@dataclass(frozen=True, kw_only=True)
class Reporter:
    """How one kind of experiment appears in a report."""

    kind: Kind
    parts: Callable[[str, Block], Iterable[Table | Figure]]  # from a stem for its files' names
    check: Callable[[Record], None]  # raises if the run's own files cannot be reported
    needs: dict[str, Any]  # the type of each further key that its results must have
    directions: dict[str, int]  # by the start of a metric's key: 1 if more is better, or -1
    baseline_title: str
    prefix: str = ""  # of its blocks' labels
    order: Sequence[str] = ()  # of models and methods; others follow by name
    # What a run's kind of test can show. Without it, this kind of experiment gets no verdicts.
    scope: Callable[[dict[str, Any]], str] | None = None
    floor_models: Sequence[str] = ()  # too plain to need a method
    floor_method: str | None = None  # what another method has to beat

    @property
    def method(self) -> str:
        return self.kind.titled_by[-1]


def grouped(things: Iterable[T], key: Callable[[T], Any]) -> dict[Any, list[T]]:
    groups: dict[Hashable, list[T]] = defaultdict(list)
    for thing in things:
        groups[key(thing)].append(thing)
    return dict(groups)


def make_blocks(
    records: Sequence[Record], reporters: Mapping[str, Reporter], pool_data_seeds: bool
) -> list[Block]:
    def identity(record: Record) -> tuple[str, ...]:
        result, config = record.result, record.result["config"]
        return (
            result["kind"],
            _data_name(config),
            "" if pool_data_seeds else f"data_seed {config['data_seed']}",
            f"data {result['source'][:6]}",
            f"evaluation {digest(deciding_settings({'evaluation': config['evaluation']}))[:6]}",
            f"code {result['code']['package'][:6]}",
            result["source"] + result["code"]["package"],
        )

    finished = [record for record in records if record.result["status"] == "finished"]
    groups = grouped(finished, identity)
    blocks = []
    for key in sorted(groups):
        namesakes = [other for other in groups if other[:2] == key[:2]]
        differences = [key[i] for i in range(2, 6) if len({other[i] for other in namesakes}) > 1]
        label = f"{key[1]} ({', '.join(differences)})" if differences else key[1]
        reporter = reporters[key[0]]
        blocks.append(Block(reporter.prefix + label, reporter, _pairings(groups[key], reporter)))
    return blocks


def _data_name(config: dict[str, Any]) -> str:
    dataset = config["dataset"]
    if dataset["name"] == "file":
        name = Path(dataset["path"]).name
        return "DataFrame" if name.startswith("dataframe-") else name
    return "sim (simulated)" if dataset["name"] == "sim" else str(dataset["name"])


def _pairings(records: list[Record], reporter: Reporter) -> list[Pairing]:
    monitor = Counter(record.result["monitor"] for record in records).most_common(1)[0][0]
    order = [reporter.kind.baseline, *reporter.order]

    def place(name: str) -> tuple[int, str]:
        return (order.index(name) if name in order else len(order), name)

    def namer(section: str) -> Callable[[Record], str]:
        """Two versions of a class get two names."""

        def version(record: Record) -> tuple[str, str]:
            result = record.result
            return result["config"][section]["name"], result["code"].get(section, "")

        versions = Counter(name for name, _ in set(map(version, records)))
        return lambda r: v[0] if versions[(v := version(r))[0]] == 1 else f"{v[0]}@{v[1][:6]}"

    model_of, method_of = namer("model"), namer(reporter.method)
    pairings = [
        Pairing(model, name, _settings(runs), monitor)
        for (model, name), runs in grouped(records, lambda r: (model_of(r), method_of(r))).items()
    ]
    return sorted(pairings, key=lambda pairing: (place(pairing.model), place(pairing.method)))


def _settings(records: list[Record]) -> list[Setting]:
    settings: dict[str, Setting] = {}
    for record in records:
        values = deciding_settings(record.result["config"])
        seed = (values.pop("data_seed"), values.pop("seed"))
        # Two versions of a loss have the same settings, and must not pass for two seeds of one.
        key = digest([values, record.result["code"]])
        settings.setdefault(key, Setting(values, {})).runs[seed] = record
    for setting in settings.values():
        setting.runs = dict(sorted(setting.runs.items()))
    return [settings[key] for key in sorted(settings)]
