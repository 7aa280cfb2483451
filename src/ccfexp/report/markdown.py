"""A report as Markdown."""

import re
from collections.abc import Sequence

from ccfexp.report.document import Cell, Document, Table


def escape(text: str) -> str:
    # An underscore inside a word is not emphasis, and names such as ccf_r1r are full of them.
    escaped = re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)
    return re.sub(r"\s+", " ", escaped)


def table_source(table: Table) -> str:
    alignments = ["---"] * table.labels + ["---:"] * (len(table.header) - table.labels)
    rows = [map(escape, table.header), alignments, *(map(_cell, row) for row in table.cells())]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def document_source(document: Document) -> str:
    blocks = [f"# {escape(document.title)}"]
    for answer in document.answers:
        findings = "\n".join(f"- {_cell(finding)}" for finding in answer.findings)
        blocks += [f"## {escape(answer.title)}", findings, *map(escape, answer.remarks)]
        blocks += [f"![]({answer.figure.name}.png)"] if answer.figure else []
    for part in document.parts:
        body = table_source(part) if isinstance(part, Table) else f"![]({part.name}.png)"
        blocks += [f"## {escape(part.title)}", escape(part.caption), body]
        if isinstance(part, Table) and part.caveats:
            blocks.append(_listed(part.caveats))
    if document.notes:
        blocks += ["## Notes", _listed(document.notes)]
    return "\n\n".join(blocks) + "\n"


def _listed(lines: Sequence[str]) -> str:
    return "\n".join(f"- {escape(line)}" for line in lines)


def _cell(cell: Cell) -> str:
    text = f"**{escape(cell.text)}**" if cell.best else escape(cell.text)
    return f"{text} {escape(cell.detail)}".strip()
