"""Reproduce the CCF paper's experiments. An interrupted study goes on where it stopped.

  python -m paper               # everything; updates docs/results* and the presets in conf/
  python -m paper quick=true    # MF alone with three seeds; changes no tracked file

  jobs       runs at a time, with one thread each (default: one for each core)
  runs_dir   default runs/paper
  out        the report, as HTML, Markdown and LaTeX (default report/paper or report/paper-quick)

ML-100K and Coat are read from $CCFEXP_DATA_DIR, or downloaded.
"""

import os
from dataclasses import dataclass
from pathlib import Path

from ccfexp.cli.arguments import parse_arguments
from ccfexp.cli.process import short_errors
from ccfexp.config.presets import PRESETS
from ccfexp.console import results
from ccfexp.constraints import PositiveInt
from ccfexp.files import write_text
from ccfexp.report.output import print_document, write_document
from paper import page
from paper.blocks import Results
from paper.design import FULL, QUICK
from paper.presets import presets
from paper.references import write_references
from paper.schedule import complete, forget_stale


@dataclass(frozen=True, kw_only=True)
class Arguments:
    quick: bool = False
    jobs: PositiveInt = os.cpu_count() or 1
    runs_dir: Path = Path("runs/paper")
    out: Path | None = None


def main(arguments: Arguments) -> None:
    protocols = QUICK if arguments.quick else FULL
    ledgers = arguments.runs_dir / "quick" if arguments.quick else page.RESULTS
    out = arguments.out or Path("report/paper-quick" if arguments.quick else "report/paper")
    study = {name: Results.open(name, protocol, ledgers) for name, protocol in protocols.items()}
    forget_stale(study)
    complete(study, arguments.runs_dir, arguments.jobs)
    write_references(protocols, arguments.runs_dir, ledgers)

    document = page.study_document(study)
    index = write_document(document, out)
    if not arguments.quick:
        page.publish(document, out)
        write_text(PRESETS, presets({name: part.design for name, part in study.items()}))
    print_document(document, document.tables[:1])
    results.print(f"\nReport: {index}")


if __name__ == "__main__":
    with short_errors():
        main(parse_arguments(Arguments, __doc__))
