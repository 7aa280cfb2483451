"""Telling the quotes that a CSV writer added from those that belong to a cell."""

import re

import pyarrow as pa
from pyarrow import compute

_INSIDE = rb'[^"]*+(?:""[^"]*+)*+'
_BACKSLASHED = rb'"(?=[^"\r\n]*\\")(?:[^"\\\r\n]|\\.)*+"'  # as R and Spark write a quote
_NUMBER = re.compile(rb"\s*-?\d[\d.:TZ+ /-]*\s*")
_LINE = re.compile(rb"[^\r\n]*+")


def is_quoted_tsv(body: bytes) -> bool:
    """Whether a writer's rule explains every quote. Many programs never quote a TSV."""

    def cell(inside: bytes) -> bytes:
        return rb'(?<![^\t\r\n])(?:%s(?![^\t\r\n])|"%s"(?![^\t\r\n]))' % (_BACKSLASHED, inside)

    # Writers quote what holds a quote, tab or line end. Excel adds its list separator.
    where_needed = [
        rb'(?:[^"%s]++|%s)*+'
        % (extra, cell(rb'(?:(?=[^"\t\r\n%s]*+(?:[\t\r\n%s]|""))%s)?' % (extra, extra, _INSIDE)))
        for extra in (b"", b",", b";")
    ]
    in_every_row = rb'(?:(?:[^"\r\n]*+%s)++[^"\r\n]*+|\s++)*+' % cell(_INSIDE)
    return any(re.fullmatch(rule, body) for rule in (*where_needed, in_every_row))


def escape_stray_quotes(body: bytes, separator: bytes, width: int) -> bytes:
    """Arrow would drop the quotes of `"odd al" band`, and let a lone one take in the rows below."""
    if _is_well_formed(body, separator.decode()):
        return body
    inner = rb"[^%s\r\n]" % re.escape(separator)
    end = rb" *(?!%s)" % inner
    sound = re.compile(
        rb'(?:[^"]++|(?<=%s)"|"[^"\r\n]*+(?:""[^"\r\n]*+)*+"%s)*+' % (inner, end)
    ).match
    odd = re.compile(
        rb'(?P<escaped>%s)%s|(?P<lines>"%s")%s|' % (_BACKSLASHED, end, _INSIDE, end)
    ).match
    typed = re.compile(inner + b"*+").match
    parts, copied, at = [], 0, 0
    while (at := _end(sound(body, at))) < len(body):
        found = odd(body, at)
        kind, stop = found and found.lastgroup, _end(found)
        if kind == "lines" and not _takes_in_rows(body, at, stop, separator, width):
            at = stop
            continue
        if kind == "escaped":
            text = body[at:stop].rstrip()[1:-1].replace(rb"\"", b'"')
        else:
            text = body[at : (stop := _end(typed(body, at)))]
        parts += [body[copied:at], b'"', text.replace(b'"', b'""'), b'"']
        copied = at = stop
    return b"".join([*parts, body[copied:]])


def _is_well_formed(body: bytes, separator: str) -> bool:
    """A shortcut for the usual file: Arrow matches several times as fast as Python does."""
    ends = rf"{separator}\r\n"
    cell = rf'(?:"(?:[^"\r\n]|"")*"|[^"{ends}][^{ends}]*)?'
    whole = pa.scalar(body, pa.large_binary())
    return bool(compute.match_substring_regex(whole, f"^(?:{cell}[{ends}])*{cell}$").as_py())


def _end(match: re.Match[bytes] | None) -> int:
    return match.end() if match else 0


def _takes_in_rows(body: bytes, start: int, stop: int, separator: bytes, width: int) -> bool:
    """Whether the lines of a quoted cell are shaped like the row it opens in, and unlike prose."""
    line_start = body.rfind(b"\n", 0, start) + 1
    line_start = max(line_start, body.rfind(b"\r", line_start, start) + 1)
    before, after = (
        re.sub(rb'"[^"]*"', b"", part)
        for part in (body[line_start:start], body[stop : _end(_LINE.match(body, stop))])
    )
    first, *others = (
        line.split(separator) for line in (before + body[start:stop] + after).splitlines() if line
    )

    def alike(own: bytes, other: bytes) -> bool:
        if _NUMBER.fullmatch(own):
            return not other or bool(_NUMBER.fullmatch(other))
        return own.startswith(b" ") or not other.startswith(b" ")

    rows = sum(len(line) == width and all(map(alike, first, line)) for line in others)
    return len(first) == width and rows * 2 > len(others)
