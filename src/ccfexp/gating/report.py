"""The gating report: what each objective adds, and its curves."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ccfexp.gating.planning import COST_CURVE, KIND, QINI_CURVE
from ccfexp.report.comparison import compare
from ccfexp.report.document import Figure, Table
from ccfexp.report.figures import shared_legend, styles
from ccfexp.report.selection import Block, Pairing, Reporter
from ccfexp.report.tables import comparison_table
from ccfexp.store.record import Record

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

_ADDED = ("effect", "effect_random", "effect_all", "qini")
_MEASURED = ("effect_at_budget", "uplift@30", "ctr", "clicks")
_TRUTH = ("ctr", "clicks", "regret", "shown/complier", "shown/always_taker", "shown/never_taker")


def _parts(name: str, block: Block) -> Iterator[Table | Figure]:
    runs = [run for pairing in block.pairings for run in pairing.chosen.runs.values()]
    added, measured = (
        [f"{p}{key}" for p in ("", "assumed/") for key in keys] for keys in (_ADDED, _MEASURED)
    )
    for suffix, title, keys in (
        (
            "effect_results",
            "the extra outcome for each user (showing nobody adds 0)",
            [*added, "decided/resource_use"],
        ),
        ("results", "results", block.metrics or [*measured, "resource_use"]),
        ("truth", "against the simulator's truth", [f"truth/{key}" for key in _TRUTH]),
    ):
        if metrics := [key for key in keys if key in block.measured]:
            about = (f"{name}_{suffix}", f"{block.label}: {title}", block.reporter)
            yield comparison_table(*about, compare(_by_effect(block), metrics), metrics)

    def curves(file: str, along: str) -> dict[str, pd.DataFrame]:
        return {
            pairing.method: pd.concat(run.table(file) for run in pairing.chosen.runs.values())
            .groupby(along, as_index=False)
            .mean()
            for pairing in block.pairings
        }

    if all(QINI_CURVE in run.result["files"] for run in runs):
        yield qini_figure(
            f"{name}_qini", f"{block.label}: Qini curves", curves(QINI_CURVE, "share")
        )
    budget = min(run.result["budget"] for run in runs)
    title = f"{block.label}: outcomes against cost"
    yield cost_figure(f"{name}_cost", title, curves(COST_CURVE, "resource_use"), budget)


def _by_effect(block: Block) -> Block:
    """The objective that adds most comes first."""

    def added(pairing: Pairing) -> float:
        values = np.fmax(*(pairing.chosen.metric(key) for key in ("effect", "assumed/effect")))
        return float(np.nan_to_num(values.mean(), nan=-np.inf))

    return replace(block, pairings=sorted(block.pairings, key=added, reverse=True))


def cost_figure(name: str, title: str, curves: Mapping[str, pd.DataFrame], budget: float) -> Figure:
    def draw(canvas: "Canvas") -> None:
        labels = {
            "effect": "extra outcome, per user",
            "uplift": "extra users with a click, per user",
            "clicks": "outcome among the shown, per user",
        }
        keys = [key for key in labels if all(key in curve for curve in curves.values())]
        for axes, key in zip(canvas.subplots(1, 2), (keys[0], keys[-1]), strict=True):
            _plot(axes, curves, "resource_use", key)
            axes.axvline(budget, color="grey", linestyle=":", linewidth=1)
            axes.set(xlabel="resource use (share of showing everyone)", ylabel=labels[key])
        shared_legend(canvas)

    caption = "On held-out users, going down each policy's ranking. The dotted line is the budget."
    return Figure(name, title, caption, (7.0, 3.3), draw)


def qini_figure(name: str, title: str, curves: Mapping[str, pd.DataFrame]) -> Figure:
    def draw(canvas: "Canvas") -> None:
        _plot(axes := canvas.subplots(), curves, "share", "qini")
        end = next(iter(curves.values()))["qini"].iloc[-1]
        axes.plot([0, 1], [0, end], "--", color="grey", linewidth=1, label="random")
        axes.set(xlabel="share of the users, best first", ylabel="extra outcome, per user")
        shared_legend(canvas)

    caption = "The Qini coefficient is the area between a curve and the line of random targeting."
    return Figure(name, title, caption, (4.8, 3.5), draw)


def _plot(axes: Any, curves: Mapping[str, pd.DataFrame], along: str, key: str) -> None:
    style = styles(list(curves), KIND.baseline)
    for method, curve in curves.items():
        look = style[method] | {"linewidth": 1, "markevery": len(curve) // 10}
        axes.plot(curve[along], curve[key], label=method, **look)
    axes.set_xlim(0, 1.02)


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
    directions={f"{p}{key}": 1 for p in ("", "assumed/") for key in ("effect", "qini", "uplift@30")}
    | {"truth/regret": -1},
    baseline_title="naive objective",
    prefix="gating on ",
)
