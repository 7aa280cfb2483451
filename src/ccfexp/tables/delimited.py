"""Reading a delimited text file as undecoded cells, each row under its number in the file."""

import codecs
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from ccfexp.errors import DataError
from ccfexp.tables.cells import Cells, check_size
from ccfexp.tables.layout import Layout
from ccfexp.tables.quotes import escape_stray_quotes, is_quoted_tsv

_BLOCK = 2**26  # bytes; also the longest row
_HEADER_WITHIN = 50  # lines
_LONGEST_LINE = 100_000  # bytes, for the header and what stands above it
_LINE = rb"[^\r\n]*+(?:\r\n?|\n|\Z)"
_SPARE_SPACES = re.compile(rb'((?<![^ \r\n])"[^"\r\n]*")|(?<![^ \r\n]) +| +(?![^\r\n])')


def read_utf8(path: Path, encoding: str) -> bytes:
    """Bytes that the encoding lacks stay invalid, and fail only a column that is used."""
    check_size(str(path), 0, 0, path.stat().st_size)
    blocks = []
    with pa.input_stream(path) as stream:
        while block := stream.read(_BLOCK):
            blocks.append(block)
            check_size(str(path), 0, 0, sum(map(len, blocks)))
    content = b"".join(blocks)
    if codecs.lookup(encoding).name != "utf-8":
        content = content.decode(encoding, "surrogateescape").encode(errors="surrogatepass")
    return content.removeprefix(codecs.BOM_UTF8)


def first_lines(content: bytes) -> list[bytes]:
    found = zip(range(_HEADER_WITHIN), re.finditer(_LINE, content), strict=False)
    return [line[0] for _, line in found if line[0]]


def as_text(line: bytes) -> str:
    return line[:_LONGEST_LINE].decode(errors="replace")


def read_cells(source: str, content: bytes, layout: Layout) -> Cells:
    """The rows below the header."""
    above, width = first_lines(content)[: layout.header_row], len(layout.header) + layout.spare
    body, separator = content[sum(map(len, above)) :], layout.separator
    if not body or body.isspace():
        raise DataError(f"{source} has a header but no rows.")
    check_size(source, 0, width, len(body) + 8 * width * body.count(b"\n"))
    quoted = b'"' in body and separator != "::"
    if separator == "::":
        body, separator = body.replace(b"::", b"\x1f"), "\x1f"
    elif separator == " ":
        body = _SPARE_SPACES.sub(rb"\1", body)
    elif separator == "\t" and quoted:
        quoted = (bool(above) and above[-1].lstrip().startswith(b'"')) or is_quoted_tsv(body)
    if quoted:
        body = escape_stray_quotes(body, separator.encode(), width)

    blank: list[int] = []
    ragged: list[Any] = []

    def on_ragged_row(row: Any) -> str:
        if row.text.strip(f' \t"{separator}'):
            ragged.append(row)
            return "error"
        blank.append(row.number - 1)
        return "skip"

    def parse(rows: bytes, on_ragged: Callable[[Any], str] | None) -> pa.Table:
        names = [str(position) for position in range(width)]
        return arrow_csv.read_csv(
            pa.BufferReader(rows),
            arrow_csv.ReadOptions(column_names=names, block_size=_BLOCK, use_threads=False),
            arrow_csv.ParseOptions(
                delimiter=separator,
                quote_char=quoted and '"',
                newlines_in_values=quoted,
                ignore_empty_lines=False,
                invalid_row_handler=on_ragged,
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_binary())),
        )

    try:
        cells = parse(body, None)
    except pa.ArrowInvalid:
        # Arrow cannot hand a row with invalid bytes to a handler, so a copy is searched.
        with suppress(pa.ArrowInvalid):
            parse(body.decode(errors="replace").encode(), on_ragged_row)
        if ragged:
            row, text = ragged[0], ragged[0].text[:80].replace(separator, layout.separator)
            raise DataError(
                f"{source}, row {row.number + layout.header_row}: {row.actual_columns} fields "
                f"where the header has {width}: {text!r}"
            ) from None
        cells = parse(body, lambda row: "skip")
    check_size(source, len(cells), width, 0)
    numbers = np.delete(np.arange(len(cells) + len(blank)), blank) + layout.header_row + 1
    return Cells(layout.header, numbers, cells.column, layout.separator)
