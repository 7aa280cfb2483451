"""What a policy would achieve, estimated from rows whose chance of being shown is known."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ccfexp.gating.log import Outcomes
from ccfexp.gating.policy import spent_by_turn

TOP_SHARE = 0.3
_BLOCKS = 2000
_QINI_STEPS = 50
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

    def sums(self, groups: np.ndarray, count: int) -> np.ndarray:
        """[7, count] for each user's group; every metric is a function of such sums."""
        clicked, clicks = self.outcomes.clicked, self.outcomes.clicks
        arms = (self.shown_weights, self.hidden_weights)
        terms = [weights * value for weights in arms for value in (1, clicked, clicks)]
        return np.array([np.bincount(groups, term, count) for term in (*terms, None)])


def _rates(sums: np.ndarray, users: np.ndarray | int) -> dict[str, np.ndarray]:
    """Self-normalised inverse-propensity estimates; NaN where an arm is empty."""
    shown, shown_clicked, shown_clicks, hidden, hidden_clicked, hidden_clicks, chosen = sums
    with np.errstate(invalid="ignore", divide="ignore"):
        ctr, share = shown_clicked / shown, chosen / users
        clicks = share * shown_clicks / shown
        effect = np.where(chosen > 0, clicks - share * hidden_clicks / hidden, 0)
        uplift = share * (ctr - hidden_clicked / hidden)
        return {"effect": effect, "ctr": ctr, "clicks": clicks, "uplift": uplift}


def within(scores: np.ndarray, cost: np.ndarray, budget: float) -> np.ndarray:
    return spent_by_turn(scores, cost) <= budget


class Resampled:
    """Its estimates are arrays: the value on the trial itself, and then on each resample."""

    def __init__(
        self, trial: Trial, resamples: int = 0, rng: np.random.Generator | None = None
    ) -> None:
        self._trial, users = trial, len(trial.shown_weights)
        self._size = min(_BLOCKS, users) if resamples else 1
        self._counts, self._blocks = np.ones((1, self._size)), np.arange(users) % self._size
        if rng is not None:
            # Resampling random blocks of users has the same variance as resampling users.
            draws = rng.multinomial(self._size, self._counts[0] / self._size, resamples)
            self._counts, self._blocks = (
                np.vstack([self._counts, draws]),
                rng.permutation(self._blocks),
            )
        self._users = self._counts @ np.bincount(self._blocks)
        self._all = self._rates(np.ones(users, bool))

    def added_by(self, shown: np.ndarray) -> dict[str, np.ndarray]:
        """The extra outcome for each user: of these decisions, and of two that need no model."""
        share = spending(self._trial.outcomes.cost, shown)["resource_use"]
        everyone = self._all["effect"]
        return {
            "effect": self._rates(shown)["effect"],
            "effect_all": everyone,
            "effect_random": share * everyone,
        }

    def at_equal_cost(
        self, scores: np.ndarray, budget: float, baseline: np.ndarray | None = None
    ) -> dict[str, np.ndarray]:
        """With the whole budget spent, whether or not that pays."""
        cost = self._trial.outcomes.cost
        own, top = (
            self._rates(within(scores, *rule))
            for rule in ((cost, budget), (np.ones(len(cost)), TOP_SHARE))
        )
        values = {"effect_at_budget": own["effect"], "ctr": own["ctr"], "clicks": own["clicks"]}
        values |= {"uplift@30": top["uplift"], "uplift@30_random": TOP_SHARE * self._all["uplift"]}
        if baseline is not None:
            theirs = self._rates(within(baseline, cost, budget))
            with np.errstate(invalid="ignore", divide="ignore"):
                values |= {f"gain/{key}": own[key] / theirs[key] - 1 for key in ("ctr", "clicks")}
        return values

    def qini(self, scores: np.ndarray) -> tuple[pd.DataFrame, np.ndarray]:
        """Radcliffe's curve, for each user of the shown arm, and its area above the diagonal."""
        shares = np.linspace(0, 1, _QINI_STEPS + 1)
        steps = np.searchsorted(shares, spent_by_turn(scores, np.ones(len(scores))) - 1e-12)
        shown, _, shown_clicks, hidden, _, hidden_clicks, _ = self._sums(steps, len(shares)).cumsum(
            1
        )
        with np.errstate(invalid="ignore", divide="ignore"):
            curve = (
                shown_clicks - np.where(hidden > 0, hidden_clicks * shown / hidden, 0)
            ) / shown[-1]
        table = pd.DataFrame({"share": shares, "qini": curve[:, 0]})
        return table, np.trapezoid(curve, shares, axis=0) - curve[-1] / 2

    def _sums(self, groups: np.ndarray, count: int) -> np.ndarray:
        sums = self._trial.sums(groups * self._size + self._blocks, count * self._size)
        return np.asarray(sums.reshape(len(sums), count, self._size) @ self._counts.T)

    def _rates(self, chosen: np.ndarray) -> dict[str, np.ndarray]:
        return _rates(self._sums(chosen, 2)[:, 1], self._users)


def summarised(values: dict[str, np.ndarray]) -> dict[str, float]:
    """Each estimate with its 95% interval, if it has resamples. An undefined one is left out."""
    metrics = {}
    for name, (estimate, *resampled) in values.items():
        if np.isfinite(estimate):
            metrics[name] = float(estimate)
            if resampled and np.isfinite(resampled).mean() > 0.99:
                low, high = np.nanquantile(
                    np.where(np.isfinite(resampled), resampled, np.nan), [0.025, 0.975]
                )
                metrics |= {f"{name}_low": float(low), f"{name}_high": float(high)}
    return metrics


def validation(
    trial: Trial, scores: np.ndarray, budget: float, pays: np.ndarray
) -> dict[str, float]:
    once, shown = Resampled(trial), pays & within(scores, trial.outcomes.cost, budget)
    found = summarised(once.added_by(shown) | once.at_equal_cost(scores, budget))
    return found | {"decided/shown": float(shown.mean())}


def spending(cost: np.ndarray, shown: np.ndarray) -> dict[str, float]:
    return {"resource_use": float(cost[shown].sum() / cost.sum()), "shown": float(shown.mean())}


def cost_curve(trial: Trial, scores: np.ndarray) -> pd.DataFrame:
    steps = np.searchsorted(_CURVE_BUDGETS, spent_by_turn(scores, trial.outcomes.cost))
    sums = trial.sums(steps, len(_CURVE_BUDGETS)).cumsum(1)
    return pd.DataFrame({"resource_use": _CURVE_BUDGETS, **_rates(sums, len(scores))})
