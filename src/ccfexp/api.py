"""The commands as functions, for notebooks. Tables may be DataFrames or paths."""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from ccfexp.audit.analysis import Audit, run_audit
from ccfexp.audit.lists import Sources
from ccfexp.audit.settings import AuditSettings
from ccfexp.cli.values import for_one_run, overrides_for
from ccfexp.compare.design import CompareSettings
from ccfexp.config.settings import LoggerSettings
from ccfexp.config.validation import check_fields
from ccfexp.gating.command import COMMAND as GATING
from ccfexp.gating.finished import GatingRun
from ccfexp.recsys.command import COMMAND
from ccfexp.recsys.finished import Run
from ccfexp.report.build import build_report
from ccfexp.report.collect import Collection, collect
from ccfexp.report.publishing import Report, publish
from ccfexp.report.settings import Questions
from ccfexp.reporters import REPORTERS
from ccfexp.sweeps.main import run_all
from ccfexp.sweeps.session import opened
from ccfexp.tables.loading import TableSource

__all__ = [
    *("Audit", "Report", "Run", "audit", "compare", "load_run", "recommend", "report", "results"),
    *("GatingRun", "decide", "run", "sweep", "train_gate"),
]
_log = logging.getLogger(__name__)
Choice = str | Callable[..., Any]  # a name, file.py:Class, or the class itself


def run(
    interactions: TableSource | None = None,
    users: TableSource | None = None,
    randomized: TableSource | None = None,
    *,
    dataset: str | None = None,
    model: Choice | None = None,
    framework: Choice | None = None,
    seed: int = 0,
    runs_dir: str | Path = "runs",
    settings: Mapping[str, Any] | None = None,
) -> Run:
    """Train and evaluate one experiment, or open it if it has finished.

    Give `interactions` or name a `dataset`. `settings` takes any command-line key of one run, such
    as `{"framework.omega": 0.3}`.
    """
    named = {"dataset": dataset, "model": model, "framework": framework, "seed": seed}
    overrides = overrides_for((interactions, users, randomized), named, runs_dir, settings)
    job = COMMAND.plan(COMMAND.compose(for_one_run(overrides)))
    finished = Run(COMMAND.run(job).folder.path, components=job.components)
    for caveat in finished.caveats:
        _log.warning("%s", caveat)
    return finished


def sweep(
    interactions: TableSource | None = None,
    users: TableSource | None = None,
    randomized: TableSource | None = None,
    *,
    dataset: str | Sequence[str] | None = None,
    model: Choice | Sequence[Choice] | None = None,
    framework: Choice | Sequence[Choice] | None = None,
    seed: int | Iterable[int] = 0,
    grid: Mapping[str, Iterable[Any]] | None = None,
    runs_dir: str | Path = "runs",
    settings: Mapping[str, Any] | None = None,
) -> pd.DataFrame:
    """Run every combination, and return the rows of `results` for them, failed ones included.

    `grid` lists the values of further keys. `settings` may name a launcher or a search.
    """
    named = {"dataset": dataset, "model": model, "framework": framework, "seed": seed}
    tables = (interactions, users, randomized)
    with opened(
        COMMAND, overrides_for(tables, named | {**(grid or {})}, runs_dir, settings)
    ) as session:
        run_all(session)
    return Collection(REPORTERS, list(session.launching.records.values())).frame()


def compare(
    interactions: TableSource | None = None,
    users: TableSource | None = None,
    randomized: TableSource | None = None,
    *,
    framework: Choice | Sequence[Choice],
    dataset: str | None = None,
    model: Choice | Sequence[Choice] | None = None,
    seed: int = 0,
    runs_dir: str | Path = "runs",
    settings: Mapping[str, Any] | None = None,
    **own: Any,
) -> Report:
    """Whether each framework helps. `own` are trials, repeats, metrics, margin, floors and out."""
    from ccfexp.compare import comparing

    named = {"dataset": dataset, "model": model, "framework": framework, "seed": seed}
    checked = check_fields(
        CompareSettings, {k: str(v) if isinstance(v, Path) else v for k, v in own.items()}
    )
    overrides = overrides_for((interactions, users, randomized), named, runs_dir, settings)
    return comparing.compare(overrides, checked)


def report(
    runs_dir: str | Path = "runs", out: str | Path | None = "report", **questions: Any
) -> Report:
    """`questions` are metrics, margin and pool_data_seeds."""
    document = build_report(collect(runs_dir, REPORTERS), check_fields(Questions, questions))
    return publish(document, out, LoggerSettings())


def train_gate(
    log: TableSource | None = None,
    *,
    dataset: str | None = None,
    objective: str = "effect",
    seed: int = 0,
    runs_dir: str | Path = "runs",
    settings: Mapping[str, Any] | None = None,
) -> GatingRun:
    """Learn whom to show from a `log` or a named `dataset`, or open the run if it has finished."""
    named = {"dataset": dataset, "objective": objective, "seed": seed}
    overrides = for_one_run(overrides_for((log,), named, runs_dir, settings))
    finished = GatingRun(GATING.run(GATING.plan(GATING.compose(overrides))).folder.path, True)
    for caveat in finished.caveats:
        _log.warning("%s", caveat)
    return finished


def decide(
    run: GatingRun | str | Path,
    users: TableSource,
    budget: float | None = None,
    trust_code: bool = False,
) -> pd.DataFrame:
    """The columns user, score and decision, and the objective's own."""
    return (run if isinstance(run, GatingRun) else GatingRun(run, trust_code)).decide(users, budget)


def load_run(folder: str | Path, trust_code: bool = False) -> Run:
    """Recommending from a run of someone's own class executes its code, so it needs trust."""
    return Run(folder, trust_code)


def recommend(
    run: Run | str | Path,
    k: int = 10,
    users: Iterable[object] | None = None,
    hide_seen: bool | None = None,
    as_of: Literal["latest", "test"] = "latest",
    trust_code: bool = False,
    histories: TableSource | None = None,
) -> pd.DataFrame:
    """The columns user, item, rank and score, with ids as text."""
    finished = run if isinstance(run, Run) else Run(run, trust_code)
    return finished.recommend(k, users, hide_seen, as_of, histories)


def audit(
    *,
    users: TableSource | None = None,
    recommendations: TableSource | None = None,
    ratings: TableSource | None = None,
    interactions: TableSource | None = None,
    held_out: TableSource | None = None,
    baseline: TableSource | None = None,
    **settings: Any,
) -> Audit:
    """The paradox and accuracy of any lists. `settings` are the command's, such as `k=20`."""
    sources = Sources(users, recommendations, ratings, interactions, held_out, baseline)
    return run_audit(sources, check_fields(AuditSettings, settings))


def results(runs_dir: str | Path = "runs") -> pd.DataFrame:
    """One row for each finished, failed or damaged run, with its settings and metrics."""
    return collect(runs_dir, REPORTERS).frame()
