"""All tables and figures, and putting them between the markers of the docs' pages."""

import re
import shutil
from collections.abc import Mapping
from pathlib import Path

from ccfexp.files import write_text
from ccfexp.report.document import Document, Figure
from ccfexp.report.markdown import table_source
from paper import tables
from paper.blocks import Results
from paper.contrasts import question_tables
from paper.figures import study_figures

ROOT = Path(__file__).resolve().parents[1]
RESULTS = ROOT / "docs" / "results"
PAGES = (ROOT / "README.md", ROOT / "docs" / "results.md")


def study_document(study: Mapping[str, Results]) -> Document:
    main = study["ml100k"]
    document = Document("Causal collaborative filtering, reproduced")
    document.parts += [tables.headline_table(main), *question_tables(study)]
    document.parts += [*study_figures(main), tables.best_table(study)]
    if main.design.protocol.longer:
        document.parts.append(tables.histories_table(main))
    document.parts += [*map(tables.table_3, study.values()), tables.table_4(study)]
    return document


def filled(page: str, document: Document) -> str:
    """A table goes between `<!-- table NAME -->` and `<!-- end -->`."""
    sources = {table.name: table_source(table) for table in document.tables}
    return re.sub(
        r"<!-- table (\w+) -->.*?<!-- end -->",
        lambda found: f"<!-- table {found[1]} -->\n{sources[found[1]]}\n<!-- end -->",
        page,
        flags=re.DOTALL,
    )


def publish(document: Document, report: Path) -> None:
    """`report` is the folder that the document was written to."""
    for page in PAGES:
        write_text(page, filled(page.read_text(encoding="utf-8"), document))
    for part in document.parts:
        if isinstance(part, Figure):
            shutil.copy(report / f"{part.name}.png", RESULTS)
