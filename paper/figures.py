"""The verdicts, corrupted histories, and the paper's Figures 1 and 4 to 7."""

from collections.abc import Iterator, Sequence
from functools import partial

import pandas as pd
from matplotlib.figure import Figure as Canvas

from ccfexp.report.document import Figure
from ccfexp.report.figures import figure_size, shared_legend, styles
from paper.design import CCF, CORRUPTED, FULL, QUICK, TITLES, Comparison, named
from paper.published import published
from paper.results import Results

_COLOURS = {"helps": "#009E73", "harms": "#D55E00", "no_effect": "#0072B2", "undecided": "grey"}
_MARKERS = {"helps": ">", "harms": "<", "no_effect": "s", "undecided": "o"}


def all_figures(results: Results) -> Iterator[Figure]:
    yield verdicts_figure(results)
    yield _intervals("gains", results, named("ml100k"), with_paper=True)

    noise = results.rows(*CORRUPTED).query("at < 1")
    noise = noise[noise["method"].isin([*CCF, "original", "NoisyTraining"])]
    yield _lines("over_noise", noise, "share replaced", ["noisy/ndcg@10", "stability@10"])

    over_k = results.rows("ml100k").query("at == at and metric.str.startswith('paradox')")
    attribute = over_k["metric"].str.partition("/")
    over_k = over_k.assign(comparison=over_k["model"], metric="paradox/" + attribute[2])
    null = attribute[0] == "paradox_null"
    keys = ["comparison", "method", "metric", "at"]
    over_k = over_k[~null].merge(over_k[null][[*keys, "mean"]], on=keys, suffixes=("", "_null"))
    yield _lines("over_k", over_k, "list length K", ["paradox/gender", "paradox/age"])

    points = [each.part.split("=") for each in FULL if "=" in each.part]
    curves = pd.concat(
        results.rows(f"{key}={value}").assign(comparison=key, at=float(value))
        for key, value in points
    )
    metrics = ["ndcg@10", "paradox/gender", "paradox_excess/gender", "paradox_coverage"]
    yield _lines("curves", curves.query("seeds > 0"), "its value", metrics, log=True)


def verdicts_figure(results: Results) -> Figure:
    return _intervals("verdicts", results, QUICK, with_paper=False)


def _intervals(
    name: str, results: Results, panels: Sequence[Comparison], with_paper: bool
) -> Figure:
    tables = [
        results.of(each).query("model == @each.model and method != 'original'") for each in panels
    ]
    methods = list(dict.fromkeys(pd.concat(tables[::-1])["method"]))
    if with_paper:
        methods = [method for method in methods if method in panels[0].frameworks]

    def draw(canvas: Canvas) -> None:
        (grid,) = canvas.subplots(1, len(panels), squeeze=False, sharey=True)
        for axes, each, table in zip(grid, panels, tables, strict=True):
            for word, rows in table.query("method in @methods").groupby("verdict"):
                look = {
                    "fmt": _MARKERS[word],
                    "color": _COLOURS[word],
                    "label": word.replace("_", " "),
                }
                reach = 100 * (rows["high"] - rows["change"])
                axes.errorbar(
                    100 * rows["change"], rows["method"].map(methods.index), None, reach, **look
                )
            if with_paper:
                base, *theirs = (
                    published(each.part, each.model, m, each.judged) or 0
                    for m in ("original", *methods)
                )
                axes.plot(
                    [100 * (v / base - 1) for v in theirs], range(len(methods)), "kx", label="paper"
                )
            axes.axvline(0, color="grey", linewidth=0.8)
            axes.set(
                title=f"{TITLES[each.part]}, {each.model}", xlabel=f"change in {each.judged}, %"
            )
        grid[0].set_yticks(range(len(methods)), methods)
        grid[0].invert_yaxis()
        shared_legend(canvas)

    caption = "Changes against the tuned Original. The 95% intervals of a panel hold all at once."
    return Figure(name, "Does it help?", caption, (2.4 * len(panels) + 0.8, 3.4), draw)


def _lines(
    name: str, rows: pd.DataFrame, across: str, metrics: list[str], log: bool = False
) -> Figure:
    """A column for each comparison, a row for each metric and a line for each method."""
    size = figure_size(len(metrics), rows["comparison"].nunique())
    draw = partial(_draw_lines, rows.sort_values("at", kind="stable"), across, metrics, log)
    return Figure(name, f"Test means over {across}", "A dashed line is a null.", size, draw)


def _draw_lines(
    rows: pd.DataFrame, across: str, metrics: list[str], log: bool, canvas: Canvas
) -> None:
    panels, style = (
        rows.groupby("comparison", sort=False),
        styles(list(rows["method"].unique()), "original"),
    )
    # On an axis of its own, a flat curve's noise would look like a trend.
    grid = canvas.subplots(len(metrics), len(panels), squeeze=False, sharex="col", sharey="row")
    for column, (title, panel) in zip(grid.T, panels, strict=True):
        for axes, metric in zip(column, metrics, strict=True):
            for method, line in panel[panel["metric"] == metric].groupby("method", sort=False):
                axes.plot(line["at"], line["mean"], label=method, linewidth=1, **style[method])
                if "mean_null" in line:
                    axes.plot(
                        line["at"],
                        line["mean_null"],
                        "--",
                        color=style[method]["color"],
                        linewidth=0.6,
                    )
        column[0].set(title=title, xscale="log" if log else "linear")
        column[-1].set_xlabel(across)
        if log:
            values = panel["at"].unique()
            column[-1].set_xticks(values, [f"{value:g}" for value in values])
            column[-1].minorticks_off()
    for axes, metric in zip(grid[:, 0], metrics, strict=True):
        axes.set_ylabel(metric)
    shared_legend(canvas)
