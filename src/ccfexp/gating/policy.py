"""From scores to decisions under a budget."""

import numpy as np
import pandas as pd

from ccfexp.gating.bounds import Payoffs, benefit_bounds, type_bounds
from ccfexp.gating.estimates import Estimates
from ccfexp.gating.log import TYPES
from ccfexp.seeds import numpy_stream


def spent_by_turn(scores: np.ndarray, cost: np.ndarray) -> np.ndarray:
    """The share of all cost used once each user is shown, going down the scores.

    A budget shows the users whose value is at most the budget. Ties go in a fixed random order.
    """
    shuffled = numpy_stream(0, "ties").permutation(len(scores))
    order = shuffled[np.argsort(-scores[shuffled], kind="stable")]
    spent, running = np.empty(len(scores)), np.cumsum(cost[order], dtype=float)
    spent[order] = running / running[-1]
    return spent


def decision_table(
    ids: pd.Index, scores: np.ndarray, shown: np.ndarray, estimates: Estimates, payoffs: Payoffs
) -> pd.DataFrame:
    observed = estimates.observed
    types = type_bounds(estimates.p1, estimates.p0, observed)
    intervals = {"benefit": benefit_bounds(estimates.p1, estimates.p0, payoffs, observed)}
    intervals |= {name: getattr(types, name) for name in TYPES}
    table = {"user": ids, "score": scores, "decision": shown.astype(np.int8)}
    for name, interval in intervals.items():
        table |= {
            f"{name}_{end}": values.round(4).astype(np.float32) + 0
            for end, values in interval._asdict().items()
        }
    return pd.DataFrame(table | {"crossed": types.crossed.astype(np.int8)})
