"""What a person sees in the terminal. Messages go to stderr and results to stdout."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

# Without markup, users' text such as "[bold]" is printed as it is.
messages = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)
results = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
PARADOX_HEADER = ("share of item pairs", "value", "null", "excess", "95% interval", "p")


class _Handler(logging.Handler):
    """Shows each message once, since the runs of one command share most of theirs."""

    def __init__(self) -> None:
        super().__init__()
        self._shown: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if record.getMessage() in self._shown:
            return
        self._shown.add(record.getMessage())
        messages.print(record.getMessage(), style="yellow" if record.levelno > logging.INFO else "")


_handler = _Handler()


def show_log(level: int = logging.INFO) -> None:
    logger = logging.getLogger("ccfexp")
    _handler.setLevel(level)
    logger.addHandler(_handler)
    logger.setLevel(logging.INFO)
    logger.propagate = False


def print_table(
    title: str, header: Sequence[str], rows: Iterable[Sequence[Any]], labels: int = 1
) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for position, name in enumerate(header):
        table.add_column(name, justify="left" if position < labels else "right", overflow="fold")
    for row in rows:
        table.add_row(*(_cell(value) for value in row))
    results.print(f"\n{title}", style="bold")
    # A narrow terminal must not squeeze digits out of a table, so it keeps its natural width.
    table.width = results.measure(table, options=results.options.update_width(1000)).maximum
    Console(markup=False, emoji=False, highlight=False, width=table.width).print(table)


def paradox_rows(metrics: Mapping[str, float]) -> list[list[Any]]:
    """Each kind of paradox beside its null, from flat `metric/attribute` values."""
    attributes = [key.partition("/")[2] for key in metrics if key.startswith("paradox/")]
    return [
        [f"{kind}/{attribute}", value, null, value - null, *_excess_test(metrics, kind, attribute)]
        for attribute in attributes
        for kind in ("paradox", "reversal", "simpson", "reversal_exposed", "simpson_exposed")
        if (value := metrics.get(f"{kind}/{attribute}")) is not None
        and (null := metrics.get(f"{kind}_null/{attribute}")) is not None
    ]


def _excess_test(metrics: Mapping[str, float], kind: str, attribute: str) -> list[str | None]:
    if (p := metrics.get(f"{kind}_p/{attribute}")) is None:
        return [None, None]
    low, high = (metrics[f"{kind}_excess_{end}/{attribute}"] for end in ("low", "high"))
    return [f"{low:.4f} to {high:.4f}", f"{p:.3f}"]


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.4f}"
    return "" if value is None else str(value)
