"""LaTeX tables that compile under pdflatex with only booktabs and graphicx."""

import unicodedata

from ccfexp.report.document import Cell, Document, Table

_SPECIAL = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": "$<$",
    ">": "$>$",
    "|": "$|$",
    "[": "{[}",
    "*": "{*}",
    "±": r"$\pm$",
    "ω": r"$\omega$",
    "ε": r"$\epsilon$",
    "ß": r"\ss{}",
}
_ACCENTS = {"\u0300": "`", "\u0301": "'", "\u0302": "^", "\u0303": "~", "\u0308": '"'}


def escape(text: str) -> str:
    return "".join(map(_character, text))


def _character(character: str) -> str:
    if character in _SPECIAL:
        return _SPECIAL[character]
    if character.isascii():
        return character if character.isprintable() else " "
    letter, *marks = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{letter}}}"
    return f"{{[}}U+{ord(character):04X}]"  # pdflatex stops at a character that it lacks


def table_source(table: Table) -> str:
    columns = "l" * table.labels + "r" * (len(table.header) - table.labels)
    header = " & ".join(map(escape, table.header))
    rows = [" & ".join(map(_cell, row)) + r" \\" for row in table.cells()]
    return "\n".join(
        [
            r"\begin{table}[htbp]",
            r"\centering\small",
            rf"\caption{{{escape(f'{table.title}. {table.caption}')}}}",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{columns}}}",
            r"\toprule",
            header + r" \\",
            r"\midrule",
            *rows,
            r"\bottomrule",
            r"\end{tabular}}",
            *(rf"\par\smallskip\raggedright {escape(caveat)}" for caveat in table.caveats),
            r"\end{table}",
            "",
        ]
    )


def document_source(document: Document) -> str:
    lines = [
        r"\documentclass{article}",
        r"\usepackage[margin=2cm]{geometry}",
        r"\usepackage{booktabs,graphicx}",
        r"\begin{document}",
        rf"\section*{{{escape(document.title)}}}",
    ]
    for answer in document.answers:
        lines.append(rf"\subsection*{{{escape(answer.title)}}}")
        lines += _paragraphs([*map(str, answer.findings), *answer.remarks])
    figures = [answer.figure for answer in document.answers if answer.figure]
    for position, part in enumerate([*figures, *document.parts], 1):
        if isinstance(part, Table):
            lines.append(rf"\input{{{part.name}.tex}}")
        else:
            lines += [
                r"\begin{figure}[htbp]\centering",
                rf"\includegraphics[width=\linewidth,height=0.8\textheight,keepaspectratio]{{{part.name}.pdf}}",
                rf"\caption{{{escape(f'{part.title}. {part.caption}')}}}",
                r"\end{figure}",
            ]
        if position % 12 == 0:  # LaTeX holds only so many floats at once
            lines.append(r"\clearpage")
    return "\n".join([*lines, *_paragraphs(document.notes), r"\end{document}", ""])


def _paragraphs(texts: list[str]) -> list[str]:
    return [rf"\noindent {escape(text)}\par" for text in texts]


def _cell(cell: Cell) -> str:
    text = rf"\textbf{{{escape(cell.text)}}}" if cell.best else escape(cell.text)
    return rf"{text} {{\scriptsize {escape(cell.detail)}}}" if cell.detail else text
