"""The study behind docs/results.md. If it is interrupted, it goes on where it stopped.

  python -m paper               # what is out of date; then the docs' tables and conf/presets.csv
  python -m paper quick=true    # IPS and CCF on MF, four tests; changes no tracked file
  python -m paper only=check    # are the committed results current? Trains nothing; exits 1 if not
  python -m paper only=pages    # the docs' tables and the presets, from the committed results

  jobs       comparisons at a time, with one thread each (default: one for each core)
  runs_dir   default runs/paper
  out        the report, as HTML, Markdown and LaTeX (default report/paper or report/paper-quick)

MovieLens and Coat are read from $CCFEXP_DATA_DIR, or downloaded.
"""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from joblib import Parallel, delayed

from ccfexp.cli.arguments import parse_arguments
from ccfexp.cli.process import short_errors
from ccfexp.console import results as console
from ccfexp.constraints import PositiveInt
from ccfexp.errors import RunError
from ccfexp.report.output import print_document, write_document
from paper import page
from paper.design import FULL, QUICK, ROOT, Comparison
from paper.measure import basis, measure
from paper.results import COMMITTED, Results


@dataclass(frozen=True, kw_only=True)
class Arguments:
    quick: bool = False
    only: Literal["check", "pages"] | None = None
    jobs: PositiveInt = os.cpu_count() or 1
    runs_dir: Path = Path("runs/paper")
    out: Path | None = None


def stale(results: Results, design: list[Comparison], runs_dir: Path) -> list[Comparison]:
    return [each for each in design if results.basis(each) != basis(each, runs_dir)]


def complete(results: Results, design: list[Comparison], runs_dir: Path, jobs: int) -> None:
    """Each comparison is saved as it finishes."""
    waiting = stale(results, design, runs_dir)
    calls = (delayed(lambda each: (each, measure(each, runs_dir)))(each) for each in waiting)
    finished = Parallel(jobs, return_as="generator_unordered", batch_size=1)(calls)
    for number, (comparison, tables) in enumerate(finished, 1):
        results.replace(comparison, *tables)
        console.print(f"Finished {comparison.name} ({number} of {len(waiting)}).")
    results.keep_only(design)


def check(results: Results, runs_dir: Path) -> None:
    names = [comparison.name for comparison in stale(results, FULL, runs_dir)]
    if names := names or [str(path.relative_to(ROOT)) for path in page.outdated(results)]:
        raise RunError(f"Out of date: {', '.join(names)}. Run make paper.")
    console.print(f"All {len(FULL)} comparisons, the docs' tables and the presets are current.")


def main(arguments: Arguments) -> None:
    quick = arguments.quick and not arguments.only
    results = Results(arguments.runs_dir / "quick" if quick else COMMITTED)
    if arguments.only == "check":
        return check(results, arguments.runs_dir)
    if not arguments.only:
        complete(results, QUICK if quick else FULL, arguments.runs_dir, arguments.jobs)
    out = arguments.out or Path("report/paper-quick" if quick else "report/paper")
    document = page.quick_document(results) if quick else page.study_document(results)
    index = write_document(document, out)
    if not quick:
        page.publish(results, out)
    print_document(document, document.tables[:1])
    console.print(f"\nReport: {index}")


if __name__ == "__main__":
    with short_errors():
        main(parse_arguments(Arguments, __doc__))
