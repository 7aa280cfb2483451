"""Each user's extra outcome when shown, by a cross-fitted DR-learner (Kennedy 2023).

With e the chance of being shown, x whether they were, and m1 and m0 each arm's expected outcome,

    m1 - m0 + (x - e) / (e (1 - e)) * (y - m_x)

has the user's effect as its mean if either e or the m are right. The effect is its regression on
the features, weighted by e (1 - e), which is the inverse of its variance.
"""

import json
import time
from dataclasses import asdict

import numpy as np
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from ccfexp.errors import DataError
from ccfexp.files import write_text
from ccfexp.gating import evaluation
from ccfexp.gating.effect_model import EffectModel, head_start, trees_of
from ccfexp.gating.log import TRAIN, VALID, Outcomes
from ccfexp.gating.objectives import Effect
from ccfexp.gating.planning import EFFECT_MODEL
from ccfexp.gating.preparation import OVERLAP, Learned, Prepared, check_overlap
from ccfexp.gating.regression import Learner, Sample, choose, fit_linear, with_trees
from ccfexp.store.running import Workspace

_PILOT_ROWS = 100_000  # enough for what only steadies the estimate, or chooses its kind
_ROWS_FOR_ARM, _FEWEST_OF_A_KIND = 25_000, 50
_LEAST_SPREAD = 0.3  # scaled any further, a rare category would count as much as a common one
# Treatments often act in proportion to the usual outcome, or against it, so that direction gets
# this many times the room of a single feature.
_BASELINE_ROOM = 3


def learn_effect(objective: Effect, data: Prepared, workspace: Workspace) -> Learned:
    settings, outcomes, started = objective.settings, data.log.outcomes, time.perf_counter()
    workspace.stage = "training"
    with threadpool_limits(settings.threads):
        propensity = _propensities(data, settings.estimates.folds)
        rows = np.concatenate([data.rows[TRAIN], data.rows[VALID]])
        validates = np.arange(len(rows)) >= len(data.rows[TRAIN])
        known = outcomes.take(rows)
        model, on_valid = fit_effect(
            data.features[rows],
            known,
            propensity[rows],
            validates,
            objective.learner,
            settings.estimates.folds,
        )
    kind = "a linear model with boosted trees" if model.trees else "a linear model"
    data.log.notes.append(f"The effect is {kind}.")
    write_text(workspace.folder / EFFECT_MODEL, json.dumps(asdict(model)))

    valid = known.take(validates)
    scores = objective.ranked(on_valid, valid.cost / known.cost.mean())
    trial = evaluation.Trial.weighted(valid, propensity[data.rows[VALID]])
    summary = {
        "epochs": 0,
        "best_epoch": 0,
        "valid": evaluation.validation(trial, scores, data.budget, objective.pays(scores)),
        "seconds": {"train": time.perf_counter() - started},
    }
    return Learned(*objective.serve(model, data.features, outcomes.cost), propensity, summary)


def fit_effect(
    features: np.ndarray,
    outcomes: Outcomes,
    propensity: np.ndarray,
    validates: np.ndarray,
    learner: Learner,
    folds: int,
) -> tuple[EffectModel, np.ndarray]:
    """The model of all rows, and what that of the other rows says of those that validate.

    Rows with a NaN propensity help only to find the usual outcome.
    """
    everyone = Sample(features, outcomes.clicks.astype(float), np.ones(len(features)))
    basis, usable = _basis(everyone), np.isfinite(propensity)
    chosen = slice(None) if usable.all() else usable
    sample, shown, e = everyone.take(chosen), outcomes.shown[chosen], propensity[chosen]
    m1, m0 = (_cross_fitted(sample, arm, basis, learner, folds) for arm in (shown, ~shown))
    weights = e * (1 - e)
    pseudo = m1 - m0 + (shown - e) / weights * (sample.targets - np.where(shown, m1, m0))

    basis = np.column_stack([basis, _BASELINE_ROOM * _baseline(everyone, outcomes.shown, basis)])
    held, step = validates[chosen], -(-len(sample) // (2 * _PILOT_ROWS))

    def remainders(rows: slice, trains: np.ndarray) -> tuple[Sample, list[list[float]]]:
        """What is left to explain after a head start from those of the rows that train."""
        part = sample.take(rows)
        arms = _logistic_arms(part, shown[rows], trains)
        left = pseudo[rows] - head_start(arms, part.features)
        return Sample(part.features, left, weights[rows] / weights.mean()), arms

    pilot, first_arms = remainders(slice(None, None, step), ~held[::step])
    first = choose(pilot.take(~held[::step]), pilot.take(held[::step]), basis, learner)
    whole, arms = remainders(slice(None), np.ones(len(sample), bool))
    final = fit_linear(whole, basis)
    if first.booster:
        final = with_trees(final, whole, first.booster.n_iter_)
    trees = trees_of(final.booster) if final.booster else []
    mean_cost = float(outcomes.cost.mean()) if np.ptp(outcomes.cost) else None
    model = EffectModel(final.weights.tolist(), final.intercept, trees, arms, mean_cost)
    return model, first.predict(features[validates]) + head_start(first_arms, features[validates])


def _logistic_arms(sample: Sample, shown: np.ndarray, trains: np.ndarray) -> list[list[float]]:
    """For a yes-or-no outcome, these know that small chances move less. For amounts, none."""
    arms = [np.flatnonzero(arm & trains) for arm in (shown, ~shown)]
    parts = [sample.take(rows[:: len(rows) // _ROWS_FOR_ARM + 1]) for rows in arms]
    for part in parts:
        yes, no = ((part.targets == value).sum() for value in (1, 0))
        if yes + no < len(part) or min(yes, no) < _FEWEST_OF_A_KIND:
            return []
    fits = (LogisticRegression(max_iter=1000).fit(part.features, part.targets) for part in parts)
    return [[*fit.coef_[0].tolist(), float(fit.intercept_[0])] for fit in fits]


def _basis(sample: Sample) -> np.ndarray:
    """What puts the features on one scale."""
    return np.diag(1 / sample.at_most(_PILOT_ROWS).features.std(0, float).clip(_LEAST_SPREAD))


def _baseline(sample: Sample, shown: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """The weights of the usual outcome, within an arm, scaled to a standard deviation of 1."""
    arms = np.bincount(shown, sample.targets, 2) / np.bincount(shown, minlength=2).clip(1)
    few = Sample(sample.features, sample.targets - arms[shown.astype(int)], sample.weights)
    few = few.at_most(_PILOT_ROWS)
    weights = fit_linear(few, basis).weights
    return weights / ((few.features @ weights).std() or 1)


def _cross_fitted(
    sample: Sample, informs: np.ndarray, basis: np.ndarray, learner: Learner, folds: int
) -> np.ndarray:
    """Each row's target, as the `informs` rows of the other folds predict it."""
    predictions, rows = np.empty(len(sample)), np.flatnonzero(informs)
    for fold in range(folds):
        others = rows[rows % folds != fold]
        if len(others) < 5:
            raise DataError(
                "Too few users of one arm are left to train on. Lower dataset.test_share."
            )
        others = others[:: -(-len(others) * folds // _PILOT_ROWS)]
        held = np.arange(len(others)) % 5 == 0
        fit = choose(sample.take(others[~held]), sample.take(others[held]), basis, learner)
        predictions[fold::folds] = fit.predict(sample.features[fold::folds])
    return predictions


def _propensities(data: Prepared, folds: int) -> np.ndarray:
    """The stated ones, and under ignorability estimated ones for the other rows."""
    outcomes = data.log.outcomes
    propensity, logged = outcomes.propensity.copy(), ~outcomes.randomized
    if data.ignorable and logged.any():
        arms = Sample(data.features[logged], outcomes.shown[logged] * 1.0, np.ones(logged.sum()))
        # A logging rule is rarely linear, whatever the effect is.
        chances = _cross_fitted(arms, np.ones(len(arms), bool), _basis(arms), "auto", folds)
        if logged.all():
            check_overlap(chances, data.log.notes)
        propensity[logged] = chances.clip(OVERLAP, 1 - OVERLAP)
    return propensity
