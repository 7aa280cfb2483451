"""Score test.npy with causalml's learners, fitted on train.npz."""

import json

import numpy as np
import pandas as pd
from causalml.inference.meta import BaseTClassifier
from causalml.optimize import CounterfactualUnitSelector
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression

train, test = np.load("train.npz"), np.load("test.npy")
features, shown, clicked = (
    train["features"],
    train["shown"].astype(int),
    train["clicked"].astype(int),
)
learners = {
    "logistic": LogisticRegression(max_iter=1000),
    "boosted": HistGradientBoostingClassifier(max_depth=3, early_stopping=True, random_state=0),
}


def frame(rows: np.ndarray, shown: object, clicked: object) -> pd.DataFrame:
    return pd.DataFrame(rows).add_prefix("x").assign(shown=shown, clicked=clicked)


scores = {}
for name, learner in learners.items():
    two_models = BaseTClassifier(learner=learner)
    two_models.fit(X=features, treatment=shown, y=clicked)
    scores[f"T-learner, {name}"] = two_models.predict(X=test)
    selector = CounterfactualUnitSelector(
        learner, nevertaker_payoff=0, alwaystaker_payoff=0, complier_payoff=1, defier_payoff=-1
    )
    selector.fit(frame(features, shown, clicked), "shown", "clicked")
    scores[f"CounterfactualUnitSelector, {name}"] = selector.predict(
        frame(test, 0, 0), "shown", "clicked"
    )
print(json.dumps({name: np.ravel(values).tolist() for name, values in scores.items()}))
