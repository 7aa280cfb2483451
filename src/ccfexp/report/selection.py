"""Sorting runs into comparable groups, and choosing each cell's setting on validation data."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ccfexp.report.collect import Record
from ccfexp.report.statistics import half_interval
from ccfexp.runner.identity import deciding_settings, digest

T = TypeVar("T")
BASELINES = ("original", "naive")
_ORDER = (
    *("pop", "mf", "gru4rec", "ncr", "sasrec"),
    *BASELINES,
    *("cause", "ips", "dcf", "dice", "macr", "ccf_k1", "ccf_d1", "ccf_r1r", "ccf_r1n", "ccf_c"),
)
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


@dataclass
class Cell:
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
    kind: str
    cells: list[Cell]

    @property
    def example(self) -> dict[str, Any]:
        return next(iter(self.cells[0].chosen.runs.values())).result

    @property
    def monitor(self) -> str:
        return self.cells[0].monitor

    @property
    def few_users(self) -> bool:
        return any(cell.chosen.few_users for cell in self.cells)

    def by_model(self) -> dict[str, list[Cell]]:
        return grouped(self.cells, lambda cell: cell.model)

    def baseline(self, model: str) -> Cell | None:
        return next((c for c in self.cells if c.model == model and c.method in BASELINES), None)


def grouped(things: Iterable[T], key: Callable[[T], Any]) -> dict[Any, list[T]]:
    groups: dict[Hashable, list[T]] = defaultdict(list)
    for thing in things:
        groups[key(thing)].append(thing)
    return dict(groups)


def make_blocks(records: Sequence[Record], pool_data_seeds: bool = False) -> list[Block]:
    def identity(record: Record) -> tuple[str, ...]:
        result, config = record.result, record.result["config"]
        pooled = pool_data_seeds and result["kind"] == "gating"
        return (
            result["kind"],
            _data_name(config),
            "" if pooled else f"data_seed {config['data_seed']}",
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
        label = f"gating on {label}" if key[0] == "gating" else label
        blocks.append(Block(label, key[0], _cells(groups[key])))
    return blocks


def _data_name(config: dict[str, Any]) -> str:
    dataset = config["dataset"]
    if dataset["name"] == "file":
        name = Path(dataset["path"]).name
        return "DataFrame" if name.startswith("dataframe-") else name
    return "sim (simulated)" if dataset["name"] == "sim" else str(dataset["name"])


def _cells(records: list[Record]) -> list[Cell]:
    method = "framework" if "framework" in records[0].result["config"] else "objective"
    monitor = _shared_monitor(records)

    def namer(section: str) -> Callable[[Record], str]:
        """Two versions of a user's class get two names."""

        def version(record: Record) -> tuple[str, str]:
            result = record.result
            return result["config"][section]["name"], result["code"].get(section, "")

        versions = Counter(name for name, _ in set(map(version, records)))
        return lambda r: v[0] if versions[(v := version(r))[0]] == 1 else f"{v[0]}@{v[1][:6]}"

    model_of, method_of = namer("model"), namer(method)
    cells = [
        Cell(model, name, _settings(runs), monitor)
        for (model, name), runs in grouped(records, lambda r: (model_of(r), method_of(r))).items()
    ]
    return sorted(cells, key=lambda cell: (_place(cell.model), _place(cell.method)))


def _shared_monitor(records: list[Record]) -> str:
    return str(Counter(record.result["monitor"] for record in records).most_common(1)[0][0])


def _settings(records: list[Record]) -> list[Setting]:
    settings: dict[str, Setting] = {}
    for record in records:
        values = deciding_settings(record.result["config"])
        seed = (values.pop("data_seed"), values.pop("seed"))
        settings.setdefault(digest(values), Setting(values, {})).runs[seed] = record
    for setting in settings.values():
        setting.runs = dict(sorted(setting.runs.items()))
    return [settings[key] for key in sorted(settings)]


def _place(name: str) -> tuple[int, str]:
    return (_ORDER.index(name) if name in _ORDER else len(_ORDER), name)
