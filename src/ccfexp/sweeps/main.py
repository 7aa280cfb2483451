"""One `-m` command, from its session to its summary."""

import json
from collections import Counter, defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from omegaconf import OmegaConf

from ccfexp.caveats import caveats_of
from ccfexp.config.validation import check_fields
from ccfexp.console import messages, print_table, results
from ccfexp.errors import RunError
from ccfexp.files import write_text
from ccfexp.store.identity import digest
from ccfexp.store.job import Job
from ccfexp.store.record import Record
from ccfexp.sweeps.session import Session

if TYPE_CHECKING:
    from ccfexp.sweeps.search import Search


def sweep(session: Session) -> None:
    run_all(session)
    launching = session.launching
    _conclude([(launching.labels[f], r) for f, r in launching.records.items()], session.runs_dir)


def run_all(session: Session) -> None:
    """The outcome is in `session.launching.records`."""
    jobs, name = session.jobs(), session.name
    if session.master.hydra.sweeper.search is None:
        messages.print(f"{name}: {len(jobs)} jobs")
        _print_jobs(name, jobs, session.launching.run(jobs))
        return
    search = search_of(jobs, session)
    messages.print(f"{name}: {search.settings.trials} trials of {len(jobs)} jobs")
    for _ in search.rounds():
        pass
    rows = [[s.label, in_words(s.best_settings), s.best[0]] for s in search.studies]
    print_table("Best settings", ["search", "settings", "validation"], rows, 2)
    results.print(f"\nWrote {write_record(search, session)}")


def search_of(jobs: list[Job[Any]], session: Session) -> "Search":
    from ccfexp.sweeps.search import Search, SearchSettings

    values = OmegaConf.to_container(session.master.hydra.sweeper.search, resolve=True)
    return Search(jobs, check_fields(SearchSettings, values, "search"), session)


def write_record(search: "Search", session: Session) -> Path:
    """It is named by all the runs that it chose from, so no other search can replace it."""
    runs = sorted(folder.path.name for folder in session.launching.records)
    path = session.runs_dir / f"{session.name}-{digest(runs)[:8]}.json"
    bests = [
        {"label": study.label, "value": study.best[0], "settings": study.best_settings}
        for study in search.studies
    ]
    write_text(path, json.dumps(bests, indent=1))
    return path


def in_words(settings: dict[str, Any]) -> str:
    return " ".join(f"{key}={value}" for key, value in settings.items())


def _print_jobs(name: str, jobs: list[Job[Any]], records: list[Record]) -> None:
    rows = []
    for job, record in zip(jobs, records, strict=True):
        result = record.result
        scores = [result.get(split, {}).get(result["monitor"]) for split in ("valid", "test")]
        rows.append([job.label, record.state, *scores])
    monitors = dict.fromkeys(record.result["monitor"] for record in records)
    print_table(f"{name}: {', '.join(monitors)}", ["job", "state", "validation", "test"], rows, 2)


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
