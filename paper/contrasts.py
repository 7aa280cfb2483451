"""One planned comparison for each of the paper's research questions."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from ccfexp.report.document import Cell, Table
from ccfexp.report.statistics import holm, paired_half_interval, paired_p_value
from ccfexp.report.tables import plus_minus, with_nulls
from paper.blocks import Results
from paper.design import CCF, CURVES, FAINT_OMEGA, StudyRun
from paper.published import published

Sides = Callable[[Results, str], tuple[list[StudyRun], list[StudyRun]]]


@dataclass(frozen=True)
class Contrast:
    change: float
    interval: float
    p: float


def contrast(
    results: Results, ones: list[StudyRun], others: list[StudyRun], metric: str
) -> Contrast:
    """The mean of some rows minus the mean of others, paired over seeds and users."""

    def values(row: StudyRun) -> np.ndarray:
        setting = results.setting(row)
        return setting.user_values(metric, list(setting.runs))

    one, other = (np.mean([values(row) for row in rows], 0) for rows in (ones, others))
    differences = one - other
    # A test of the paradox needs the luck of the labels, which the ledgers do not hold.
    p = np.nan if metric.startswith("paradox") else paired_p_value(differences)
    return Contrast(differences.mean(), paired_half_interval(differences), p)


def question_tables(study: Mapping[str, Results]) -> Iterator[Table]:
    def between(ones: Sequence[str], others: Sequence[str]) -> Sides:
        return lambda results, model: (
            [results.chosen(model, name) for name in ones],
            [results.chosen(model, name) for name in others],
        )

    def selection(results: Results, model: str) -> tuple[list[StudyRun], list[StudyRun]]:
        unselected = results.design.unselected(model)
        assert unselected is not None
        return [results.chosen(model, "ccf_r1r")], [unselected]

    ccf, rules = (CCF, ["original"]), (["ccf_r1r", "ccf_r1n"], ["ccf_k1", "ccf_d1"])
    accuracy = ["ndcg@10", "hit@1", "full/ndcg@10"]
    gender, age = (
        with_nulls([f"paradox/{name}", f"paradox_excess/{name}"]) for name in ("gender", "age")
    )
    paradox = [*gender, "paradox_coverage", "paradox_excess_if_listed/gender", *age]
    both = [accuracy[0], *gender]
    title = "The mean of the five CCF variants minus the Original"
    yield _table("accuracy", title, study, between(*ccf), accuracy, ccf)
    yield _table("paradox", title, study, between(*ccf), paradox, ccf)
    title = "The mean of R1r and R1n minus the mean of K1 and D1"
    yield _table("rules", title, study, between(*rules), both, rules)
    yield _table("selection", "R1r with k=60 minus R1r with no selection", study, selection, both)
    yield _constraint_table(study["ml100k"])


def _table(
    name: str,
    title: str,
    study: Mapping[str, Results],
    sides: Sides,
    metrics: list[str],
    in_paper: tuple[Sequence[str], Sequence[str]] | None = None,
) -> Table:
    pairs = [(results, model) for results in study.values() for model in results.design.models]
    header = ["data set", "model"]
    columns: list[list[str | Cell]] = [[results.design.dataset for results, _ in pairs]]
    columns.append([model for _, model in pairs])
    if in_paper:
        header.append(f"paper's {metrics[0]}")
        columns.append(
            [_claim(r.design.dataset, model, metrics[0], in_paper) for r, model in pairs]
        )
    for metric in metrics:
        found = [contrast(results, *sides(results, model), metric) for results, model in pairs]
        header.append(metric)
        columns.append(
            [
                Cell(f"{one.change:+.4f}", plus_minus(one.interval) + "*" * int(p < 0.05))
                for one, p in zip(found, holm([one.p for one in found]), strict=True)
            ]
        )
    caption = "Paired 95% intervals. A star marks p < 0.05, Holm-corrected over the column."
    if any(metric.startswith("paradox") for metric in metrics):
        caption += " The paradox columns are not tested, and their intervals cover seeds alone."
    return Table(name, title, caption, header, list(zip(*columns, strict=True)), labels=2)


def _claim(dataset: str, model: str, metric: str, sides: Sequence[Sequence[str]]) -> str:
    ones, others = (
        [value for name in side if (value := published(dataset, model, name, metric))]
        for side in sides
    )
    return f"{fmean(ones) - fmean(others):+.4f}" if ones else ""


def _constraint_table(results: Results) -> Table:
    rows = []
    for model, seeds in results.design.protocol.curve_seeds.items():
        for framework in CURVES:
            chosen = results.chosen(model, framework)
            tuned = results.setting(chosen, seeds)
            faint = results.setting(chosen.updated({"framework.omega": FAINT_OMEGA}), seeds)
            hinges = (f"{s.metric('train/constraint').mean():.3f}" for s in (faint, tuned))
            active = f"{tuned.metric('train/hinge_active').mean():.0%}"
            rows.append(
                [model, framework, f"{chosen.values['framework.omega']:g}", active, *hinges]
            )
    header = ["model", "framework", "tuned ω", "rows with an active hinge"]
    header += [f"mean hinge at ω={FAINT_OMEGA}", "mean hinge at the tuned ω"]
    caption = "Training rows of the best epoch, on ML-100K."
    return Table("constraint", "Whether the constraint bites", caption, header, rows, labels=2)
