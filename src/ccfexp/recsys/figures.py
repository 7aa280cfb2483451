"""The recommendation report's figures: the CCF paper's Figures 1(b) and 4 to 7, and a trade-off."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from ccfexp.recsys.planning import KIND, PARADOX_CURVE
from ccfexp.report.document import Figure
from ccfexp.report.figures import figure_size, shared_legend, styles
from ccfexp.report.selection import Block, Pairing, Setting, grouped
from ccfexp.report.tables import null_of
from ccfexp.store.identity import digest

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure as Canvas

_PARAMETERS = {"omega": "ω", "epsilon": "ε", "k": "k", "radius": "ε2"}
_CURVE_COLUMNS = ["attribute", "k", "paradox", "paradox_null", "paradox_excess"]


def _estimate(setting: Setting, metric: str) -> tuple[float, float]:
    """No bar is drawn for a reach of NaN."""
    return setting.metric(metric).mean(), setting.interval(metric)


def parameter_figures(name: str, block: Block, metrics: list[str]) -> Iterator[Figure]:
    for parameter, symbol in _PARAMETERS.items():
        key = f"framework.{parameter}"
        lines = [
            (pairing, line) for pairing in block.pairings if len(line := _line(pairing, key)) > 1
        ]
        if panels := grouped(lines, lambda pair: pair[0].method):
            yield Figure(
                f"{name}_{parameter}",
                f"{block.label}: test metrics over {symbol}",
                "Other settings are held fixed. Bars are 95% intervals over seeds, a dotted "
                "line is the model's Original, and a dashed line is the paradox's null.",
                figure_size(len(metrics), len(panels)),
                partial(_draw_parameter, block, panels, key, symbol, metrics),
            )


def _line(pairing: Pairing, key: str) -> list[Setting]:
    """The longest run of settings that differ in `key` alone; the best on validation of those."""
    lines = grouped(
        (setting for setting in pairing.settings if key in setting.values),
        lambda setting: digest(setting.values | {key: None}),
    )

    def merit(line: list[Setting]) -> tuple[int, float]:
        return len(line), max(setting.validation(pairing.monitor) for setting in line)

    return sorted(max(lines.values(), key=merit, default=[]), key=lambda s: s.values[key])


def _draw_parameter(
    block: Block,
    panels: dict[str, list[tuple[Pairing, list[Setting]]]],
    key: str,
    symbol: str,
    metrics: list[str],
    canvas: "Canvas",
) -> None:
    grid = canvas.subplots(len(metrics), len(panels), squeeze=False, sharex="col", sharey="row")
    style = styles(list(block.by_model()))
    for column, (method, lines) in zip(grid.T, panels.items(), strict=True):
        # Evenly spaced, since sweeps are geometric and often include 0.
        ticks = sorted({setting.values[key] for _, line in lines for setting in line})
        for axes, metric in zip(column, metrics, strict=True):
            for pairing, line in lines:
                means, reaches = zip(*(_estimate(setting, metric) for setting in line), strict=True)
                places = [ticks.index(setting.values[key]) for setting in line]
                look = style[pairing.model] | {"capsize": 2, "elinewidth": 0.8}
                axes.errorbar(places, means, reaches, label=pairing.model, **look)
                colour = look["color"]
                if null := null_of(metric):
                    levels = [setting.metric(null).mean() for setting in line]
                    axes.plot(places, levels, "--", color=colour, label=f"{pairing.model}, null")
                if baseline := block.baseline(pairing.model):
                    level = baseline.chosen.metric(metric).mean()
                    axes.axhline(level, color=colour, linestyle=":", linewidth=1)
        column[0].set_title(method)
        column[-1].set_xticks(range(len(ticks)), [f"{tick:g}" for tick in ticks])
        column[-1].set_xlabel(symbol)
    for axes, metric in zip(grid[:, 0], metrics, strict=True):
        axes.set_ylabel(metric)
    shared_legend(canvas)


def paradox_figure(name: str, block: Block, attribute: str, curves: pd.DataFrame) -> Figure:
    return Figure(
        name,
        f"{block.label}: paradox by {attribute} over K",
        "Means over seeds. Above, a dashed line is a method's null. Below, it is subtracted.",
        figure_size(2, len(block.by_model())),
        partial(_draw_paradox, block, curves[curves["attribute"] == attribute]),
    )


def read_curves(block: Block) -> pd.DataFrame:
    """The chosen settings' paradox curves, averaged over seeds."""
    curves = [
        run.table(PARADOX_CURVE, _CURVE_COLUMNS).assign(model=pairing.model, method=pairing.method)
        for pairing in block.pairings
        for run in pairing.chosen.runs.values()
    ]
    keys = ["model", "method", "attribute", "k"]
    return pd.concat(curves).groupby(keys, sort=False).mean().reset_index()


def _draw_paradox(block: Block, curves: pd.DataFrame, canvas: "Canvas") -> None:
    grid = canvas.subplots(2, len(block.by_model()), squeeze=False, sharex=True, sharey="row")
    style = styles(list(curves["method"].unique()), KIND.baseline)
    for (top, bottom), (model, of_model) in zip(
        grid.T, curves.groupby("model", sort=False), strict=True
    ):
        for method, curve in of_model.groupby("method", sort=False):
            top.plot(curve["k"], curve["paradox"] * 100, label=method, linewidth=1, **style[method])
            bottom.plot(curve["k"], curve["paradox_excess"] * 100, linewidth=1, **style[method])
            colour = style[method]["color"]
            top.plot(curve["k"], curve["paradox_null"] * 100, "--", color=colour, linewidth=0.6)
        bottom.axhline(0, color="grey", linewidth=0.6)
        top.set_title(model)
        bottom.set_xlabel("list length K")
    grid[0, -1].plot([], [], "--", color="grey", linewidth=0.6, label="null")
    grid[0, 0].set_ylabel("paradox (% of pairs)")
    grid[1, 0].set_ylabel("excess over null (points)")
    shared_legend(canvas)


def tradeoff_figure(name: str, block: Block, accuracy: str, paradox: list[str]) -> Figure:
    return Figure(
        name,
        f"{block.label}: accuracy against paradox",
        "Each method's chosen setting, with 95% intervals. A hollow marker is the paradox's null. "
        "For the excess, lower right is better.",
        figure_size(len(paradox), len(block.by_model())),
        partial(_draw_tradeoff, block, accuracy, paradox),
    )


def _draw_tradeoff(block: Block, accuracy: str, paradox: list[str], canvas: "Canvas") -> None:
    models = block.by_model()
    grid = canvas.subplots(len(paradox), len(models), squeeze=False, sharex="col")
    style = styles(list(dict.fromkeys(pairing.method for pairing in block.pairings)), KIND.baseline)
    for column, (model, pairings) in zip(grid.T, models.items(), strict=True):
        for axes, metric in zip(column, paradox, strict=True):
            for pairing in pairings:
                _point(axes, pairing, accuracy, metric, style[pairing.method])
            axes.locator_params(axis="x", nbins=4)
        column[0].set_title(model)
        column[-1].set_xlabel(accuracy)
    for axes, metric in zip(grid[:, 0], paradox, strict=True):
        axes.set_ylabel(metric)
    shared_legend(canvas)


def _point(axes: "Axes", pairing: Pairing, across: str, up: str, style: dict[str, Any]) -> None:
    (x, x_reach), (y, y_reach) = (_estimate(pairing.chosen, key) for key in (across, up))
    axes.errorbar(
        x, y, y_reach, x_reach, ecolor=style["color"], elinewidth=0.7, alpha=0.35, fmt="none"
    )
    axes.plot(x, y, linestyle="none", label=pairing.method, **style)
    if null := null_of(up):
        axes.plot(
            x, pairing.chosen.metric(null).mean(), linestyle="none", fillstyle="none", **style
        )
