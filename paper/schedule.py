"""Running whatever the design needs and the ledgers lack."""

import logging
from collections.abc import Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from ccfexp.cli.process import prepare_process
from ccfexp.console import messages
from ccfexp.errors import CcfexpError, RunError
from paper.blocks import Results
from paper.design import StudyRun
from paper.measure import basis, measure

Study = Mapping[str, Results]  # by data set


def forget_stale(study: Study) -> None:
    for name, part in study.items():
        overrides, ledger = part.design.protocol.overrides, part.ledger
        stale = [
            run
            for run, row in ledger.rows.items()
            if row["basis"] != basis(name, run.model, run.framework, overrides)
        ]
        for run in stale:
            del ledger.rows[run]
        if stale:
            messages.print(f"{name}: {len(stale)} runs had other code, data or settings.")


def missing(study: Study) -> list[StudyRun]:
    runs = (run for part in study.values() for run in part.design.runs())
    return [run for run in dict.fromkeys(runs) if run not in study[run.dataset].ledger.rows]


def complete(study: Study, runs_dir: Path, jobs: int) -> None:
    """A failed run stops only those that wait for it, and is raised at the end."""
    running: dict[Future[dict[str, Any]], StudyRun] = {}
    failed: set[StudyRun] = set()
    with ProcessPoolExecutor(
        jobs, get_context("spawn"), prepare_process, (logging.WARNING,)
    ) as pool:
        while True:
            waiting = [run for run in missing(study) if run not in {*running.values(), *failed}]
            for run in waiting[: jobs - len(running)]:
                overrides = study[run.dataset].design.protocol.overrides
                running[pool.submit(measure, run, overrides, runs_dir)] = run
            if not running:
                break
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                run = running.pop(future)
                label = f"{run.dataset} {run.model} {run.framework} {run.settings} seed={run.seed}"
                try:
                    study[run.dataset].ledger.add(run, future.result())
                    messages.print(f"Finished {label}")
                except CcfexpError as error:
                    failed.add(run)
                    messages.print(f"Failed {label}: {error}", style="red")
    if failed:
        raise RunError(f"{len(failed)} runs failed. Repeat the command to try them again.")
