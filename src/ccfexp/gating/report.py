"""The gating report: objectives side by side, and clicks against cost."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

from ccfexp.gating.planning import COST_CURVE, KIND
from ccfexp.report.comparison import compare
from ccfexp.report.document import Figure, Table
from ccfexp.report.figures import shared_legend, styles
from ccfexp.report.selection import Block, Reporter
from ccfexp.report.tables import comparison_table
from ccfexp.store.record import Record

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

_MEASURED = ("ctr", "clicks", "uplift@30")
_TRUTH = ("ctr", "clicks", "regret", "shown/complier", "shown/always_taker", "shown/never_taker")


def _parts(name: str, block: Block) -> Iterator[Table | Figure]:
    measured = [f"{prefix}{key}" for prefix in ("", "assumed/") for key in _MEASURED]
    for suffix, title, keys in (
        ("results", "results", block.metrics or [*measured, "resource_use"]),
        ("truth", "against the simulator's truth", [f"truth/{key}" for key in _TRUTH]),
    ):
        if metrics := [key for key in keys if key in block.example["test"]]:
            about = (f"{name}_{suffix}", f"{block.label}: {title}", block.reporter)
            yield comparison_table(*about, compare(block, metrics), metrics)
    curves = {}
    for pairing in block.pairings:
        runs = [run.table(COST_CURVE) for run in pairing.chosen.runs.values()]
        curves[pairing.method] = pd.concat(runs).groupby("resource_use", as_index=False).mean()
    yield cost_figure(
        f"{name}_cost", f"{block.label}: clicks against cost", curves, block.example["budget"]
    )


def cost_figure(name: str, title: str, curves: Mapping[str, pd.DataFrame], budget: float) -> Figure:
    caption = "On held-out users, going down each policy's ranking. The dotted line is the budget."
    return Figure(name, title, caption, (7.0, 3.3), partial(_draw_curves, curves, budget))


def _draw_curves(curves: Mapping[str, pd.DataFrame], budget: float, canvas: "Canvas") -> None:
    style = styles(list(curves), KIND.baseline)
    labels = {
        "clicks": "clicks on the feature, per user",
        "uplift": "extra users with a click, per user",
    }
    for axes, (key, label) in zip(canvas.subplots(1, 2), labels.items(), strict=True):
        for method, curve in curves.items():
            look = style[method] | {"linewidth": 1, "markevery": 2}
            axes.plot(curve["resource_use"], curve[key], label=method, **look)
        axes.axvline(budget, color="grey", linestyle=":", linewidth=1)
        axes.set(xlabel="resource use (share of showing everyone)", ylabel=label, xlim=(0, 1.02))
    shared_legend(canvas)


def _check(record: Record) -> None:
    with record.folder.reading(COST_CURVE) as path:
        curve = pd.read_csv(path)[["resource_use", "clicks", "uplift"]].astype(float)
        if not (path.read_bytes().endswith(b"\n") and curve.iloc[-1, 0] > 0.999):
            raise ValueError("it is cut short")


REPORTER = Reporter(
    kind=KIND,
    parts=_parts,
    check=_check,
    needs={"budget": int | float},
    directions=dict.fromkeys((*_MEASURED, "assumed/", "truth/ctr", "truth/clicks"), 1)
    | {"truth/regret": -1},
    baseline_title="naive objective",
    prefix="gating on ",
)
