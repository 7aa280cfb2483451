"""The recommendation part of a report."""

from collections.abc import Iterator
from typing import Any

from pyarrow import parquet

from ccfexp.evaluation.metrics import families, robustness, subsets
from ccfexp.recsys import figures
from ccfexp.recsys.command import other_keys
from ccfexp.recsys.planning import KIND, PARADOX_CURVE
from ccfexp.report import tables
from ccfexp.report.comparison import compare, correlations
from ccfexp.report.document import Figure, Table
from ccfexp.report.selection import Block, Reporter
from ccfexp.store.folder import PER_USER, RESULT
from ccfexp.store.record import Record

_SCOPES = {
    "logged": "The test rows come from the same log as the training rows. They show how well a "
    "method predicts that log, and cannot show that a bias was removed: for that, use "
    "dataset.split=intervened or randomized rows.",
    "intervened": "The test rows are logged likes, drawn so that rare items count about as much as "
    "popular ones. They can show that popularity bias was removed, but no other bias of the log.",
    "randomized": "The test items were shown at random, so they can show that a bias was removed.",
    "given": "The test rows are your own. They can show that a bias was removed only if they were "
    "gathered without it.",
}


def _parts(name: str, block: Block) -> Iterator[Table | Figure]:
    test, cutoffs = block.example["test"], block.example["config"]["evaluation"]["cutoffs"]
    accuracy = [f"ndcg@{10 if 10 in cutoffs else cutoffs[-1]}", f"hit@{min(cutoffs)}"]
    wider, sampled = [f"full/{accuracy[0]}"], []
    if block.monitor.startswith("full/"):
        sampled = accuracy
        accuracy = list(dict.fromkeys([block.monitor, *(f"full/{key}" for key in sampled)]))
    attributes = [key.partition("/")[2] for key in test if key.startswith("paradox/")]
    paradox = tables.with_nulls([f"paradox/{attribute}" for attribute in attributes])
    excess = [f"paradox_excess/{attribute}" for attribute in attributes]
    ends = [key for key in test if key.startswith(("head/", "tail/"))]
    wider += [key for key in other_keys(block.example) if key not in ends]
    context = [*excess, "paradox_coverage"] if attributes else []
    results = list(block.metrics) or accuracy + sampled + paradox
    noise = [key for key in test if key.startswith(tuple(robustness.DIRECTIONS))]
    groups = [key for key in test if key.startswith(subsets.GROUP)]
    groups = [key for key in groups if ("/full/" in key) == block.monitor.startswith("full/")]
    shown = [*results, *accuracy, *context, *wider, *ends, *noise, *groups]
    comparison = compare(block, list(dict.fromkeys(shown)))

    for suffix, title, metrics in (
        ("results", "results", results),
        ("null", "paradox beyond its null, and the coverage of its lists", context),
        ("catalogue", "over the whole catalogue", wider),
        ("head_and_tail", "on the most liked fifth of the items, and on the rest", ends),
        ("noise", "with corrupted histories", noise),
        ("groups", "for each group of users", groups),
    ):
        if metrics:
            yield tables.comparison_table(
                f"{name}_{suffix}", f"{block.label}: {title}", block.reporter, comparison, metrics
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


def _check(record: Record) -> None:
    """Only the footers are read, to keep large reports fast."""
    with record.folder.reading(RESULT):
        if record.result["monitor"] not in record.result["test"]:
            raise ValueError("it lacks its test metrics")
    with record.folder.reading(PER_USER) as path:
        rows, users = parquet.read_metadata(path).num_rows, record.result["counts"]["test_users"]
        if rows != users:
            raise ValueError(f"it has {rows} rows for {users} test users")
    if any(key.startswith("paradox/") for key in record.result["test"]):
        with record.folder.reading(PARADOX_CURVE) as path:
            parquet.read_metadata(path)


def _scope(result: dict[str, Any]) -> str:
    scope = _SCOPES[result["test_rows"]]
    if (
        result["test_rows"] == "randomized"
        and result["config"]["dataset"]["randomized_valid_share"] == 0
    ):
        scope += " But logged rows chose the settings, and they reward the very bias to remove."
    return scope


REPORTER = Reporter(
    kind=KIND,
    parts=_parts,
    check=_check,
    needs={"config.evaluation.cutoffs": list, "test_rows": str},
    scope=_scope,
    floor_models=("pop", "ease"),
    floor_method="discount",
    directions={k: v for f in families() for k, v in f.DIRECTIONS.items()}
    | {"paradox_excess/": -1},
    baseline_title="Original",
    order=(
        *("pop", "ease", "mf", "lightgcn", "gru4rec", "ncr", "sasrec"),
        *("discount", "cause", "ips", "dr", "dcf", "dice", "macr", "pda"),
        *("ccf_k1", "ccf_d1", "ccf_r1r", "ccf_r1n", "ccf_c"),
    ),
)
