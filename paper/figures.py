"""The paper's Figures 1 and 4 to 7, and every framework's gain."""

from collections.abc import Iterator
from functools import partial

import pandas as pd
from matplotlib.figure import Figure as Canvas

from ccfexp.recsys import figures
from ccfexp.report.document import Figure
from ccfexp.report.figures import figure_size, shared_legend, styles
from paper.blocks import ATTRIBUTES, Results
from paper.contrasts import contrast
from paper.design import FRAMEWORKS
from paper.published import published
from paper.references import OBSERVED

_NDCG = "ndcg@10"


def study_figures(results: Results) -> Iterator[Figure]:
    table = results.table()
    curves = figures.read_curves(table)
    yield Figure(
        "gains",
        "Each framework's gain over the Original",
        "Paired 95% intervals over seeds and users.",
        (2.4 * len(results.design.models) + 1.2, 3.0),
        partial(_draw_gains, results),
    )
    yield Figure(
        "figure1",
        "Paradox in the observed ratings and in MF's scores",
        "Dashed lines are the nulls.",
        figure_size(1, 2),
        partial(_draw_figure_1, pd.read_csv(results.ledger.path.with_name(OBSERVED)), curves),
    )
    metrics = [_NDCG, "paradox/gender", "paradox_excess/gender"]
    yield from figures.parameter_figures("curve", results.curves(), metrics)
    for attribute in ATTRIBUTES:
        yield figures.paradox_figure(f"figure7_{attribute}", table, attribute, curves)


def _draw_gains(results: Results, canvas: Canvas) -> None:
    dataset, models, names = results.design.dataset, results.design.models, FRAMEWORKS[1:]
    (grid,) = canvas.subplots(1, len(models), squeeze=False, sharey=True)
    for axes, model in zip(grid, models, strict=True):
        original, *others = results.design.table_rows(model)
        gains = [contrast(results, [row], [original], _NDCG) for row in others]
        changes, reaches = [gain.change for gain in gains], [gain.interval for gain in gains]
        axes.errorbar(changes, names, xerr=reaches, fmt="o", color="#0072B2", label="ours")
        base, *theirs = (published(dataset, model, name, _NDCG) or 0 for name in FRAMEWORKS)
        axes.plot([value - base for value in theirs], names, "x", color="#D55E00", label="paper")
        axes.axvline(0, color="grey", linewidth=0.8)
        axes.set_title(model)
        axes.set_xlabel("change in test nDCG@10")
        axes.locator_params(axis="x", nbins=4)
    grid[0].invert_yaxis()
    shared_legend(canvas)


def _draw_figure_1(observed: pd.DataFrame, curves: pd.DataFrame, canvas: Canvas) -> None:
    panels = {
        "(a) observed ratings": (observed, "paradox_exposed"),
        "(b) MF's scores": (curves.query("model == 'mf' and method == 'original'"), "paradox"),
    }
    style = styles(list(ATTRIBUTES))
    for axes, (title, (table, key)) in zip(canvas.subplots(1, 2), panels.items(), strict=True):
        for name, curve in table.groupby("attribute"):
            axes.plot(curve["k"], curve[key] * 100, label=name, **style[name])
            null = curve[f"{key}_null"] * 100
            axes.plot(curve["k"], null, "--", color=style[name]["color"], label=f"{name}, null")
        axes.set(title=title, xlabel="list length K", ylabel="paradox (% of pairs)")
    shared_legend(canvas)
