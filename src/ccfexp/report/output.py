"""Showing a document in the terminal, and writing it in every format."""

import base64
import csv
import io
import json
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import jinja2

from ccfexp.console import print_table, results
from ccfexp.errors import SettingError
from ccfexp.files import atomic_path, write_text
from ccfexp.report import latex, markdown
from ccfexp.report.document import Document, Figure, Table
from ccfexp.tables.writing import inert

_MANIFEST = ".ccfexp-files.json"
_FIGURE_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "figure.constrained_layout.wspace": 0.06,
    "legend.frameon": False,
    "lines.markersize": 4,
    "pdf.fonttype": 42,  # publishers refuse the default Type 3 fonts
    "text.parse_math": False,  # a user's dollar signs stay text
}


def print_document(document: Document, tables: Iterable[Table]) -> None:
    for answer in document.answers:
        results.print(f"\n{answer.title}", style="bold")
        for line in (*answer.findings, "", *answer.remarks):
            results.print(str(line))
    shown: set[str] = set()
    for table in tables:
        print_table(table.title, table.header, table.cells(), table.labels)
        for caveat in table.caveats:
            if caveat not in shown:
                results.print(caveat, style="yellow")
        shown.update(table.caveats)
    if document.notes:
        results.print()
    for note in document.notes:
        results.print(note)


def write_document(document: Document, out: Path) -> Path:
    """Replace an earlier document in `out`, and nothing else. Returns the HTML page."""
    texts = {
        "report.md": markdown.document_source(document),
        "report.tex": latex.document_source(document),
        **{f"{table.name}.tex": latex.table_source(table) for table in document.tables},
        **{f"{table.name}.csv": _csv(table) for table in document.tables},
        **document.files,
    }
    figures = document.figures
    pictures = [f"{figure.name}.{kind}" for figure in figures for kind in ("png", "pdf")]
    _claim(out, {*texts, *pictures, "index.html"})
    for name, text in texts.items():
        write_text(out / name, text)
    images = {
        figure.name: base64.b64encode(save_figure(figure, out)).decode() for figure in figures
    }
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("ccfexp.report", ""), autoescape=True
    )
    page = environment.get_template("page.html.jinja").render(document=document, images=images)
    write_text(out / "index.html", page)
    return out / "index.html"


def save_figure(figure: Figure, out: Path) -> bytes:
    """Write it as PNG and PDF, and return the PNG."""
    import matplotlib
    from matplotlib.figure import Figure as Canvas

    with matplotlib.rc_context(_FIGURE_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        canvas = Canvas(figsize=figure.size, layout="constrained")
        figure.draw(canvas)
        for kind in ("png", "pdf"):
            with atomic_path(out / f"{figure.name}.{kind}") as scratch:
                canvas.savefig(scratch, dpi=160)
            canvas.set_layout_engine("none")  # the layout is settled, and costs a whole drawing
    return (out / f"{figure.name}.png").read_bytes()


def _claim(out: Path, names: set[str]) -> None:
    manifest = out / _MANIFEST
    ours = set(json.loads(manifest.read_text("utf-8"))) if manifest.exists() else set()
    if foreign := sorted(name for name in names - ours if (out / name).exists()):
        raise SettingError(f"{out / foreign[0]} is not from an earlier report; choose another out.")
    for name in ours - names:
        (out / Path(name).name).unlink(missing_ok=True)
    write_text(manifest, json.dumps(sorted(names)))


def with_caveats(table: Table, rows: list[Any]) -> list[Any]:
    """For formats with no room beside a table, they become a column. Row 0 is the header."""
    if not table.caveats:
        return rows
    return [[*rows[0], "caveats"], *([*row, " ".join(table.caveats)] for row in rows[1:])]


def _csv(table: Table) -> str:
    """These files are opened in spreadsheets, so no text may start a formula."""
    rows: list[Any] = [table.header, *table.rows]
    if table.data is not None:
        values = table.data.astype(object).where(table.data.notna(), None)
        rows = [list(values), *values.itertuples(index=False)]
    rows = with_caveats(table, rows)
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows(
        [
            value if value is None or isinstance(value, int | float) else inert(str(value))
            for value in row
        ]
        for row in rows
    )
    return buffer.getvalue()
