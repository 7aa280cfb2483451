"""What a policy achieves where a simulator gives both potential outcomes."""

from dataclasses import astuple

import numpy as np

from ccfexp.gating.bounds import Payoffs
from ccfexp.gating.evaluation import TOP_SHARE, within
from ccfexp.gating.log import TYPES, Outcomes


def against_truth(
    outcomes: Outcomes,
    scores: np.ndarray,
    budget: float,
    baseline: np.ndarray | None,
    payoffs: Payoffs,
) -> dict[str, float]:
    types, clicks, cost = outcomes.types, outcomes.clicks_if_shown, outcomes.cost
    assert types is not None
    assert clicks is not None
    if not clicks[own := within(scores, cost, budget)].any():
        return {}
    top = within(scores, np.ones(len(cost)), TOP_SHARE)
    benefit = np.array(astuple(payoffs))[types]
    oracle = within(benefit / cost, cost, budget) & (benefit > 0)
    metrics = {
        "ctr": (clicks[own] > 0).mean(),
        "clicks": (clicks * own).mean(),
        "uplift@30": (np.array([1, 0, 0, -1])[types] * top).mean(),
        "regret": (benefit[oracle].sum() - benefit[own].sum()) / len(cost),
        **{f"shown/{name}": (types[own] == code).mean() for code, name in enumerate(TYPES)},
    }
    if baseline is not None and clicks[theirs := within(baseline, cost, budget)].any():
        metrics["gain/ctr"] = metrics["ctr"] / (clicks[theirs] > 0).mean() - 1
        metrics["gain/clicks"] = clicks[own].sum() / clicks[theirs].sum() - 1
    return {f"truth/{name}": float(value) for name, value in metrics.items()}
