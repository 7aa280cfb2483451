"""From a folder of runs to a document."""

import re
from collections.abc import Iterator
from dataclasses import replace

from ccfexp.errors import DataError
from ccfexp.report import figures, tables
from ccfexp.report.collect import Collection, DamagedRunError
from ccfexp.report.comparison import compare, correlations
from ccfexp.report.document import Document, Figure, Table
from ccfexp.report.gating import gating_parts
from ccfexp.report.limits import design_notes, result_caveats
from ccfexp.report.selection import Block, make_blocks

_MOST_PROBLEMS = 30


def build_report(collection: Collection, pool_data_seeds: bool = False) -> Document:
    # Damage in the middle of a file shows only when it is read, and only shown runs are read.
    while True:
        try:
            return _build(collection, pool_data_seeds)
        except DamagedRunError as error:
            collection.records = [r for r in collection.records if r.folder != error.folder]
            collection.damaged[error.folder] = str(error)


def _build(collection: Collection, pool_data_seeds: bool) -> Document:
    blocks = make_blocks(collection.records, pool_data_seeds)
    failures = [
        f"Failed, and in no table: {record.folder.path.name}: {record.result['error']}"
        for record in collection.records
        if record.result["status"] == "failed"
    ]
    problems = [f"Damaged, and in no table: {cause}" for cause in collection.damaged.values()]
    problems += failures + [f"Unfinished: {folder.path.name}" for folder in collection.unfinished]
    if not blocks:
        raise DataError(" ".join(["There is no finished run to report.", *problems[:1]]))
    document = Document("ccfexp report", problems[:_MOST_PROBLEMS])
    if len(problems) > _MOST_PROBLEMS:
        document.notes.append(
            f"{len(problems) - _MOST_PROBLEMS} more runs are damaged, failed or unfinished."
        )
    names: list[str] = []
    for block in blocks:
        name = re.sub(r"[^a-z0-9]+", "_", block.label.lower().replace(" (simulated)", "")).strip(
            "_"
        )
        names.append(name if name and name not in names else f"{name}_{len(names) + 1}")
        document.notes += [f"{block.label}: {note}" for note in design_notes(block)]
        parts = [*_PARTS[block.kind](names[-1], block)]
        parts.append(tables.settings_table(f"{names[-1]}_settings", block))
        caveats = result_caveats(block)
        document.parts += [
            replace(part, caveats=caveats) if isinstance(part, Table) else part for part in parts
        ]
    return document


def _recommendation_parts(name: str, block: Block) -> Iterator[Table | Figure]:
    test, cutoffs = block.example["test"], block.example["config"]["evaluation"]["cutoffs"]
    accuracy = [f"ndcg@{10 if 10 in cutoffs else cutoffs[-1]}", f"hit@{min(cutoffs)}"]
    wider, sampled = [f"full/{accuracy[0]}"], []
    if block.monitor.startswith("full/"):
        sampled = accuracy
        accuracy = list(dict.fromkeys([block.monitor, *(f"full/{key}" for key in sampled)]))
    attributes = [key.partition("/")[2] for key in test if key.startswith("paradox/")]
    paradox = tables.with_nulls([f"paradox/{attribute}" for attribute in attributes])
    excess = [f"paradox_excess/{attribute}" for attribute in attributes]
    wider += [key for key in test if key.startswith(("truth/ndcg", "coverage@", "popularity@"))]
    context = [*excess, "paradox_coverage"] if attributes else []
    results = accuracy + sampled + paradox
    comparison = compare(block, list(dict.fromkeys(results + context + wider)))

    for suffix, title, metrics in (
        ("results", "results", results),
        ("null", "paradox beyond its null, and the coverage of its lists", context),
        ("catalogue", "over the whole catalogue", wider),
    ):
        if metrics:
            yield tables.comparison_table(
                f"{name}_{suffix}", f"{block.label}: {title}", "Original", comparison, metrics
            )
    yield from figures.parameter_figures(name, block, accuracy[:1] + paradox[:1] + excess[:1])
    if not attributes:
        return
    if not block.few_users and len(correlated := correlations(comparison, accuracy, excess)):
        yield tables.correlation_table(f"{name}_correlations", block.label, correlated)
    curves = figures.read_curves(block)
    for number, attribute in enumerate(attributes, 1):
        yield figures.paradox_figure(f"{name}_paradox_{number}", block, attribute, curves)
    yield figures.tradeoff_figure(f"{name}_tradeoff", block, accuracy[0], [paradox[0], excess[0]])


_PARTS = {"recommendation": _recommendation_parts, "gating": gating_parts}
