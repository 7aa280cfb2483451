"""An audit as tables and a figure."""

from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

from ccfexp.audit.analysis import Audit
from ccfexp.console import PARADOX_HEADER, paradox_rows
from ccfexp.report.document import Cell, Document, Figure, Table
from ccfexp.report.tables import plus_minus

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

_COLOURS = {"paradox": "#0072B2", "reversal": "#D55E00", "simpson": "#009E73"}


def audit_document(audit: Audit) -> Document:
    parts = [_accuracy_table(audit.accuracy)] if len(audit.accuracy) else []
    return Document(
        "Audit", audit.notes, [*parts, *(_paradox_parts(audit) if len(audit.curve) else [])]
    )


def _accuracy_table(accuracy: pd.DataFrame) -> Table:
    caption = "Means over the users with a held-out like, with 95% intervals."
    header = ["metric", "users", "value"]
    rows = [
        [row.metric, row.users, Cell(f"{row.value:.4f}", plus_minus(row.interval))]
        for row in accuracy.itertuples()
    ]
    if "baseline" in accuracy:
        caption += " The test is paired over users, and corrected for the number of groups."
        header += ["baseline", "change", "verdict"]
        for cells, row in zip(rows, accuracy.itertuples(), strict=True):
            interval = "" if pd.isna(row.low) else f"({row.low:+.1%} to {row.high:+.1%})"
            change = Cell("" if pd.isna(row.change) else f"{row.change:+.1%}", interval)
            cells += [row.baseline, change, row.verdict.replace("_", " ")]
    return Table(
        "accuracy", "The lists against held-out likes", caption, header, rows, data=accuracy
    )


def _paradox_parts(audit: Audit) -> list[Table | Figure]:
    coverage = audit.metrics["paradox_coverage"]
    summary = Table(
        "summary",
        f"Simpson's paradox at K={audit.k} (the lists cover {coverage:.0%} of the catalogue)",
        "The null shuffles the group labels, so only the excess speaks of the groups. "
        "p is the chance of so much paradox under shuffled labels.",
        PARADOX_HEADER,
        paradox_rows(audit.metrics),
    )
    attributes = audit.curve["attribute"].unique()
    variants = [suffix for suffix in ("", "_exposed") if f"paradox{suffix}" in audit.curve]
    figure = Figure(
        "paradox_over_k",
        "Paradox over K",
        "Dashed lines are the nulls.",
        (3.6 * len(attributes) + 0.6, 2.7 * len(variants) + 0.4),
        partial(_draw_curves, audit.curve, variants),
    )
    shown = [
        key
        for key in ("attribute", "k", "paradox", "paradox_null", "reversal", "reversal_null")
        if key in audit.curve
    ]
    curve = Table(
        "curve",
        "Values over K",
        "The CSV file has every metric.",
        shown,
        audit.curve[shown].values.tolist(),
        data=audit.curve,
    )
    pairs = [_pairs_table(audit, number, name) for number, name in enumerate(attributes, 1)]
    return [summary, figure, *(table for table in pairs if table.rows), curve]


def _pairs_table(audit: Audit, number: int, attribute: str) -> Table:
    """Laid out like the CCF paper's Table 1."""
    data = audit.pairs[audit.pairs["attribute"] == attribute]
    rows = []
    for (_, kind), pair in data.groupby(["pair", "kind"]):
        one, other = (part for _, part in pair.groupby("item", sort=False))
        rows.append([kind, "item", *(Cell(part["item"].iloc[0]) for part in (one, other))])
        for a, b in zip(one.itertuples(), other.itertuples(), strict=True):
            group = "overall" if pd.isna(a.group) else a.group
            rows.append(["", group, _share(a, b), _share(b, a)])
    who = "who met the item" if audit.exposed else "in the group"
    return Table(
        f"worst_pairs_{number}",
        f"Worst pairs by {attribute}",
        f"The share of the users {who} who recommend it. They are picked from all pairs, so "
        "some would look like this by chance.",
        ["kind", "group", "first item", "second item"],
        rows,
        labels=2,
        data=data,
    )


def _share(own: pd.Series, other: pd.Series) -> Cell:
    share = own.recommend / own.users
    return Cell(
        f"{share:.1%}", f"({own.recommend}/{own.users})", share > other.recommend / other.users
    )


def _draw_curves(curve: pd.DataFrame, variants: list[str], canvas: "Canvas") -> None:
    groups = curve.groupby("attribute", sort=False)
    grid = canvas.subplots(len(variants), len(groups), squeeze=False, sharex=True, sharey="row")
    for suffix, axes_row in zip(variants, grid, strict=True):
        for (attribute, rows), axes in zip(groups, axes_row, strict=True):
            for kind, colour in _COLOURS.items():
                axes.plot(rows["k"], rows[f"{kind}{suffix}"] * 100, "o-", color=colour, label=kind)
                if (null := f"{kind}{suffix}_null") in rows:
                    axes.plot(rows["k"], rows[null] * 100, "--", color=colour, linewidth=1)
            axes.set_title(f"{attribute}, {'users who met the item' if suffix else 'drawn users'}")
        axes_row[0].set_ylabel("item pairs (%)")
    for axes in grid[-1]:
        axes.set_xlabel("list length K")
    grid[0, 0].plot([], [], "--", color="grey", linewidth=1, label="shuffled labels")
    canvas.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
