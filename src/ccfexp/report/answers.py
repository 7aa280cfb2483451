"""Verdicts in plain words, as one figure, and as a table."""

from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

from ccfexp.report.document import Answer, Cell, Figure, Table
from ccfexp.report.selection import Block, grouped
from ccfexp.report.verdicts import MOST_REPEATS, Judged, Verdict

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

_WORDS = {
    "helps": "helps",
    "harms": "harms",
    "no_effect": "has no effect",
    "undecided": "is undecided",
}
_COLOURS = {"helps": "#0072B2", "harms": "#D55E00", "no_effect": "black", "undecided": "#777777"}
_AGAINST_FLOOR = {
    "helps": "beats",
    "harms": "trails",
    "no_effect": "only equals",
    "undecided": "does not clearly beat",
}


def answer(name: str, block: Block, judged: Judged, margin: float, warnings: list[str]) -> Answer:
    reporter, methods = block.reporter, judged.methods
    assert reporter.scope is not None
    remarks = [reporter.scope(block.example), *warnings]
    for model, floors in judged.floors.items():
        for metric, some in grouped(floors, lambda floor: floor.metric).items():
            changes = ", ".join(f"{_floor_name(block, f)} {_change(f)}" for f in some)
            baseline = f"{model}'s {reporter.baseline_title}"
            remarks.append(f"Floors, in {metric} against {baseline}: {changes}.")
    drawn = grouped((v for v in methods if v.low is not None), lambda verdict: verdict.metric)
    height = sum(0.7 + 0.27 * len(rows) for rows in drawn.values())
    caption = (
        f"Changes against the {reporter.baseline_title}. The 95% intervals allow for the users, "
        f"the repeats and the number of methods. Within the band, ±{margin * 100:g}%, is no effect."
    )
    figure = Figure(f"{name}_gains", "Gains", caption, (5.2, height), partial(_draw, drawn, margin))
    findings = [_finding(verdict, reporter.floor_method) for verdict in methods]
    return Answer(f"Does it help on {block.label}?", findings, remarks, figure if drawn else None)


def verdict_table(name: str, block: Block, judged: Judged) -> Table:
    rows = [(v.model, v.framework, v, v.verdict.replace("_", " ")) for v in judged.methods]
    for model, floors in judged.floors.items():
        rows += [(model, f"floor: {_floor_name(block, floor)}", floor, "") for floor in floors]
    return Table(
        name,
        f"{block.label}: verdicts",
        f"Test changes against the model's {block.reporter.baseline_title}, with 95% intervals "
        "that hold for all methods at once.",
        ["model", "method", "metric", "verdict", "change", "interval", "repeats"],
        [[*names, v.metric, word, _change(v), _interval(v), v.repeats] for *names, v, word in rows],
        labels=4,
        data=pd.DataFrame(
            asdict(v) | {"model": model, "framework": method} for model, method, v, _ in rows
        ),
    )


def _finding(verdict: Verdict, floor: str | None) -> Cell:
    headline = f"{verdict.framework} {_WORDS[verdict.verdict]} on {verdict.model}:"
    measured = f"{verdict.metric} {_change(verdict)}"
    if verdict.change is None:
        detail = f"{verdict.metric} is unknown, since {verdict.reason}."
    else:
        detail = (
            f"{measured}, but {verdict.reason}."
            if verdict.reason
            else f"{measured} ({_interval(verdict)})."
        )
    if more := verdict.more_repeats:
        repeats = "1 more repeat" if more == 1 else f"about {more} more repeats"
        detail += f" If that change holds, {repeats} would settle it."
    elif verdict.verdict == "undecided" and not verdict.reason:
        detail += f" This data cannot settle it, even with {MOST_REPEATS} repeats."
    if verdict.verdict == "helps" and verdict.against_floor:
        detail += f" It {_AGAINST_FLOOR[verdict.against_floor]} the {floor}."
    return Cell(headline, detail, best=True)


def _floor_name(block: Block, floor: Verdict) -> str:
    return floor.model if floor.framework == block.reporter.kind.baseline else floor.framework


def _change(verdict: Verdict) -> str:
    return "" if verdict.change is None else f"{verdict.change:+.1%}"


def _interval(verdict: Verdict) -> str:
    return "" if verdict.low is None else f"{verdict.low:+.1%} to {verdict.high:+.1%}"


def _draw(by_metric: dict[str, list[Verdict]], margin: float, canvas: "Canvas") -> None:
    heights = [len(rows) for rows in by_metric.values()]
    grid = canvas.subplots(len(heights), squeeze=False, height_ratios=heights)
    for (axes,), (metric, rows) in zip(grid, by_metric.items(), strict=True):
        axes.axvspan(-margin, margin, color="#e8e8e8")
        axes.axvline(0, color="black", linewidth=0.8)
        for place, row in enumerate(rows):
            axes.plot([row.low, row.high], [place, place], color=_COLOURS[row.verdict])
            axes.plot(row.change, place, "o", color=_COLOURS[row.verdict], markersize=6)
        axes.set_yticks(range(len(rows)), [f"{row.model} {row.framework}"[:32] for row in rows])
        axes.set(ylim=(len(rows) - 0.5, -0.5), xlabel=f"change in {metric}")
        axes.xaxis.set_major_formatter(lambda change, _: f"{round(change * 100, 4):g}%")
