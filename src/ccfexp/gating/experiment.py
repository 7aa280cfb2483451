"""Training and testing one gate, and filling its run folder."""

import json
import logging
import time
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ccfexp.caveats import caveats_among
from ccfexp.errors import DataError
from ccfexp.files import atomic_path, write_text
from ccfexp.gating import evaluation
from ccfexp.gating.estimates import Estimates
from ccfexp.gating.evaluation import Trial
from ccfexp.gating.finished import GatingRun
from ccfexp.gating.gate import Gate, utility_loss
from ccfexp.gating.log import TRAIN, VALID, Outcomes
from ccfexp.gating.planning import COST_CURVE, DECISIONS, ENCODER, NAIVE
from ccfexp.gating.policy import decision_table, spent_by_turn
from ccfexp.gating.preparation import OVERLAP, Prepared, check_overlap, prepare
from ccfexp.gating.report import cost_figure
from ccfexp.gating.settings import GatingSettings
from ccfexp.report.output import save_figure
from ccfexp.seeds import numpy_stream
from ccfexp.store.folder import RunFolder
from ccfexp.store.job import Job
from ccfexp.store.running import Workspace, run_job
from ccfexp.tables.writing import write_parts
from ccfexp.training.averaging import WeightAverage
from ccfexp.training.fit import Fitting, torch_scope

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Part:
    features: Tensor
    outcomes: Outcomes
    estimates: Estimates

    def trial(self, ignorable: bool) -> Trial:
        propensity = self.outcomes.propensity
        if ignorable:
            estimated = self.estimates.shown.clip(OVERLAP, 1 - OVERLAP)
            propensity = np.where(self.outcomes.randomized, propensity, estimated)
        return Trial.weighted(self.outcomes, propensity)


def train_and_test(job: Job[GatingSettings], workspace: Workspace) -> dict[str, Any]:
    settings, folder, objective = job.settings, workspace.folder, job.components["objective"]
    workspace.stage = "the naive run that gains are measured against"
    naive = None
    if objective.cls is not NAIVE.cls:
        naive = GatingRun(run_job(job.with_component(NAIVE), train_and_test).folder.path).gate

    workspace.stage = "data preparation"
    started = time.perf_counter()
    data = prepare(job)
    data_seconds, notes = time.perf_counter() - started, data.log.notes
    with torch_scope(settings):
        fitting = Fitting(workspace, settings, [WeightAverage()], "fit", settings.training.patience)
        gate = Gate(data.encoder.width, objective.build(settings)).to(fitting.device)
        workspace.stage = "estimation"
        features = torch.as_tensor(data.features, device=fitting.device)
        probabilities = _estimate(gate, naive, features, data, settings.seed)
        train, valid, test = (
            _Part(features[rows], data.log.outcomes.take(rows), Estimates.of(probabilities[rows]))
            for rows in data.rows.values()
        )
        if not train.outcomes.randomized.any():
            check_overlap(train.estimates.shown, notes)
        for note in notes:
            _log.info("%s", note)

        workspace.stage = "training"
        budget = data.budget if gate.objective.keeps_budget else 1.0
        _train(fitting, gate, train, valid, data.ignorable, budget)
        baseline = (naive or gate).to(fitting.device)
        metrics = fitting.test(
            gate, lambda: _test(gate, baseline, test, budget, folder, objective.name)
        )
        summary = fitting.summary(data=data_seconds)

        workspace.stage = "deciding"
        estimates = Estimates.of(probabilities)
        scores = gate.to(fitting.device).scores(features, estimates)
    shown = spent_by_turn(scores, data.log.outcomes.cost) <= budget
    decisions = decision_table(data.log.ids, scores, shown, estimates, settings.payoffs)
    write_parts([decisions], folder / DECISIONS, spreadsheet=False)
    write_text(folder / ENCODER, json.dumps(asdict(data.encoder)))
    if crossed := int(decisions["crossed"].sum()):
        notes.append(
            f"For {crossed:,} users the estimated bounds crossed, so theirs use p1 and p0 alone."
        )
        _log.info("%s", notes[-1])
    counts = dict(
        zip(("train", "valid_users", "test_users"), map(len, data.rows.values()), strict=True)
    )
    goal = settings.evaluation.goal
    return {
        "counts": counts | {"crossed_bounds": crossed},
        **summary,
        "test": metrics,
        "monitor": goal if goal in summary["valid"] else "fit",
        "budget": budget,
        "notes": notes,
        "caveats": caveats_among(notes),
    }


def _estimate(
    gate: Gate, naive: Gate | None, features: Tensor, data: Prepared, seed: int
) -> Tensor:
    """[users, 6]. The estimates do not depend on the objective, so the naive run's are reused."""
    if naive is None:
        train, valid = (
            (features[rows], data.log.outcomes.take(rows))
            for rows in (data.rows[TRAIN], data.rows[VALID])
        )
        gate.estimator.fit(train, valid, data.ignorable, seed)
    else:
        gate.estimator.load_state_dict(naive.estimator.state_dict())
    probabilities, rows = gate.estimator.predict(features), data.rows[TRAIN]
    probabilities[rows] = gate.estimator.predict_training_rows(features[rows])
    return probabilities


def _train(
    fitting: Fitting, gate: Gate, train: _Part, valid: _Part, ignorable: bool, budget: float
) -> None:
    utilities, valid_utilities = (
        torch.as_tensor(gate.objective.utilities(part.outcomes, part.estimates)).float()
        for part in (train, valid)
    )
    if gate.objective.learns and len((utilities > 0).unique()) < 2:
        raise DataError(
            f"Showing is worth {'more' if utilities[0] > 0 else 'less'} than it costs for every "
            "user, so there is nothing to classify. Change utility.alpha or utility.price."
        )
    scale, trial = utilities.abs().mean(), valid.trial(ignorable)
    gate.attach(train.features, (utilities / scale).to(gate.device))

    def validate() -> dict[str, float]:
        scores = gate.scores(valid.features, valid.estimates)
        # Few validation rows are randomized, so the loss picks the epoch more steadily than a rate.
        fit = -utility_loss(torch.as_tensor(scores).float(), valid_utilities / scale).item()
        return {"fit": fit, **evaluation.measure(trial, scores, budget)}

    fitting.train(gate, validate, gate.objective.learns)


def _test(
    gate: Gate, naive: Gate, test: _Part, budget: float, folder: RunFolder, name: str
) -> dict[str, float]:
    settings, outcomes = gate.objective.settings, test.outcomes
    scores, baseline = (one.scores(test.features, test.estimates) for one in (gate, naive))
    assumed = not outcomes.randomized.any()
    trial, rng = test.trial(assumed), numpy_stream(settings.data_seed, "bootstrap")
    measured = evaluation.measure(
        trial, scores, budget, baseline, settings.evaluation.resamples, rng
    )
    metrics = {f"{'assumed/' * assumed}{name}": value for name, value in measured.items()}
    metrics |= evaluation.spending(outcomes.cost, scores, budget)
    if outcomes.types is not None:
        metrics |= evaluation.against_truth(outcomes, scores, budget, baseline, settings.payoffs)

    curves = {
        "naive": evaluation.cost_curve(trial, baseline),
        name: evaluation.cost_curve(trial, scores),
    }
    with atomic_path(folder / COST_CURVE) as scratch:
        curves[name].to_csv(scratch, index=False)
    save_figure(cost_figure("clicks_against_cost", "", curves, budget), folder.path)
    return metrics
