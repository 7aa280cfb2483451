"""The paper's Tables 3 and 4 beside ours, and the best rows."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import chain
from statistics import correlation

import pandas as pd

from ccfexp.report.comparison import compare, correlations
from ccfexp.report.document import Cell, Table
from ccfexp.report.selection import Block
from ccfexp.report.statistics import half_interval
from ccfexp.report.tables import comparison_table, with_nulls
from paper.blocks import ATTRIBUTES, Results
from paper.contrasts import contrast
from paper.design import CCF, FRAMEWORKS, StudyRun
from paper.published import METRICS, TABLE_3, TABLE_4, published
from paper.references import FLOOR

_NDCG = "ndcg@10"
_KINDS = ("paradox", "paradox_null", "paradox_excess")
_CONTEXT = ("paradox_excess/gender", "paradox_coverage")


def table_3(results: Results) -> Table:
    dataset, metrics = results.design.dataset, with_nulls([*METRICS, *_CONTEXT])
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
        accuracy = list(METRICS[:2])
        drops = [[f"{kind}/{name}" for name in ATTRIBUTES] for kind in _KINDS]
        comparison = compare(results.table(), [*accuracy, *chain(*drops)])
        found = [correlations(comparison, accuracy, drop).itertuples() for drop in drops]
        for of_model in zip(*found, strict=True):
            model = of_model[0].model
            theirs = TABLE_4.get(dataset, {}).get(model)
            ours = [
                Cell(f"{r.correlation:.2f}", f"({r.low:.2f} to {r.high:.2f})") for r in of_model
            ]
            coverage = [_against_coverage(results, model, f"{kind}/gender") for kind in _KINDS[:2]]
            rows.append([dataset, model, theirs and f"{theirs:.2f}", *ours, *coverage])
    title = "Gain in accuracy against drop in paradox"
    caption = (
        "Pearson correlation over a model's ten frameworks, with its 95% interval. "
        "The last two columns count the Original too."
    )
    header = ["data set", "model", "paper", "our paradox", "its null", "its excess"]
    header += ["paradox/gender against coverage", "its null against coverage"]
    return Table("table4", title, caption, header, rows, labels=2)


def _against_coverage(results: Results, model: str, metric: str) -> str:
    settings = [results.setting(row) for row in results.design.table_rows(model)]
    paradox, coverage = (
        [setting.metric(key).mean() for setting in settings] for key in (metric, "paradox_coverage")
    )
    return f"{correlation(paradox, coverage):.2f}"


def histories_table(results: Results) -> Table:
    metrics = [_NDCG, "hit@1", f"full/{_NDCG}", "paradox/gender", "paradox_excess/gender"]
    block = results.histories()
    return _against_original("histories", "Longer histories", block, with_nulls(metrics))


def best_table(study: Mapping[str, Results]) -> Table:
    rows = []
    for dataset, results in study.items():
        for model in results.design.protocol.seeds:
            if best := results.design.best(model):
                theirs = [published(dataset, model, name, _NDCG) or 0 for name in FRAMEWORKS]
                valid = results.setting(best).validation(_NDCG)
                start = [dataset, model, best.framework, _spelled(best), valid]
                rows.append([*start, _estimate(results, best), max(theirs) or None])
        pop = results.ledger.rows[StudyRun(dataset, "pop")]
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
    table = comparison_table(name, title, block.reporter, compare(block, metrics), metrics)
    rows = [
        [replace(cell, best=False) if isinstance(cell, Cell) else cell for cell in row]
        for row in table.rows
    ]
    return replace(table, rows=rows)


def _estimate(results: Results, row: StudyRun) -> Cell:
    values = results.setting(row).metric(_NDCG)
    return Cell(f"{values.mean():.4f}", f"±{half_interval(values):.4f}")


def _spelled(row: StudyRun) -> str:
    own = {key: value for key, value in row.values.items() if "steps_per_epoch" not in key}
    return " ".join(f"{key.partition('.')[2]}={value:g}" for key, value in own.items())
