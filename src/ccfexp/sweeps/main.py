"""One `-m` command, from its arguments to its summary."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from hydra.types import HydraContext
from hydra.utils import get_object
from omegaconf import DictConfig, OmegaConf

from ccfexp.caveats import caveats_of
from ccfexp.config.composition import as_override, for_hydra, key_of
from ccfexp.config.validation import check_fields
from ccfexp.console import messages, print_table, results
from ccfexp.errors import RunError
from ccfexp.files import write_text
from ccfexp.store.identity import digest
from ccfexp.store.job import Job
from ccfexp.store.record import Record
from ccfexp.sweeps import engines
from ccfexp.sweeps.grid import Grid
from ccfexp.sweeps.launching import Launching
from ccfexp.sweeps.search import Best, SearchSettings, search

_HOW_IT_RUNS = ("launcher", "threads", "runs_dir", "logger")


def sweep(context: HydraContext, master: DictConfig, arguments: Sequence[str]) -> None:
    sweeper = master.hydra.sweeper
    command = get_object(sweeper.command)
    preset = [f"{key}={value}" for key, value in (sweeper.params or {}).items()]
    arguments = [*for_hydra(preset, command.groups, sweep=True), *arguments]
    # The same command gets the same name, so a repeated sweep stays in its W&B group.
    identity = digest(sorted(a for a in arguments if not key_of(a).startswith(_HOW_IT_RUNS)))
    name = f"sweep-{identity[:8]}"
    runs_dir = Path(str(master.runs_dir)).expanduser().resolve()
    serial = engines.is_serial(master.hydra.launcher)
    shared = {
        "logger.group": master.logger.get("group") or name,
        "threads": master.threads or engines.threads_per_job(master.hydra.launcher),
        "trainer.enable_progress_bar": serial and messages.is_terminal,
    }
    defaults = [f"++{as_override(key, value)}" for key, value in shared.items()]

    grid, launching = Grid(command, context, master), Launching(command, context, master)
    jobs = grid.jobs([*defaults, *arguments])
    if sweeper.search is None:
        messages.print(f"{name}: {len(jobs)} jobs")
        _print_jobs(name, jobs, launching.run(jobs))
    else:
        values = OmegaConf.to_container(sweeper.search, resolve=True)
        settings = check_fields(SearchSettings, values, "search")
        messages.print(f"{name}: {settings.trials} trials of {len(jobs)} jobs")
        _report_search(search(jobs, settings, grid, launching), runs_dir / f"{name}.json")
    _conclude([(launching.labels[f], record) for f, record in launching.records.items()], runs_dir)


def _print_jobs(name: str, jobs: list[Job[Any]], records: list[Record]) -> None:
    rows = []
    for job, record in zip(jobs, records, strict=True):
        result = record.result
        scores = [result.get(split, {}).get(result["monitor"]) for split in ("valid", "test")]
        rows.append([job.label, record.state, *scores])
    monitors = dict.fromkeys(record.result["monitor"] for record in records)
    print_table(f"{name}: {', '.join(monitors)}", ["job", "state", "validation", "test"], rows, 2)


def _report_search(bests: list[Best], path: Path) -> None:
    rows = [
        [best.label, " ".join(f"{key}={value}" for key, value in best.settings.items()), best.value]
        for best in bests
    ]
    print_table("Best settings", ["search", "settings", "validation"], rows, 2)
    write_text(path, json.dumps([asdict(best) for best in bests], indent=1))
    results.print(f"\nWrote {path}")


def _conclude(records: list[tuple[str, Record]], runs_dir: Path) -> None:
    states, holders = Counter(record.state for _, record in records), defaultdict(list)
    for label, record in records:
        for caveat in caveats_of(record.result):
            holders[caveat].append(label)
    for caveat, labels in holders.items():
        some = f" ({'; '.join(labels[:3])}{f'; {len(labels) - 3} more' * (len(labels) > 3)})"
        of_all = len(labels) == len(records) - states["failed"]
        results.print(f"Caveat{'' if of_all else some}: {caveat}", style="yellow")
    results.print(
        f"\n{states['trained']} trained, {states['reused']} already finished, "
        f"{states['failed']} failed; in {runs_dir}"
    )
    for label, record in records:
        if record.state == "failed":
            results.print(f"{label}: {record.result['error']}")
    if states["failed"]:
        raise RunError(f"{states['failed']} jobs failed. Repeating the command tries only those.")
