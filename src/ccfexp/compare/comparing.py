"""One comparison, top to bottom."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from ccfexp.compare.design import CompareSettings, Design, design, for_search
from ccfexp.config.settings import LoggerSettings
from ccfexp.console import messages
from ccfexp.errors import RunError
from ccfexp.recsys.command import COMMAND
from ccfexp.recsys.report import REPORTER
from ccfexp.report.build import build_report, check_metrics
from ccfexp.report.collect import Collection
from ccfexp.report.document import Table
from ccfexp.report.publishing import Report, publish
from ccfexp.report.settings import Questions
from ccfexp.report.verdicts import direction
from ccfexp.store.job import Job
from ccfexp.store.record import Record
from ccfexp.sweeps.main import in_words, search_of, write_record
from ccfexp.sweeps.search import Search, Study
from ccfexp.sweeps.session import Session, opened


@dataclass(frozen=True)
class Experiments:
    """A comparison's runs, before anything is judged."""

    search: Search
    collection: Collection  # the winners' repeats
    questions: Questions
    logger: LoggerSettings


def compare(overrides: Sequence[str], settings: CompareSettings) -> Report:
    """`overrides` are a run's settings, as on the command line."""
    done = experiment(overrides, settings)
    document, notes = build_report(done.collection, done.questions), done.search.notes
    document.parts = [part for part in document.parts if not part.name.endswith("_settings")]
    document.parts.append(_search_table(done.search))
    document.answers = [replace(a, remarks=[*a.remarks, *notes]) for a in document.answers]
    return publish(document, settings.out, done.logger)


def experiment(overrides: Sequence[str], settings: CompareSettings) -> Experiments:
    for metric in settings.metrics:
        direction(REPORTER.directions, metric)
    with opened(COMMAND, for_search(overrides, settings), "compare") as session:
        plan = design(session, settings.floors)
        search = search_of(plan.jobs, session)
        _tune(search, plan, settings)
        write_record(search, session)
        repeats = {s: _repeats(search, s, settings.repeats) for s in search.studies if s.tried}
        session.launching.run([job for jobs in repeats.values() for job in jobs])
        collection = _collect(search, repeats, plan, session)

    asked = any(job.names[-1] == REPORTER.floor_method for job in plan.methods)
    questions = Questions(
        metrics=settings.metrics, margin=settings.margin, pool_data_seeds=True, judge_floor=asked
    )
    logger = replace(plan.methods[0].settings.logger, group=session.group)
    return Experiments(search, collection, questions, logger)


def _tune(search: Search, plan: Design, settings: CompareSettings) -> None:
    counts = [search.trials_of(study) + settings.repeats for study in search.studies]
    messages.print(
        f"{sum(counts)} runs: up to {settings.trials} trials and {settings.repeats} repeats of "
        f"each of {len(counts)} pairs of model and framework."
    )
    rounds, started = search.rounds(), time.perf_counter()
    first = next(rounds)
    _require_originals(plan, {s.seeds[0].identity: s.error for s in search.studies})
    check_metrics(settings.metrics, list(first[0].result["test"]))
    seconds = [record.result.get("seconds", {}).get("total", 0) for record in first]
    # Less than their sum has passed if runs go side by side. Start-up and queues add to it.
    trained = sum(s for s, record in zip(seconds, first, strict=True) if not record.reused)
    pace = min(1, (time.perf_counter() - started) / trained) if trained else 1
    left = pace * sum(s * (count - 1) for s, count in zip(seconds, counts, strict=True))
    spent = f"{left:.0f} s" if left < 100 else f"{left / 60:.0f} min"
    messages.print(f"The other runs will take about {spent}, less any that have finished before.")
    for _ in rounds:
        pass


def _require_originals(plan: Design, errors: dict[str, str]) -> None:
    for job in plan.originals:
        if error := errors.get(job.identity):
            raise RunError(
                f"Nothing can be compared, since {job.names[1]}'s Original failed. {error}"
            )


def _repeats(search: Search, study: Study, count: int) -> list[Job[Any]]:
    """The winner on fresh seeds and splits, whose tests leave out the rows that chose it."""
    first = study.seeds[0].settings
    return [
        job
        for number in range(1, count + 1)
        for seeds in [{"seed": first.seed + number, "data_seed": first.data_seed + number}]
        for job in search.jobs_with(
            study, study.best[1] | seeds | {"dataset.tuning_seed": first.data_seed}
        )
    ]


def _collect(
    search: Search, repeats: dict[Study, list[Job[Any]]], plan: Design, session: Session
) -> Collection:
    """A method that failed on any repeat gets no figure from the others."""
    records = session.launching.records
    collection = Collection({REPORTER.kind.name: REPORTER})
    collection.records = [record for record in records.values() if record.state == "failed"]
    errors = {}
    for study in search.studies:
        own: list[Record] = [records[job.folder] for job in repeats.get(study, ())]
        failures = [record.result["error"] for record in own if record.state == "failed"]
        if own and not failures:
            collection.records += own
        else:
            errors[study.seeds[0].identity] = failures[0] if failures else study.error
    _require_originals(plan, errors)
    collection.lost = {
        (job.names[1], job.names[2]): errors[job.identity]
        for job in plan.methods
        if job.identity in errors
    }
    return collection


def _search_table(search: Search) -> Table:
    rows = [
        [*study.seeds[0].names[1:], in_words(study.best_settings), len(study.tried), study.best[0]]
        for study in search.studies
    ]
    monitor = search.studies[0].seeds[0].monitor
    return Table(
        "search",
        "Chosen settings",
        "The best trial on the validation rows of one split. Those rows test nothing above.",
        ["model", "method", "setting", "trials", f"validation {monitor}"],
        rows,
        labels=3,
    )
