"""One gating run, from its log to its decisions."""

import json
import logging
import time
from dataclasses import asdict
from typing import Any

import numpy as np

from ccfexp.caveats import Caveat, caveats_among
from ccfexp.files import atomic_path, write_text
from ccfexp.gating import evaluation
from ccfexp.gating.evaluation import Trial
from ccfexp.gating.finished import GatingRun
from ccfexp.gating.log import TEST
from ccfexp.gating.objectives import Effect, Naive
from ccfexp.gating.planning import COST_CURVE, DECISIONS, ENCODER, NAIVE, QINI_CURVE
from ccfexp.gating.policy import Cutoff, decision_table
from ccfexp.gating.preparation import Learned, Prepared, prepare
from ccfexp.gating.report import cost_figure, qini_figure
from ccfexp.gating.safety import evidence_of_harm
from ccfexp.gating.settings import GatingSettings
from ccfexp.gating.truth import against_truth
from ccfexp.report.output import save_figure
from ccfexp.seeds import numpy_stream
from ccfexp.store.folder import RunFolder
from ccfexp.store.job import Job
from ccfexp.store.running import Workspace, run_job
from ccfexp.tables.writing import write_parts

_log = logging.getLogger(__name__)


def train_and_test(job: Job[GatingSettings], workspace: Workspace) -> dict[str, Any]:
    settings, folder = job.settings, workspace.folder
    objective: Naive = job.components["objective"].build(settings)
    workspace.stage = "data preparation"
    started = time.perf_counter()
    data = prepare(job, objective.keeps_budget)
    data_seconds, log, notes = time.perf_counter() - started, data.log, data.log.notes
    learned = _learn(job, objective, data, workspace)

    workspace.stage = "deciding"
    cutoff = Cutoff.of(learned.scores, log.ids, log.outcomes.cost, data.budget)
    shown = objective.pays(learned.scores) & cutoff.admits(learned.scores, log.ids)
    harm = None if objective.is_reference else evidence_of_harm(data, shown, settings.data_seed)
    if harm:
        shown[:] = False
        notes.append(Caveat(harm))
    elif not shown.any():
        notes.append(Caveat("Nobody is shown: by every user's score, showing does not pay."))
    decisions = decision_table(log.ids, learned.scores, shown, learned.details)
    write_parts([decisions], folder / DECISIONS, spreadsheet=False)
    write_text(folder / ENCODER, json.dumps(asdict(data.encoder)))
    if crossed := int(np.sum(learned.details.get("crossed", 0))):
        notes.append(
            f"For {crossed:,} users the estimated bounds crossed, so theirs use p1 and p0 alone."
        )

    workspace.stage = "testing"
    metrics = _test(job, learned, data, shown, folder)
    low, high = (
        metrics.get(f"qini_{end}", metrics.get(f"assumed/qini_{end}")) for end in ("low", "high")
    )
    if not objective.is_reference and (low is None or high is None or low <= 0):
        notes.append(Caveat(_WORSE_THAN_CHANCE if high and high < 0 else _LIKE_CHANCE))
    for note in notes:
        _log.log(logging.DEBUG if isinstance(note, Caveat) else logging.INFO, "%s", note)
    counts = zip(("train", "valid_users", "test_users"), map(len, data.rows.values()), strict=True)
    summary, goal = learned.summary, settings.evaluation.goal
    summary["seconds"]["data"] = data_seconds
    return {
        "counts": dict(counts) | {"crossed_bounds": crossed},
        **summary,
        "test": metrics,
        "monitor": goal if goal in summary["valid"] else next(iter(summary["valid"])),
        "budget": data.budget,
        "cutoff": asdict(cutoff),
        "harm": harm,
        "notes": notes,
        "caveats": caveats_among(notes),
    }


_LIKE_CHANCE = (
    "The test rows cannot tell this targeting from chance, since the Qini coefficient's interval "
    "includes 0. The log is too small to tell, or there is nothing to find."
)
_WORSE_THAN_CHANCE = "This targeting does worse than chance: it puts first those who gain least."


def _learn(
    job: Job[GatingSettings], objective: Naive, data: Prepared, workspace: Workspace
) -> Learned:
    """Each branch needs a library that takes seconds to import, and that the other does without."""
    if isinstance(objective, Effect):
        from ccfexp.gating.effect import learn_effect

        return learn_effect(objective, data, workspace)
    from ccfexp.gating.gate_training import learn_gate

    naive = None
    if type(objective) is not NAIVE.cls:
        workspace.stage = "the naive run that gains are measured against"
        naive = GatingRun(run_job(job.with_component(NAIVE), train_and_test).folder.path).gate
    return learn_gate(objective, data, workspace, naive)


def _test(
    job: Job[GatingSettings], learned: Learned, data: Prepared, shown: np.ndarray, folder: RunFolder
) -> dict[str, float]:
    settings, rows, budget = job.settings, data.rows[TEST], data.budget
    outcomes, scores = data.log.outcomes.take(rows), learned.scores[rows]
    baseline = None if learned.baseline is None else learned.baseline[rows]
    assumed = not outcomes.randomized.any()
    trial = Trial.weighted(outcomes, learned.propensity[rows] if assumed else outcomes.propensity)
    rng = numpy_stream(settings.data_seed, "bootstrap")
    resampled = evaluation.Resampled(trial, settings.evaluation.resamples, rng)
    qini_curve, qini = resampled.qini(scores)
    values = (
        resampled.added_by(shown[rows])
        | {"qini": qini}
        | resampled.at_equal_cost(scores, budget, baseline)
    )
    metrics = {f"{'assumed/' * assumed}{k}": v for k, v in evaluation.summarised(values).items()}
    metrics |= {
        f"decided/{k}": v for k, v in evaluation.spending(outcomes.cost, shown[rows]).items()
    }
    metrics |= evaluation.spending(outcomes.cost, evaluation.within(scores, outcomes.cost, budget))
    if outcomes.types is not None:
        metrics |= against_truth(outcomes, scores, budget, baseline, settings.payoffs)

    name = job.names[-1]
    curves = {} if baseline is None else {NAIVE.name: evaluation.cost_curve(trial, baseline)}
    curves[name] = evaluation.cost_curve(trial, scores)
    for file, table in ((COST_CURVE, curves[name]), (QINI_CURVE, qini_curve)):
        with atomic_path(folder / file) as scratch:
            table.to_csv(scratch, index=False)
    save_figure(cost_figure("clicks_against_cost", "", curves, budget), folder.path)
    save_figure(qini_figure("qini", "", {name: qini_curve}), folder.path)
    return metrics
