"""The paper's Tables 3 and 4 beside ours, and the best rows."""

from collections.abc import Mapping
from dataclasses import replace
from statistics import correlation

import pandas as pd

from ccfexp.report.comparison import compare, correlations
from ccfexp.report.document import Cell, Table
from ccfexp.report.selection import Block
from ccfexp.report.statistics import half_interval
from ccfexp.report.tables import comparison_table
from paper.blocks import Results
from paper.contrasts import contrast
from paper.design import CCF, FRAMEWORKS, Run
from paper.published import METRICS, TABLE_3, TABLE_4, published
from paper.references import FLOOR

_NDCG = "ndcg@10"
_CONTEXT = ("paradox_excess/gender", "paradox_coverage")


def table_3(results: Results) -> Table:
    dataset, metrics = results.design.dataset, [*METRICS, *_CONTEXT]
    ours = _against_original(f"table3_{dataset}", dataset, results.table(), metrics)
    beside = METRICS if dataset in TABLE_3 else ()
    header = ["model", "framework", "seeds"]
    header += [name for metric in metrics for name in [metric, "paper"][: 1 + (metric in beside)]]
    rows = []
    for model, framework, seeds, *cells in ours.rows:
        rows.append([model, framework, seeds])
        for metric, cell in zip(metrics, cells, strict=True):
            rows[-1].append(cell)
            if metric in beside:
                rows[-1].append(published(dataset, model, framework, metric))
    return replace(ours, header=header, rows=rows)


def table_4(study: Mapping[str, Results]) -> Table:
    rows = []
    for dataset, results in study.items():
        comparison = compare(results.table(), METRICS)
        for row in correlations(comparison, list(METRICS[:2]), list(METRICS[2:])).itertuples():
            theirs = TABLE_4.get(dataset, {}).get(row.model)
            ours = Cell(f"{row.correlation:.2f}", f"({row.low:.2f} to {row.high:.2f})")
            coverage = f"{_paradox_against_coverage(results, row.model):.2f}"
            rows.append([dataset, row.model, ours, theirs and f"{theirs:.2f}", coverage])
    title = "Gain in accuracy against drop in paradox"
    caption = (
        "Pearson correlation over a model's ten frameworks, with its 95% interval. "
        "The last column counts the Original too."
    )
    header = ["data set", "model", "ours", "paper", "paradox/gender against paradox_coverage"]
    return Table("table4", title, caption, header, rows, labels=2)


def _paradox_against_coverage(results: Results, model: str) -> float:
    settings = [results.setting(row) for row in results.design.table_rows(model)]
    paradox, coverage = (
        [setting.metric(key).mean() for setting in settings]
        for key in ("paradox/gender", "paradox_coverage")
    )
    return correlation(paradox, coverage)


def histories_table(results: Results) -> Table:
    metrics = [_NDCG, "hit@1", f"full/{_NDCG}", "paradox/gender", "paradox_excess/gender"]
    return _against_original("histories", "Longer histories", results.histories(), metrics)


def best_table(study: Mapping[str, Results]) -> Table:
    rows = []
    for dataset, results in study.items():
        for model in results.design.protocol.seeds:
            if best := results.design.best(model):
                theirs = [published(dataset, model, name, _NDCG) or 0 for name in FRAMEWORKS]
                valid = results.setting(best).validation(_NDCG)
                start = [dataset, model, best.framework, _spelled(best), valid]
                rows.append([*start, _estimate(results, best), max(theirs) or None])
        pop = results.ledger.rows[Run(dataset, "pop")]
        rows.append([dataset, "pop", "", "", pop[f"valid/{_NDCG}"], pop[_NDCG], None])
        if dataset == "coat":
            floors = pd.read_csv(results.ledger.path.with_name(FLOOR))
            prior, valid, test = floors.loc[floors["valid"].idxmax()]
            rows.append([dataset, "item mean", "", f"{prior:g} prior ratings", valid, test, None])
    header = ["data set", "model", "framework", "settings", "validation", "test", "paper's best"]
    caption = "nDCG@10 of each model's best row on validation data, and of the floors."
    return Table("best", "The best rows", caption, header, rows, labels=4)


def headline_table(results: Results) -> Table:
    design, rows = results.design, []
    for model in design.models:
        original, variants = (
            results.chosen(model, "original"),
            design.table_rows(model)[-len(CCF) :],
        )
        ccf = design.best_of(variants, design.protocol.seeds[model])
        assert ccf is not None
        gain = contrast(results, [ccf], [original], _NDCG)
        theirs = [published(design.dataset, model, name, _NDCG) or 0 for name in ("original", *CCF)]
        ours = [_estimate(results, row) for row in (original, ccf)]
        change = Cell(f"{gain.change:+.4f}", f"±{gain.interval:.4f}")
        rows.append([model, theirs[0], max(theirs[1:]), *ours, change])
    header = ["test nDCG@10", "paper", "paper, best CCF", "ours", "ours, best CCF", "CCF's gain"]
    caption = "Our best CCF variant is chosen on validation data. Intervals are 95%."
    return Table("headline", "CCF on ML-100K", caption, header, rows)


def _against_original(name: str, title: str, block: Block, metrics: list[str]) -> Table:
    """With no cell marked as the best, since the best on test data means little."""
    table = comparison_table(name, title, "Original", compare(block, metrics), metrics)
    rows = [
        [replace(cell, best=False) if isinstance(cell, Cell) else cell for cell in row]
        for row in table.rows
    ]
    return replace(table, rows=rows)


def _estimate(results: Results, row: Run) -> Cell:
    values = results.setting(row).metric(_NDCG)
    return Cell(f"{values.mean():.4f}", f"±{half_interval(values):.4f}")


def _spelled(row: Run) -> str:
    own = {key: value for key, value in row.values.items() if "steps_per_epoch" not in key}
    return " ".join(f"{key.partition('.')[2]}={value:g}" for key, value in own.items())
