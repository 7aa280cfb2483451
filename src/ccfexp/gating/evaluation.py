"""What a policy would achieve, estimated from rows whose chance of being shown is known."""

from dataclasses import astuple, dataclass

import numpy as np
import pandas as pd

from ccfexp.gating.bounds import Payoffs
from ccfexp.gating.log import TYPES, Outcomes
from ccfexp.gating.policy import spent_by_turn

TOP_SHARE = 0.3
_BLOCKS = 2000
_CURVE_BUDGETS = np.linspace(0.05, 1, 20)


@dataclass(frozen=True)
class Trial:
    """Users with the weight of each in the shown arm and in the hidden arm."""

    outcomes: Outcomes
    shown_weights: np.ndarray
    hidden_weights: np.ndarray

    @staticmethod
    def weighted(outcomes: Outcomes, propensity: np.ndarray) -> "Trial":
        """A row with a NaN propensity gets no weight."""
        arms = outcomes.shown / propensity, ~outcomes.shown / (1 - propensity)
        return Trial(outcomes, *np.nan_to_num(arms))

    def terms(self, chosen: np.ndarray) -> np.ndarray:
        """[7, users]; every metric is a function of these rows' sums."""
        clicked, shown, hidden = self.outcomes.clicked, self.shown_weights, self.hidden_weights
        rows = [shown, shown * clicked, shown * self.outcomes.clicks, hidden, hidden * clicked]
        return np.vstack([np.array(rows) * chosen, chosen, np.ones(len(chosen))])


def _rates(sums: np.ndarray) -> dict[str, np.ndarray]:
    """Self-normalised inverse-propensity estimates; NaN where an arm is empty."""
    shown, shown_clicked, shown_clicks, hidden, hidden_clicked, chosen, users = sums
    with np.errstate(invalid="ignore", divide="ignore"):
        ctr, share = shown_clicked / shown, chosen / users
        uplift = share * (ctr - hidden_clicked / hidden)
        return {"ctr": ctr, "clicks": share * shown_clicks / shown, "uplift": uplift}


def _policies(trial: Trial, scores: np.ndarray, budget: float) -> tuple[np.ndarray, np.ndarray]:
    """Who is shown under the budget, and who is in the top 30% of users."""
    within = spent_by_turn(scores, trial.outcomes.cost) <= budget
    return within, spent_by_turn(scores, np.ones(len(scores))) <= TOP_SHARE


def measure(
    trial: Trial,
    scores: np.ndarray,
    budget: float,
    baseline: np.ndarray | None = None,
    resamples: int = 0,
    rng: np.random.Generator | None = None,
) -> dict[str, float]:
    """With `resamples`, also 95% bootstrap intervals. A metric that is undefined is left out."""
    counts = np.ones((1, min(_BLOCKS, len(scores))))
    blocks = np.arange(len(scores)) % counts.size
    if rng is not None:
        # Resampling random blocks of users has the same variance as resampling users.
        draws = rng.multinomial(counts.size, counts[0] / counts.size, resamples)
        counts, blocks = np.vstack([counts, draws]), rng.permutation(blocks)

    def rates(chosen: np.ndarray) -> dict[str, np.ndarray]:
        return _rates(
            np.array([np.bincount(blocks, row) for row in trial.terms(chosen)]) @ counts.T
        )

    within, top = _policies(trial, scores, budget)
    own = rates(within)
    values = {"ctr": own["ctr"], "clicks": own["clicks"], "uplift@30": rates(top)["uplift"]}
    values["uplift@30_random"] = TOP_SHARE * rates(np.ones(len(scores), bool))["uplift"]
    if baseline is not None:
        theirs = rates(_policies(trial, baseline, budget)[0])
        with np.errstate(invalid="ignore", divide="ignore"):
            values |= {f"gain/{key}": own[key] / theirs[key] - 1 for key in ("ctr", "clicks")}

    metrics = {}
    for name, (estimate, *resampled) in values.items():
        if np.isfinite(estimate):
            metrics[name] = float(estimate)
            if resampled and np.isfinite(resampled).mean() > 0.99:
                low, high = np.quantile(
                    np.extract(np.isfinite(resampled), resampled), [0.025, 0.975]
                )
                metrics |= {f"{name}_low": float(low), f"{name}_high": float(high)}
    return metrics


def spending(cost: np.ndarray, scores: np.ndarray, budget: float) -> dict[str, float]:
    within = spent_by_turn(scores, cost) <= budget
    return {"resource_use": float(cost[within].sum() / cost.sum()), "shown": float(within.mean())}


def cost_curve(trial: Trial, scores: np.ndarray) -> pd.DataFrame:
    spent = spent_by_turn(scores, trial.outcomes.cost)
    sums = np.array([trial.terms(spent <= budget).sum(1) for budget in _CURVE_BUDGETS])
    return pd.DataFrame({"resource_use": _CURVE_BUDGETS, **_rates(sums.T)})


def against_truth(
    outcomes: Outcomes, scores: np.ndarray, budget: float, baseline: np.ndarray, payoffs: Payoffs
) -> dict[str, float]:
    types, clicks, cost = outcomes.types, outcomes.clicks_if_shown, outcomes.cost
    assert types is not None
    assert clicks is not None
    within, theirs = (spent_by_turn(ranking, cost) <= budget for ranking in (scores, baseline))
    if not (clicks[within].any() and clicks[theirs].any()):
        return {}
    top = spent_by_turn(scores, np.ones(len(cost))) <= TOP_SHARE
    benefit = np.array(astuple(payoffs))[types]
    oracle = (spent_by_turn(benefit / cost, cost) <= budget) & (benefit > 0)
    metrics = {
        "ctr": (clicks[within] > 0).mean(),
        "clicks": (clicks * within).mean(),
        "uplift@30": (np.array([1, 0, 0, -1])[types] * top).mean(),
        "gain/ctr": (clicks[within] > 0).mean() / (clicks[theirs] > 0).mean() - 1,
        "gain/clicks": clicks[within].sum() / clicks[theirs].sum() - 1,
        "regret": (benefit[oracle].sum() - benefit[within].sum()) / len(cost),
        **{f"shown/{name}": (types[within] == code).mean() for code, name in enumerate(TYPES)},
    }
    return {f"truth/{name}": float(value) for name, value in metrics.items()}
