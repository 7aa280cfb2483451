"""causalml's learners on train.npz: their `scores` of test.npy, or the DR-learner's `seconds`."""

import json
import sys
import time

import numpy as np
from causalml.inference import meta
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression, Ridge

train = np.load("train.npz")
features, shown, clicks = train["features"], train["shown"].astype(int), train["clicks"] * 1.0
TREES = {"max_depth": 3, "early_stopping": True, "random_state": 0}
REGRESSORS = {"linear": Ridge(), "trees": HistGradientBoostingRegressor(**TREES)}
CLASSIFIERS = {
    "linear": LogisticRegression(max_iter=1000),
    "trees": HistGradientBoostingClassifier(**TREES),
}


def scores() -> dict[str, list[float]]:
    test, found = np.load("test.npy"), {}
    # Its own propensity model takes minutes, and this one fits a logging rule better.
    exposure = HistGradientBoostingClassifier(**TREES).fit(features, shown)
    known, new = (exposure.predict_proba(rows)[:, 1].clip(0.02, 0.98) for rows in (features, test))
    for kind, regressor in REGRESSORS.items():
        two_models, outcomes = meta.BaseTRegressor(learner=regressor), clicks
        if set(clicks) == {0, 1}:
            two_models, outcomes = (
                meta.BaseTClassifier(learner=CLASSIFIERS[kind]),
                clicks.astype(int),
            )
        two_models.fit(X=features, treatment=shown, y=outcomes)
        found[f"T, {kind}"] = two_models.predict(X=test)
        crossed = meta.BaseXRegressor(learner=regressor)
        crossed.fit(X=features, treatment=shown, y=clicks, p=known)
        found[f"X, {kind}"] = crossed.predict(X=test, p=new)
        robust = meta.BaseDRRegressor(learner=regressor)
        robust.fit(X=features, treatment=shown, y=clicks, p=known, seed=0)
        found[f"DR, {kind}"] = robust.predict(X=test)
    return {name: np.ravel(values).tolist() for name, values in found.items()}


def seconds() -> dict[str, float]:
    """It is told the propensities, as we are."""
    found = {}
    for kind, regressor in REGRESSORS.items():
        started, robust = time.perf_counter(), meta.BaseDRRegressor(learner=regressor)
        robust.fit(X=features, treatment=shown, y=clicks, p=np.full(len(shown), 0.5), seed=0)
        robust.predict(X=features)
        found[kind] = time.perf_counter() - started
    return found


print(json.dumps({"scores": scores, "seconds": seconds}[sys.argv[1]]()))
