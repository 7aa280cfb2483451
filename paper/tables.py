"""The study's tables, with the paper's Tables 3 and 4 beside ours."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from benchmarks.common import KEPT
from ccfexp.recsys.report import REPORTER
from ccfexp.report.comparison import correlations
from ccfexp.report.document import Cell, Table
from ccfexp.report.tables import comparison_table, plus_minus, with_nulls
from paper.design import (
    CCF,
    CORRUPTED,
    DEBIASING,
    FULL,
    IN_PAPER,
    REPRODUCED,
    TITLES,
    UNBIASED,
    Comparison,
    named,
)
from paper.presets import best
from paper.published import METRICS, TABLE_4, published
from paper.results import Results

_NDCG = "ndcg@10"
_PARADOX = ("paradox/gender", "paradox_excess/gender", "paradox_coverage")


def all_tables(results: Results) -> Iterator[Table]:
    yield _headline(results)
    yield _best(results)
    yield _means("authors", results, "authors", [_NDCG, "hit@1", *_PARADOX])
    yield _means("longer", results, "longer", [_NDCG, f"full/{_NDCG}", *_PARADOX[:2]])
    yield _contrast("contrast_ccf", results, "ccf - original")
    yield _contrast("contrast_rules", results, "replacing - removing")
    yield _noise(results)
    yield _debiasing(results)
    yield _constraint(results)
    yield _table_4(results)
    for part in REPRODUCED:
        metrics = [*METRICS, "paradox_excess/gender", "paradox_excess/age", "paradox_coverage"]
        yield _means(f"table3_{part}", results, part, metrics)
    yield verdicts_table("every_verdict", results, [c for c in FULL if "=" not in c.part])


def verdicts_table(name: str, results: Results, comparisons: Sequence[Comparison]) -> Table:
    rows = [
        [each.part, row.model, row.method, _level(row), _change(row), _word(row)]
        for each in comparisons
        for row in results.of(each).itertuples()
    ]
    header = ["test", "model", "method", "mean", "change, %", "verdict"]
    return Table(name, "Verdicts", "Changes are against the tuned Original.", header, rows, 3)


def _level(row: Any) -> Cell:
    return Cell(f"{row.mean:.4f}", plus_minus(row.interval))


def _change(row: Any) -> Cell:
    if pd.isna(row.change):
        return Cell("")
    reach = "" if pd.isna(row.high) else f"±{100 * (row.high - row.change):.1f}"
    return Cell(f"{100 * row.change:+.1f}", reach, row.verdict in ("helps", "harms"))


def _word(row: Any) -> str:
    return "" if pd.isna(row.verdict) else row.verdict.replace("_", " ")


def _headline(results: Results) -> Table:
    rows = []
    for comparison in named("ml100k"):
        model, own = comparison.model, results.of(comparison).query("model == @comparison.model")
        original, *_ = own.itertuples()
        ccf = max(own.query("method in @CCF").itertuples(), key=lambda row: row.validation)
        theirs = [published("ml100k", model, name, _NDCG) or 0 for name in ("original", *CCF)]
        ours = [_level(original), _level(ccf), _change(ccf), _word(ccf)]
        rows.append([model, theirs[0], max(theirs[1:]), *ours])
    header = ["test nDCG@10", "paper", "paper, best CCF", "ours", "ours, best CCF", "change, %"]
    caption = "Our best CCF variant is chosen on validation data."
    return Table("headline", "CCF on ML-100K", caption, [*header, "verdict"], rows)


def _best(results: Results) -> Table:
    rows = []
    for dataset in REPRODUCED:
        for row in best(results, dataset).itertuples():
            theirs = max(published(dataset, row.model, name, _NDCG) or 0 for name in IN_PAPER)
            rows.append(
                [dataset, row.model, row.method, row.validation, _level(row), theirs or None]
            )
    header = ["data set", "model", "framework", "validation", "test", "paper's best"]
    caption = "nDCG@10 of each model's best row on validation data."
    return Table("best", "The best rows", caption, header, rows, labels=3)


def _means(name: str, results: Results, part: str, metrics: list[str]) -> Table:
    """No cell is marked as the best, since the best on test data means little."""
    metrics, source = with_nulls(metrics), "ml100k" if part == "authors" else part
    estimates = results.rows(part).query("at != at and seeds > 0")
    table = comparison_table(name, part, replace(REPORTER, directions={}), estimates, metrics)
    beside = [m for m in metrics if published(source, "mf", "original", m)]

    def widened(row: Sequence[Any], theirs: Sequence[Any]) -> list[Any]:
        cells = zip(metrics, row[3:], theirs, strict=True)
        return [*row[:3], *(c for metric, *both in cells for c in both[: 1 + (metric in beside)])]

    rows = [widened(r, [published(source, r[0], r[1], m) for m in metrics]) for r in table.rows]
    header = widened(table.header, ["paper"] * len(metrics))
    return replace(table, header=header, rows=rows, data=None)


def _contrast(name: str, results: Results, contrast: str) -> Table:
    metrics = [_NDCG, "hit@1", *with_nulls(_PARADOX)]
    found = results.rows(*REPRODUCED).query("method == @contrast").set_index("metric")
    rows = [
        [
            *comparison.split(),
            *(_difference(row.mean, row.interval) for row in own.loc[metrics].itertuples()),
        ]
        for comparison, own in found.groupby("comparison", sort=False)
    ]
    caption = "Differences of test means, with 95% intervals."
    return Table(name, contrast, caption, ["data set", "model", *metrics], rows, labels=2)


def _difference(mean: float, reach: float) -> Cell:
    return Cell(f"{mean:+.4f}", plus_minus(reach))


def _noise(results: Results) -> Table:
    kinds = [f"noisy{kind}/{_NDCG}" for kind in ("", "_popular", "_dropped")]
    columns = [(0, kinds[0]), *((0.3, metric) for metric in (*kinds, "stability@10"))]
    found = results.rows(*CORRUPTED).query("at == at")
    found = found[found["metric"].str.match("noisy|stability")]
    rows = []
    for (comparison, method), own in found.groupby(["comparison", "method"], sort=False):
        cells = own.set_index(["at", "metric"]).loc[columns].itertuples()
        if method == "original":
            rows.append([comparison, method, *(f"{cell.mean:.3f}" for cell in cells)])
        elif method not in IN_PAPER[: -len(CCF)]:
            gains = (
                Cell(f"{c.change:+.3f}", f"±{c.reach:.3f}", abs(c.change) > c.reach) for c in cells
            )
            rows.append(["", method, *gains])
    header = ["", "method", "clean", "random items", "popular items", "dropped events"]
    caption = "nDCG@10 with 30% of the history corrupted: the Original's, and the changes from it."
    return Table("noise", "Corrupted histories", caption, [*header, "stability@10"], rows, 2)


def _debiasing(results: Results) -> Table:
    tests = named(*UNBIASED)
    controls = pd.read_csv(KEPT / "controls.csv", index_col="Framework")["Passes"]
    found = {
        (test.name, row.method if row.model == test.model else row.model, each is not test): row
        for test in tests
        for each in (test, *(c for c in named(f"{test.part}_bce") if c.model == test.model))
        for row in results.of(each).itertuples()
    }

    def line(title: str, method: str, pointwise: bool = False) -> list[Any]:
        own = [found.get((test.name, method, pointwise)) for test in tests]
        beats = [row.against_floor == "helps" for row in own if row and pd.notna(row.against_floor)]
        cells = [
            row and (f"{row.mean:.3f}" if method == "original" else _change(row)) for row in own
        ]
        return [
            title,
            controls.get(method),
            (beats and f"{sum(beats)} of {len(beats)}") or None,
            *cells,
        ]

    rows = [line(name, name) for name in ("original", "ease", *DEBIASING, *CCF)]
    rows += [line(f"{name}, bce", name, True) for name in ("original", "discount", "dr")]
    header = [
        "",
        "Passed its control",
        "Beats the discount",
        *(f"{TITLES[t.part]}, {t.model}" for t in tests),
    ]
    caption = "The tuned Original's test mean, and each change from it in per cent."
    return Table("debiasing", "Debiasing", caption, header, rows, labels=3)


def _constraint(results: Results) -> Table:
    found = results.rows(*REPRODUCED).query("metric == 'train/hinge_active'")
    rows = [
        [*comparison.split(), *(f"{own.set_index('method').at[name, 'mean']:.0%}" for name in CCF)]
        for comparison, own in found.groupby("comparison", sort=False)
    ]
    caption = "The share of the constrained rows on which the hinge is active, in the best epoch."
    return Table("constraint", "The constraint", caption, ["data set", "model", *CCF], rows, 2)


def _table_4(results: Results) -> Table:
    rows = []
    for part in REPRODUCED:
        own = results.rows(part).query("at != at and method in @IN_PAPER")
        kinds = [
            [f"paradox{kind}/{a}" for a in ("gender", "age")] for kind in ("", "_null", "_excess")
        ]
        found = [correlations(own, list(METRICS[:2]), drop).itertuples() for drop in kinds]
        for of_model in zip(*found, strict=True):
            theirs = TABLE_4.get(part, {}).get(model := of_model[0].model)
            ours = [
                Cell(f"{r.correlation:.2f}", f"({r.low:.2f} to {r.high:.2f})") for r in of_model
            ]
            means = own.query("model == @model").pivot(index="method", columns="metric")["mean"]
            coverage = means["paradox/gender"].corr(means["paradox_coverage"])
            rows.append([part, model, theirs and f"{theirs:.2f}", *ours, f"{coverage:.2f}"])
    header = ["data set", "model", "paper", "our paradox", "its null", "its excess"]
    header.append("paradox/gender against coverage")
    caption = "Pearson correlation over a model's ten frameworks, with its 95% interval."
    return Table("table4", "Gain in accuracy against drop in paradox", caption, header, rows, 2)
