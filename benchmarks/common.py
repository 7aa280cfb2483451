"""What the benchmarks share. Point CCFEXP_DATA_DIR at the public data sets.

Their tables are kept in docs/results/benchmarks, where `python -m paper only=pages` reads them.
"""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import pandas as pd

from ccfexp.cli.command import Command
from ccfexp.files import write_text
from ccfexp.recsys.command import COMMAND
from ccfexp.report.document import Table
from ccfexp.report.markdown import table_source
from ccfexp.report.statistics import half_interval
from ccfexp.store.job import Job
from ccfexp.store.record import Record

PEERS = Path(__file__).parent / "peers"
KEPT = Path(__file__).resolve().parents[1] / "docs" / "results" / "benchmarks"
# A child's peak memory starts at its parent's, so a small process stands between.
_METER = """
import resource, subprocess, sys, time
started = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
print(status, time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def plan(runs_dir: Path | str, *settings: str, command: Command = COMMAND) -> Job:
    quiet = [f"runs_dir={runs_dir}", "trainer.enable_progress_bar=false"]
    return command.plan(command.compose([*quiet, *settings]))


def run(runs_dir: Path | str, *settings: str, command: Command = COMMAND) -> Record:
    return command.run(plan(runs_dir, *settings, command=command))


def peer(environment: str, script: str, folder: Path, *arguments: object) -> Any:
    """Run one of peers/ in .venv-ENVIRONMENT; its last line of output is JSON."""
    line = [
        str(Path(f".venv-{environment}/bin/python").absolute()),
        str(PEERS / script),
        *map(str, arguments),
    ]
    own_defaults = {name: value for name, value in os.environ.items() if name != "GOMP_SPINCOUNT"}
    done = subprocess.run(line, cwd=folder, env=own_defaults, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{script} failed:\n{done.stderr[-2000:]}")
    return json.loads(done.stdout.splitlines()[-1])


def ml1m(folder: Path) -> list[str]:
    """ML-1M's settings: the ordered file if the data folder has it, else GroupLens's own."""
    path = plan(folder).settings.data_path / "ml-1m-ordered/ratings.csv.gz"
    return ["dataset=file", f"dataset.path={path}"] if path.exists() else ["dataset=ml1m"]


def seconds_to(level: float, record: Record, metric: str, validating: bool = True) -> float:
    """Set-up and epochs until validation reaches the level; infinite if it never does."""
    elapsed = record.result["seconds"]["prepare"]
    for row in record.folder.read_epochs():
        elapsed += row["seconds/train"] + validating * row["seconds/valid"]
        if row[f"valid/{metric}"] >= level:
            return elapsed
    return np.inf


def show_races(name: str | None, races: dict[str, list[tuple[float, float]]]) -> None:
    """From each race's (the peer's seconds, ours) over the repeats."""
    rows = [
        [
            work,
            *(
                f"{median(side):.3g} s".replace("inf s", "never")
                for side in zip(*pairs, strict=True)
            ),
            spread([theirs / ours for theirs, ours in pairs], digits=1),
        ]
        for work, pairs in races.items()
    ]
    show(name, ["Work", "Peer", "ccfexp", "Times faster"], rows)


def timed_command(
    module: str, *arguments: object, folder: Path, fails: bool = False
) -> tuple[float, float]:
    """Seconds and peak gigabytes of a whole process."""
    line = [sys.executable, "-S", "-c", _METER, sys.executable, "-m", module, *map(str, arguments)]
    done = subprocess.run(line, cwd=folder, capture_output=True, text=True, check=True)
    status, seconds, kilobytes = map(float, done.stdout.split())
    if bool(status) != fails:
        raise RuntimeError(done.stderr[-2000:])
    return seconds, kilobytes * 1024 / 1e9


def spread(values: Sequence[float], unit: str = "", digits: int = 2) -> str:
    """The median, and the range if the values differ."""
    middle, low, high = (
        f"{value:,.{digits}f}" for value in (median(values), min(values), max(values))
    )
    return f"{middle}{unit} ({low} to {high})" if low != high else f"{middle}{unit}"


def estimate(values: list[float] | np.ndarray, form: str) -> str:
    """The mean and its 95% interval."""
    return f"{np.mean(values):{form}} ±{half_interval(values):{form.lstrip('+')}}"


def show(name: str | None, header: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    """Print a table, and keep it for the docs under its name. A partial one has no name."""
    table = Table("", "", "", header, rows)
    print(f"\n{table_source(table)}\n", flush=True)
    if name:
        cells = pd.DataFrame(table.cells(), columns=header)
        write_text(KEPT / f"{name}.csv", cells.to_csv(index=False, lineterminator="\n"))
