"""Making one of the study's comparisons, and boiling it down to rows of the committed results."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from benchmarks.common import ml1m
from ccfexp import api
from ccfexp.compare.comparing import Experiments, experiment
from ccfexp.compare.design import CompareSettings, design, for_search
from ccfexp.config.code import PACKAGE_DIR, code_digest
from ccfexp.errors import RunError
from ccfexp.evaluation.metrics import accuracy, robustness
from ccfexp.evaluation.settings import EvaluationSettings
from ccfexp.evaluation.split import SplitEvaluation
from ccfexp.recsys.command import COMMAND
from ccfexp.recsys.figures import read_curves
from ccfexp.report import comparison as against_original
from ccfexp.report.selection import Block, make_blocks
from ccfexp.report.statistics import half_interval, paired_half_interval, paired_mean
from ccfexp.report.verdicts import judge_block
from ccfexp.store.identity import digest
from ccfexp.store.record import Record
from ccfexp.sweeps.main import in_words, search_of
from ccfexp.sweeps.session import opened
from paper.design import CCF, NOISE_SHARES, Comparison

Row = dict[str, Any]
_JUDGING = [PACKAGE_DIR / f"report/{name}.py" for name in ("comparison", "statistics", "verdicts")]
# Planned contrasts: the mean of some methods minus the mean of others.
_CONTRASTS = {
    "ccf - original": (CCF, ("original",)),
    "replacing - removing": (("ccf_r1r", "ccf_r1n"), ("ccf_k1", "ccf_d1")),
}


def _request(comparison: Comparison, runs_dir: Path) -> tuple[list[str], CompareSettings]:
    dataset = ml1m(runs_dir) if comparison.dataset == "ml1m" else [f"dataset={comparison.dataset}"]
    own = comparison.settings
    # The study writes the tuned presets, so it must not read them.
    start = [] if "experiment=paper" in own else ["experiment=untuned"]
    choices = [f"model={comparison.model}", f"framework={','.join(comparison.frameworks)}"]
    process = [f"runs_dir={runs_dir}", "threads=1", "trainer.enable_progress_bar=false"]
    return [*start, *dataset, *choices, *own, *process], CompareSettings(
        trials=comparison.trials,
        repeats=comparison.repeats,
        floors=comparison.floors,
        metrics=[comparison.judged],
    )


def basis(comparison: Comparison, runs_dir: Path) -> str:
    """Changes with the data, any setting or space, and the code that trains, searches or judges."""
    overrides, settings = _request(comparison, runs_dir)
    with opened(COMMAND, for_search(overrides, settings)) as session:
        studies = search_of(design(session, settings.floors).jobs, session).studies
    code = code_digest([], {path: path.read_bytes() for path in (Path(__file__), *_JUDGING)})
    starts = [(study.seeds[0].identity, repr(study.space)) for study in studies]
    kept = [comparison.metrics, comparison.noisy and NOISE_SHARES, comparison.over_k]
    return digest([starts, asdict(settings), kept, code])[:8]


def measure(comparison: Comparison, runs_dir: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Its verdicts and its estimates."""
    stamp, done = basis(comparison, runs_dir), experiment(*_request(comparison, runs_dir))
    for names, error in done.collection.lost.items():
        raise RunError(f"{comparison.part} {' '.join(names)}: {error}")
    (block,) = make_blocks(done.collection.records, done.collection.reporters, True)
    block.metrics = [comparison.judged]
    further = [*_contrasts(block, comparison.metrics), *_constraints(block)]
    if comparison.noisy:
        further += _under_noise(block)
    if comparison.over_k:
        further += _over_list_length(block, comparison.model, runs_dir)
    means = against_original.compare(block, comparison.metrics).drop(columns="p")
    verdicts = pd.DataFrame(_verdicts(done, block)).assign(basis=stamp)
    return verdicts, pd.concat([means, pd.DataFrame(further)])


def _row(model: str, method: str, metric: str, **values: float) -> Row:
    return {"model": model, "method": method, "metric": metric, **values}


def _verdicts(done: Experiments, block: Block) -> Iterator[Row]:
    """A row for each winner; the floors are judged against the comparison's own model."""
    judged = judge_block(block, done.questions, {})
    floors = (floor for some in judged.floors.values() for floor in some)
    found = {(v.model, v.framework): asdict(v) for v in (*judged.methods, *floors)}
    kept = ("verdict", "change", "low", "high", "more_repeats", "against_floor")
    for study in done.search.studies:
        _, model, method = study.seeds[0].names
        yield {
            "model": model,
            "method": method,
            "settings": in_words(study.best[1]),
            "trials": len(study.tried),
            "validation": study.best[0],
            **{key: found.get((model, method), {}).get(key) for key in kept},
        }


def _contrasts(block: Block, metrics: Sequence[str]) -> Iterator[Row]:
    for model, pairings in block.by_model().items():
        chosen = {pairing.method: pairing.chosen for pairing in pairings}
        for name, sides in _CONTRASTS.items() if chosen.keys() >= {*CCF} else ():
            for metric in metrics:
                seeds = list(chosen["original"].runs)
                one, other = (
                    np.mean([chosen[method].user_values(metric, seeds) for method in side], 0)
                    for side in sides
                )
                mean, interval = paired_mean(one - other), paired_half_interval(one - other)
                yield _row(model, name, metric, mean=mean, interval=interval)


def _constraints(block: Block) -> Iterator[Row]:
    """On the training rows of the best epoch."""
    for pairing in (pairing for pairing in block.pairings if pairing.method in CCF):
        runs = pairing.chosen.runs.values()
        epochs = [run.folder.read_epochs()[run.result["best_epoch"] - 1] for run in runs]
        for metric in ("train/hinge_active", "train/constraint"):
            mean = np.mean([epoch[metric] for epoch in epochs])
            yield _row(pairing.model, pairing.method, metric, mean=mean)


def _under_noise(block: Block) -> Iterator[Row]:
    """Each user's figures at each share of random items, paired with the Original's."""
    values = {
        pairing.method: pd.concat(map(_corrupted, pairing.chosen.runs.values()), axis=1)
        for pairing in block.pairings
    }
    for method, table in values.items():
        for share, metric in table.columns.unique():
            own, plain = (t[[(share, metric)]].to_numpy().T for t in (table, values["original"]))
            level = {"mean": paired_mean(own), "interval": half_interval(np.nanmean(own, 1))}
            gain = {"change": paired_mean(own - plain), "reach": paired_half_interval(own - plain)}
            yield _row(block.pairings[0].model, method, metric, at=share, **level, **gain)


@torch.no_grad()
def _corrupted(record: Record) -> pd.DataFrame:
    run, columns = api.load_run(record.folder.path, trust_code=True), {}
    data, module, seed = run.dataset, run.module, run.result["config"]["data_seed"]
    for share in NOISE_SHARES:
        settings = replace(EvaluationSettings(), noise=share)
        split = SplitEvaluation(data, data.test, settings, module.model.history_length, seed, True)
        rankings = split.rank(module.rank_scores)
        columns[0.0, "noisy/ndcg@10"] = accuracy.measure(split, rankings)["ndcg@10"]
        found = robustness.measure(split, rankings)
        columns |= {(share, key): found[key] for key in ("noisy/ndcg@10", "stability@10")}
        if share == record.result["config"]["evaluation"]["noise"]:
            columns |= {(share, key): values for key, values in found.items()}
    return pd.DataFrame(columns, data.user_ids[data.test.users])


def _over_list_length(block: Block, model: str, runs_dir: Path) -> Iterator[Row]:
    """The paper's Figure 7, and with MF its Figure 1: the paradox in the ratings themselves."""
    curves = read_curves(block).query("model == @model")
    if model == "mf":
        data = COMMAND.plan(COMMAND.compose(["dataset=ml100k", f"runs_dir={runs_dir}"])).data
        tables = data.source.read(data.files, 0)
        users = tables.users.rename_axis("user").reset_index()
        groups = {"attributes": data.source.attributes, "cuts": data.source.cuts}
        observed = api.audit(ratings=tables.interactions, users=users, **groups).curve
        columns = {f"paradox_exposed{kind}": f"paradox{kind}" for kind in ("", "_null")}
        observed = observed[["attribute", "k", *columns]].rename(columns=columns)
        curves = pd.concat([curves, observed.assign(model="ratings", method="original")])
    for row in curves.itertuples():
        for kind in ("paradox", "paradox_null"):
            metric, mean = f"{kind}/{row.attribute}", getattr(row, kind)
            yield _row(row.model, row.method, metric, at=row.k, mean=mean)
