"""Which runs the study consists of. Every choice among them reads validation data only."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Any

MODELS = ("mf", "gru4rec", "ncr")
CCF = ("ccf_k1", "ccf_d1", "ccf_r1r", "ccf_r1n", "ccf_c")
FRAMEWORKS = ("original", "cause", "ips", "dcf", "dice", "macr", *CCF)
Settings = Mapping[str, Any]


def _each(values: tuple[float, ...], *keys: str) -> list[Settings]:
    return [dict.fromkeys(keys, value) for value in values]


# Three trials for each framework, of the setting that decides how strongly it acts.
_STRENGTHS = {
    "cause": _each((0.001, 0.03, 1), "framework.weight"),
    "ips": _each((0.1, 0.3, 1), "framework.eta"),
    "dcf": _each((5, 20, 50), "framework.factors"),
    "dice": _each((0.01, 0.1, 1), "framework.alpha"),
    "macr": _each((0.001, 0.01, 0.1), "framework.alpha", "framework.beta"),
    **dict.fromkeys(CCF[:-1], _each((0.03, 0.1, 0.3), "framework.omega")),
    "ccf_c": _each((0.1, 0.3, 1), "framework.omega"),
}
KEEP_ALL = 101  # a k that switches selection off
FAINT_OMEGA = 0.001  # measures the constraint while hardly enforcing it
# Figures 4 to 6 move one setting at a time away from the chosen one.
CURVES: dict[str, dict[str, tuple[float, ...]]] = {
    "ccf_r1r": {"omega": (FAINT_OMEGA, 1, 3), "k": (10, KEEP_ALL), "epsilon": (0.3, 3)},
    "ccf_c": {"omega": (FAINT_OMEGA, 3, 10), "radius": (0.3, 3), "epsilon": (0.05, 0.5)},
}


@dataclass(frozen=True)
class StudyRun:
    dataset: str
    model: str
    framework: str = "original"
    settings: str = ""  # as typed on a command line, in order of key
    seed: int = 0

    @property
    def values(self) -> dict[str, float]:
        pairs = (pair.split("=") for pair in self.settings.split())
        return {key: float(value) if "." in value else int(value) for key, value in pairs}

    def updated(self, settings: Settings) -> "StudyRun":
        pairs = sorted({**self.values, **settings}.items())
        return replace(self, settings=" ".join(f"{key}={value}" for key, value in pairs))

    def seeded(self, count: int) -> list["StudyRun"]:
        return [replace(self, seed=seed) for seed in range(count)]


@dataclass(frozen=True, kw_only=True)
class Protocol:
    """How one data set is studied."""

    decays: Mapping[str, tuple[float, ...]]  # the Original's three trials, for each model
    seeds: Mapping[str, int]
    tuning_seeds: int = 1
    base: Settings = field(default_factory=dict)  # shared by all trials, and shipped with them
    overrides: tuple[str, ...] = ()  # for the study alone
    no_slack: tuple[str, ...] = ()  # models whose scores move less than CCF's default epsilon
    curve_seeds: Mapping[str, int] = field(default_factory=dict)
    # Models and history lengths beyond the paper's, with the Original's three trials.
    longer: Mapping[tuple[str, int], tuple[float, ...]] = field(default_factory=dict)


_COAT = Protocol(
    decays={"mf": (1.5, 3, 6), "gru4rec": (0.1, 0.3, 1), "ncr": (1, 3, 10)},
    seeds=dict.fromkeys(MODELS, 10),
    tuning_seeds=2,
    base={"training.steps_per_epoch": 14},
    overrides=("evaluation.paradox.curve=[]",),
    no_slack=("ncr",),
)
FULL = {
    "ml100k": Protocol(
        decays={"mf": (0.3, 0.45, 0.7), "gru4rec": (0.09, 0.18, 0.36), "ncr": (0.05, 0.1, 0.2)},
        seeds=dict.fromkeys((*MODELS, "sasrec"), 5),
        curve_seeds={"mf": 3, "gru4rec": 3, "ncr": 1},
        longer={
            ("gru4rec", 30): (0.045, 0.09, 0.18),
            ("sasrec", 20): (0.25, 0.5, 1),
            ("sasrec", 50): (0.25, 0.5, 1),
        },
    ),
    "coat": replace(_COAT, overrides=(*_COAT.overrides, "dataset.randomized_valid_share=0.3")),
    "coat_paper": _COAT,
}
# MF alone, with the same trials.
QUICK = {
    name: replace(
        protocol,
        decays={"mf": protocol.decays["mf"]},
        seeds={"mf": 3},
        curve_seeds={"mf": 1} if protocol.curve_seeds else {},
        longer={},
    )
    for name, protocol in FULL.items()
}


@dataclass(frozen=True)
class Design:
    """One data set's runs, as far as the finished ones determine them. A row is a run at seed 0."""

    dataset: str
    protocol: Protocol
    validation: Callable[[StudyRun], float | None]  # None until the run has finished

    @property
    def models(self) -> list[str]:
        return list(self.protocol.decays)

    def trials(self, model: str, framework: str) -> list[StudyRun]:
        """A framework's trials start from the Original's choice."""
        if framework == "original":
            return self._decay_trials(model, self.protocol.decays[model])
        if not (original := self.chosen(model, "original")):
            return []
        start = replace(original, framework=framework)
        if framework in CCF and model in self.protocol.no_slack:
            start = start.updated({"framework.epsilon": 0})
        return [start.updated(option) for option in _STRENGTHS[framework]]

    def _decay_trials(self, model: str, decays: tuple[float, ...]) -> list[StudyRun]:
        start = StudyRun(self.dataset, model).updated(self.protocol.base)
        return [start.updated({"training.weight_decay": decay}) for decay in decays]

    def chosen(self, model: str, framework: str) -> StudyRun | None:
        return self.best_of(self.trials(model, framework), self.protocol.tuning_seeds)

    def best_of(self, rows: list[StudyRun], seeds: int) -> StudyRun | None:
        """By mean validation nDCG@10; None while any of the runs is missing."""
        means = {}
        for row in rows:
            scores = [self.validation(run) for run in row.seeded(seeds)]
            if None in scores:
                return None
            means[row] = fmean(score for score in scores if score is not None)
        return max(means, key=means.__getitem__, default=None)

    def table_rows(self, model: str) -> list[StudyRun]:
        return [row for name in FRAMEWORKS if (row := self.chosen(model, name))]

    def curve_rows(self, model: str, framework: str) -> list[StudyRun]:
        if not (chosen := self.chosen(model, framework)):
            return []
        return self.trials(model, framework) + [
            chosen.updated({f"framework.{key}": value})
            for key, values in CURVES[framework].items()
            for value in values
        ]

    def unselected(self, model: str) -> StudyRun | None:
        chosen = self.chosen(model, "ccf_r1r")
        return chosen and chosen.updated({"framework.k": KEEP_ALL})

    def longer_trials(self, model: str, history: int) -> list[StudyRun]:
        trials = self._decay_trials(model, self.protocol.longer[model, history])
        return [trial.updated({"model.history": history}) for trial in trials]

    def longer_rows(self) -> list[StudyRun]:
        """Each without CCF, and with the variant and weight that were best for GRU4Rec."""
        if not self.protocol.longer or len(tuned := self.table_rows("gru4rec")) < len(FRAMEWORKS):
            return []
        ccf = self.best_of(tuned[-len(CCF) :], self.protocol.tuning_seeds)
        assert ccf is not None
        rows, weight = [], {"framework.omega": ccf.values["framework.omega"]}
        for model, history in self.protocol.longer:
            trials = self.longer_trials(model, history)
            if plain := self.best_of(trials, self.protocol.tuning_seeds):
                rows += [plain, replace(plain, framework=ccf.framework).updated(weight)]
        return rows

    def best(self, model: str) -> StudyRun | None:
        """Over all frameworks and history lengths, with every seed."""
        rows = self.table_rows(model) if model in self.models else []
        rows += [row for row in self.longer_rows() if row.model == model]
        return self.best_of(rows, self.protocol.seeds.get(model, 0))

    def runs(self) -> Iterator[StudyRun]:
        """Those that others wait for come first, and the figures last."""
        protocol = self.protocol
        for framework in FRAMEWORKS:
            for model in self.models:
                for trial in self.trials(model, framework):
                    yield from trial.seeded(protocol.tuning_seeds)
        for model, history in protocol.longer:
            for trial in self.longer_trials(model, history):
                yield from trial.seeded(protocol.tuning_seeds)
        yield StudyRun(self.dataset, "pop")
        table = [row for model in self.models for row in self.table_rows(model)]
        unselected = [row for model in self.models if (row := self.unselected(model))]
        for row in table + self.longer_rows() + unselected:
            yield from row.seeded(protocol.seeds[row.model])
        for model, seeds in protocol.curve_seeds.items():
            for framework in CURVES:
                for row in self.curve_rows(model, framework):
                    yield from row.seeded(seeds)
