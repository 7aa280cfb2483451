"""The commands as functions, for notebooks. Tables may be DataFrames or paths."""

import hashlib
import logging
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal

import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from ccfexp.audit.analysis import Audit, run_audit
from ccfexp.audit.settings import AuditSettings
from ccfexp.config.composition import as_override
from ccfexp.config.validation import check_fields, flatten
from ccfexp.errors import SettingError
from ccfexp.files import atomic_path
from ccfexp.recsys.command import COMMAND
from ccfexp.recsys.finished import Run
from ccfexp.report.collect import collect
from ccfexp.reporters import REPORTERS
from ccfexp.tables.loading import TableSource
from ccfexp.tables.typed import frame_to_arrow

__all__ = ["Audit", "Run", "audit", "load_run", "recommend", "results", "run"]
_log = logging.getLogger(__name__)


def run(
    interactions: TableSource | None = None,
    users: TableSource | None = None,
    randomized: TableSource | None = None,
    *,
    dataset: str | None = None,
    model: str | None = None,
    framework: str | None = None,
    seed: int = 0,
    runs_dir: str | Path = "runs",
    settings: Mapping[str, Any] | None = None,
) -> Run:
    """Train and evaluate one experiment, or open it if it has finished.

    Give `interactions` or name a `dataset`. `settings` takes any command-line key, such as
    `{"framework.omega": 0.3}`.
    """
    tables = {"path": interactions, "users_path": users, "randomized_path": randomized}
    paths = {
        f"dataset.{key}": _stored(table, Path(runs_dir).expanduser())
        for key, table in tables.items()
        if table is not None
    }
    if paths and dataset not in (None, "file"):
        raise SettingError(f"Give tables or dataset={dataset!r}, not both.")
    choices = {"dataset": "file" if paths else dataset, "model": model, "framework": framework}
    values: dict[str, Any] = {key: value for key, value in choices.items() if value is not None}
    values |= {"seed": seed, "runs_dir": runs_dir, **paths, **flatten(settings or {})}
    overrides = [as_override(key, value, key in COMMAND.groups) for key, value in values.items()]
    job = COMMAND.plan(COMMAND.compose(overrides))
    finished = Run(COMMAND.run(job).folder.path, components=job.components)
    for caveat in finished.caveats:
        _log.warning("%s", caveat)
    return finished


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
) -> pd.DataFrame:
    """The columns user, item, rank and score, with ids as text."""
    finished = run if isinstance(run, Run) else Run(run, trust_code)
    return finished.recommend(k, users, hide_seen, as_of)


def audit(
    *,
    users: TableSource,
    recommendations: TableSource | None = None,
    ratings: TableSource | None = None,
    interactions: TableSource | None = None,
    **settings: Any,
) -> Audit:
    """The paradox metrics of lists or of ratings. `settings` are the command's, such as `k=20`."""
    checked = check_fields(AuditSettings, settings)
    return run_audit(users, recommendations, ratings, interactions, checked)


def results(runs_dir: str | Path = "runs") -> pd.DataFrame:
    """One row for each finished, failed or damaged run, with its settings and metrics."""
    return collect(runs_dir, REPORTERS).frame()


def _stored(table: TableSource, runs_dir: Path) -> Path:
    """A DataFrame becomes a file named by its content, and is then read like any other."""
    if not isinstance(table, pd.DataFrame):
        return Path(table)
    buffer = pa.BufferOutputStream()
    parquet.write_table(frame_to_arrow(table), buffer)
    content = memoryview(buffer.getvalue())
    path = runs_dir / ".cache" / f"dataframe-{hashlib.sha256(content).hexdigest()[:16]}.parquet"
    with atomic_path(path) as scratch:
        scratch.write_bytes(content)
    return path
