"""From a folder of runs to a document."""

import re
from collections.abc import Iterator

from ccfexp.errors import DataError
from ccfexp.report import figures, tables
from ccfexp.report.collect import Collection
from ccfexp.report.comparison import compare, correlations
from ccfexp.report.document import Document, Figure, Table
from ccfexp.report.gating import gating_parts
from ccfexp.report.selection import Block, Cell, make_blocks

_MOST_PROBLEMS = 30


def build_report(collection: Collection, pool_data_seeds: bool = False) -> Document:
    blocks = make_blocks(collection.records, pool_data_seeds)
    failures = [
        f"Failed, and in no table: {record.folder.path.name}: {record.result['error']}"
        for record in collection.records
        if record.result["status"] == "failed"
    ]
    problems = failures + collection.problems
    if not blocks:
        raise DataError(" ".join(["There is no finished run to report.", *problems[:1]]))
    document = Document("ccfexp report", problems[:_MOST_PROBLEMS])
    if len(problems) > _MOST_PROBLEMS:
        document.notes.append(
            f"{len(problems) - _MOST_PROBLEMS} more runs failed or are unfinished."
        )
    names: list[str] = []
    for block in blocks:
        name = re.sub(r"[^a-z0-9]+", "_", block.label.lower().replace(" (simulated)", "")).strip(
            "_"
        )
        names.append(name if name and name not in names else f"{name}_{len(names) + 1}")
        document.notes += [f"{block.label}: {caveat}" for caveat in _caveats(block)]
        document.parts += _PARTS[block.kind](names[-1], block)
        document.parts.append(tables.settings_table(f"{names[-1]}_settings", block))
    return document


def _recommendation_parts(name: str, block: Block) -> Iterator[Table | Figure]:
    test, cutoffs = block.example["test"], block.example["config"]["evaluation"]["cutoffs"]
    accuracy = [f"ndcg@{10 if 10 in cutoffs else cutoffs[-1]}", f"hit@{min(cutoffs)}"]
    attributes = [key.partition("/")[2] for key in test if key.startswith("paradox/")]
    paradox = [f"paradox/{attribute}" for attribute in attributes]
    excess = [f"paradox_excess/{attribute}" for attribute in attributes]
    wider = [f"full/{accuracy[0]}"]
    wider += [key for key in test if key.startswith(("truth/ndcg", "coverage@", "popularity@"))]
    context = [*excess, "paradox_coverage"] if attributes else []
    comparison = compare(block, accuracy + paradox + context + wider)

    for suffix, title, metrics in (
        ("results", "results", accuracy + paradox),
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
    if len(correlated := correlations(comparison, accuracy, paradox)):
        yield tables.correlation_table(f"{name}_correlations", block.label, correlated)
    curves = figures.read_curves(block)
    for number, attribute in enumerate(attributes, 1):
        yield figures.paradox_figure(f"{name}_paradox_{number}", block, attribute, curves)
    yield figures.tradeoff_figure(f"{name}_tradeoff", block, accuracy[0], [paradox[0], excess[0]])


def _caveats(block: Block) -> Iterator[str]:
    dataset = block.example["config"]["dataset"]
    if share := dataset.get("randomized_valid_share"):
        yield f"{share:.0%} of the users validated on randomized rows, and left the test set."
    if dataset.get("randomized_protocol") == "paper":
        yield "this protocol leaks training rows into the test set."
    seeds = {seed for cell in block.cells for seed in cell.chosen.runs}
    if len(seeds) == 1:
        yield "there is one seed, so there are no intervals and no tests."
    for cell in block.cells:
        name = f"{cell.model} {cell.method}"
        if missing := sorted(seeds - cell.chosen.runs.keys()):
            pooled = len({data_seed for data_seed, _ in seeds}) > 1
            yield f"{name} is missing seeds {[seed if pooled else seed[1] for seed in missing]}."
        if short := sum(len(setting.runs) < len(cell.chosen.runs) for setting in cell.settings):
            yield f"{name}: {short} settings are missing seeds, so they were not eligible."
        if unlike := _unlike_baseline(block, cell):
            yield f"{name} differs from its baseline in {', '.join(unlike)} too."
    for model, cells in block.by_model().items():
        if (baseline := block.baseline(model)) is None:
            yield f"{model} has no baseline run, so its methods are compared with nothing."
        elif (most := max(len(cell.settings) for cell in cells)) > len(baseline.settings):
            yield (
                f"{model}'s baseline had {len(baseline.settings)} settings to choose from, and a "
                f"method had {most}. A gain may be a gain from tuning."
            )


def _unlike_baseline(block: Block, cell: Cell) -> list[str]:
    baseline = block.baseline(cell.model)
    return [
        key
        for key, value in cell.chosen.values.items()
        if baseline
        and key.startswith(("model.", "loss."))
        and baseline.chosen.values.get(key) != value
    ]


_PARTS = {"recommendation": _recommendation_parts, "gating": gating_parts}
