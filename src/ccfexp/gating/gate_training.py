"""Training the gate of one of the paper's objectives, with the estimates that it rests on."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ccfexp.errors import DataError
from ccfexp.gating import evaluation
from ccfexp.gating.estimates import Estimates
from ccfexp.gating.gate import Gate, utility_loss
from ccfexp.gating.log import TRAIN, VALID, Outcomes
from ccfexp.gating.objectives import Naive
from ccfexp.gating.preparation import OVERLAP, Learned, Prepared, check_overlap
from ccfexp.store.running import Workspace
from ccfexp.training.averaging import WeightAverage
from ccfexp.training.fit import Fitting, torch_scope


@dataclass(frozen=True)
class _Part:
    features: Tensor
    outcomes: Outcomes
    estimates: Estimates


def learn_gate(
    objective: Naive, data: Prepared, workspace: Workspace, naive: Gate | None
) -> Learned:
    """`naive` is the finished gate of that objective, unless this is it."""
    settings, outcomes = objective.settings, data.log.outcomes
    with torch_scope(settings):
        fitting = Fitting(workspace, settings, [WeightAverage()], "fit", settings.training.patience)
        gate = fitting.place(Gate(data.encoder.width, objective))
        workspace.stage = "estimation"
        features = torch.as_tensor(data.features).to(next(gate.parameters()))
        served, honest = _estimate(gate, naive, features, data, settings.seed)
        train, valid = (
            _Part(features[rows], outcomes.take(rows), Estimates.of(honest[rows]))
            for rows in (data.rows[TRAIN], data.rows[VALID])
        )
        if not train.outcomes.randomized.any():
            check_overlap(train.estimates.shown, data.log.notes)
        estimates, propensity = Estimates.of(honest), outcomes.propensity
        if data.ignorable:
            estimated = estimates.shown.clip(OVERLAP, 1 - OVERLAP)
            propensity = np.where(outcomes.randomized, propensity, estimated)

        workspace.stage = "training"
        trial = evaluation.Trial.weighted(valid.outcomes, propensity[data.rows[VALID]])
        _train(fitting, gate, train, valid, trial, data.budget)
        scores, baseline = (
            fitting.place(one).scores(features, Estimates.of(served))
            for one in (gate, naive or gate)
        )
        summary = fitting.summary()
    return Learned(scores, estimates.bounds(settings.payoffs), propensity, summary, baseline)


def _estimate(
    gate: Gate, naive: Gate | None, features: Tensor, data: Prepared, seed: int
) -> tuple[Tensor, Tensor]:
    """[users, 6] as for new users, and from networks that never saw the user.

    The estimates do not depend on the objective, so the naive run's are reused.
    """
    if naive is None:
        train, valid = (
            (features[rows], data.log.outcomes.take(rows))
            for rows in (data.rows[TRAIN], data.rows[VALID])
        )
        gate.estimator.fit(train, valid, data.ignorable, seed)
    else:
        gate.estimator.load_state_dict(naive.estimator.state_dict())
    served, rows = gate.estimator.predict(features), data.rows[TRAIN]
    honest = served.clone()
    honest[rows] = gate.estimator.predict_training_rows(features[rows])
    return served, honest


def _train(
    fitting: Fitting, gate: Gate, train: _Part, valid: _Part, trial: evaluation.Trial, budget: float
) -> None:
    utilities, valid_utilities = (
        torch.as_tensor(gate.objective.utilities(part.outcomes, part.estimates)).float()
        for part in (train, valid)
    )
    if gate.objective.learns and len((utilities > 0).unique()) < 2:
        raise DataError(
            f"Showing is worth {'more' if utilities[0] > 0 else 'less'} than it costs for every "
            "user, so there is nothing to classify. Change utility.alpha or utility.price, or use "
            "objective=effect."
        )
    scale = utilities.abs().mean()
    gate.attach(train.features, (utilities / scale).to(train.features))

    def validate() -> dict[str, float]:
        scores = gate.scores(valid.features, valid.estimates)
        # Few validation rows are randomized, so the loss picks the epoch more steadily than a rate.
        fit = -utility_loss(torch.as_tensor(scores).float(), valid_utilities / scale).item()
        return {
            "fit": fit,
            **evaluation.validation(trial, scores, budget, gate.objective.pays(scores)),
        }

    fitting.train(gate, validate, gate.objective.learns)
