"""All tables and figures, and putting them between the markers of the docs' pages."""

import re
import shutil
from pathlib import Path

import pandas as pd

from benchmarks.common import KEPT
from ccfexp.config.presets import PRESETS
from ccfexp.files import write_text
from ccfexp.report.document import Document, Table
from ccfexp.report.markdown import table_source
from paper import figures, tables
from paper.answers import answers_table
from paper.design import QUICK, ROOT
from paper.presets import presets
from paper.results import COMMITTED, Results

PAGES = (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))
MARKED = re.compile(r"<!-- table ([\w ]+) -->.*?<!-- end -->", re.DOTALL)


def study_document(results: Results) -> Document:
    document = Document("Which causal methods help", parts=[answers_table(results)])
    document.parts += [*figures.all_figures(results), *tables.all_tables(results)]
    return document


def quick_document(results: Results) -> Document:
    table, figure = tables.verdicts_table("quick", results, QUICK), figures.verdicts_figure(results)
    return Document("Which causal methods help MF", parts=[table, figure])


def outdated(results: Results) -> dict[Path, str]:
    """The files that the results and the benchmarks' tables fill, if they would change."""
    known = {table.name: table for table in study_document(results).tables}

    def filled(marker: re.Match[str]) -> str:
        table = known.get(marker[1]) or _benchmarks(marker[1].split())
        return f"<!-- table {marker[1]} -->\n{table_source(table)}\n<!-- end -->"

    texts = {page: MARKED.sub(filled, page.read_text("utf-8")) for page in PAGES}
    texts[PRESETS] = presets(results)
    return {path: text for path, text in texts.items() if text != path.read_text("utf-8")}


def _benchmarks(names: list[str]) -> Table:
    """One below the other."""
    kept = [pd.read_csv(KEPT / f"{n}.csv", header=None, dtype=str, na_filter=False) for n in names]
    rows = [row for table in kept for row in table.to_numpy().tolist()[1:]]
    return Table("", "", "", kept[0].iloc[0].tolist(), rows)


def publish(results: Results, report: Path) -> None:
    """`report` is the folder that the document was written to."""
    for path, text in outdated(results).items():
        write_text(path, text)
    for figure in figures.all_figures(results):
        shutil.copy(report / f"{figure.name}.png", COMMITTED)
