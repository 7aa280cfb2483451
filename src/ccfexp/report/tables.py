"""The report's tables."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ccfexp.report.document import Cell, Table
from ccfexp.report.selection import Block, Reporter

_NEAR_ZERO = (
    "paradox_excess/",
    "effect",
    "qini",
    "assumed/effect",
    "assumed/qini",
)  # a relative change would be meaningless


def null_of(metric: str) -> str | None:
    return metric.replace("/", "_null/", 1) if metric.startswith("paradox/") else None


def with_nulls(metrics: Sequence[str]) -> list[str]:
    return [key for metric in metrics for key in (metric, null_of(metric)) if key]


def comparison_table(
    name: str, title: str, reporter: Reporter, comparison: pd.DataFrame, metrics: list[str]
) -> Table:
    data = comparison[comparison["metric"].isin(metrics)]
    rows = []
    for model, of_model in data.groupby("model", sort=False):
        best = {
            metric: (rows_of["mean"].max() if way > 0 else rows_of["mean"].min())
            for metric, rows_of in of_model.groupby("metric")
            for start, way in reporter.directions.items()
            if metric.startswith(start)
            and rows_of["mean"].nunique() > 1
            and not metric.endswith("_random")
        }
        for method, of_method in of_model.groupby("method", sort=False):
            cells = {
                row.metric: _cell(row, row.mean == best.get(row.metric))
                for row in of_method.itertuples()
            }
            seeds = int(of_method["seeds"].iloc[0])
            rows.append([model, method, seeds, *(cells[metric] for metric in metrics)])
    caption = (
        "Test means ± 95% intervals over seeds; in brackets, the change against the "
        f"{reporter.baseline_title}. "
        "A star marks p < 0.05 in a paired test, Holm-corrected over a model's methods."
    )
    if any(metric.startswith("paradox") for metric in metrics):
        caption += (
            " The null is the paradox with shuffled group labels. Of the paradox metrics only the "
            "excess over it is tested, and its interval and test allow for the luck of the labels."
        )
    return Table(name, title, caption, ["model", "method", "seeds", *metrics], rows, 2, data)


def _cell(row: pd.Series, best: bool) -> Cell:
    if np.isnan(row.mean):
        return Cell("")
    details = [plus_minus(row.interval)] * (not row.metric.startswith("paradox_null/"))
    if not np.isnan(row.change):
        absolute = row.metric.startswith(_NEAR_ZERO) or np.isnan(row.relative_change)
        change = f"{row.change:+.4f}" if absolute else f"{row.relative_change:+.1%}"
        details.append(f"({change}{'*' if row.p_holm < 0.05 else ''})")
    return Cell(f"{row.mean:.4f}", " ".join(details).strip(), best)


def plus_minus(reach: float) -> str:
    """Rounded up to the last digit if need be, since ±0.0000 would claim certainty."""
    return f"±{max(reach, 0.0001):.4f}" if reach > 1e-12 else ""


def correlation_table(name: str, label: str, data: pd.DataFrame) -> Table:
    rows = [
        [row.model, row.frameworks, f"{row.correlation:.2f}", f"{row.low:.2f} to {row.high:.2f}"]
        for row in data.itertuples()
    ]
    return Table(
        name,
        f"{label}: accuracy gain against the drop in paradox beyond its null",
        "Pearson correlation over a model's frameworks: the CCF paper's Table 4, with the excess.",
        ["model", "frameworks", "correlation", "95% interval"],
        rows,
        data=data,
    )


def settings_table(name: str, block: Block) -> Table:
    """Each pairing's method settings, and whatever else differs among the model's runs."""
    rows, own = [], f"{block.reporter.method}."
    for pairings in block.by_model().values():
        tried = [setting.values for pairing in pairings for setting in pairing.settings]
        for pairing in pairings:
            shown = [
                f"{key.removeprefix(own)}={value}"
                for key, value in pairing.chosen.values.items()
                if key not in (f"{own}name", f"{own}rule")
                and any(other.get(key) != value for other in tried)
            ]
            validation = pairing.chosen.validation(pairing.monitor)
            rows.append(
                [pairing.model, pairing.method, " ".join(shown), len(pairing.settings), validation]
            )
    return Table(
        name,
        f"{block.label}: chosen settings",
        "Among the settings with the most seeds, the one with the best validation mean.",
        ["model", "method", "setting", "tried", f"validation {block.monitor}"],
        rows,
        labels=3,
    )
