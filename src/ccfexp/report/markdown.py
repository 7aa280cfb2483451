"""A report as Markdown."""

import re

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
    if document.notes:
        blocks.append("\n".join(f"- {escape(note)}" for note in document.notes))
    for part in document.parts:
        body = table_source(part) if isinstance(part, Table) else f"![]({part.name}.png)"
        blocks += [f"## {escape(part.title)}", escape(part.caption), body]
        if isinstance(part, Table) and part.caveats:
            blocks.append("\n".join(f"- {escape(caveat)}" for caveat in part.caveats))
    return "\n\n".join(blocks) + "\n"


def _cell(cell: Cell) -> str:
    text = f"**{escape(cell.text)}**" if cell.best else escape(cell.text)
    return f"{text} {escape(cell.detail)}".strip()
