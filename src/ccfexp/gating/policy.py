"""From scores to decisions. A budget is a ceiling, and never a reason to show anyone."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ccfexp.seeds import numpy_stream

_TIE = 1e-5  # equal users' scores can differ this much, with their place in a batch


def spent_by_turn(scores: np.ndarray, cost: np.ndarray) -> np.ndarray:
    """The share of all cost used once each user is shown, going down the scores.

    At equal cost, a policy shows the users whose value is at most the budget. Ties go in a fixed
    random order.
    """
    shuffled = numpy_stream(0, "ties").permutation(len(scores))
    order = shuffled[np.argsort(-scores[shuffled], kind="stable")]
    spent, running = np.empty(len(scores)), np.cumsum(cost[order], dtype=float)
    spent[order] = running / running[-1]
    return spent


@dataclass(frozen=True)
class Cutoff:
    """Where a budget ran out. It judges each user alone, by their score and their id."""

    score: float | None = None  # None if it never did
    lot: float = 0.0  # users with that very score are shown if their id draws less

    @staticmethod
    def of(scores: np.ndarray, ids: pd.Index, cost: np.ndarray, budget: float) -> "Cutoff":
        beyond = spent_by_turn(scores, cost) > budget
        if not beyond.any():
            return Cutoff()
        score = float(scores[beyond].max())
        above, tied = Cutoff(score)._sides(scores)
        lots = _lots(ids[tied])
        order = lots.argsort()
        spent = (cost[above].sum() + cost[tied][order].cumsum()) / cost.sum()
        return Cutoff(score, float(lots[order][spent > budget].min(initial=1)))

    def admits(self, scores: np.ndarray, ids: pd.Index) -> np.ndarray:
        if self.score is None:
            return np.ones(len(scores), bool)
        above, tied = self._sides(scores)
        above[tied] = _lots(ids[tied]) < self.lot
        return above

    def _sides(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        tied = np.isclose(scores, self.score or 0, _TIE, 0)
        return (scores > self.score) & ~tied, tied


def _lots(ids: pd.Index) -> np.ndarray:
    return np.asarray(pd.util.hash_array(ids.to_numpy(object)) / 2.0**64)


def decision_table(
    ids: pd.Index, scores: np.ndarray, shown: np.ndarray, details: dict[str, np.ndarray]
) -> pd.DataFrame:
    return pd.DataFrame(
        {"user": ids, "score": scores, "decision": shown.astype(np.int8), **details}
    )
