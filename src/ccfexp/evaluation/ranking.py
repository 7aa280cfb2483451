"""nDCG, Hit, Recall and MRR, with tied scores at their expected value over all orders."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ccfexp.data.ragged import Ragged

RANKING_METRICS = ("ndcg", "hit", "recall", "mrr")


@dataclass(frozen=True)
class Standing:
    """Where each target stands. A target out of reach of every cut-off may have any tie count."""

    users: np.ndarray  # ascending; a user has one entry per target
    above: np.ndarray  # items that score strictly higher
    tied: np.ndarray  # items with the same score, the target included

    @staticmethod
    def concatenate(parts: Sequence["Standing"]) -> "Standing":
        columns = zip(*((part.users, part.above, part.tied) for part in parts), strict=True)
        return Standing(*(np.concatenate(column) for column in columns))

    def take(self, targets: np.ndarray) -> "Standing":
        return Standing(self.users[targets], self.above[targets], self.tied[targets])


@dataclass(frozen=True)
class Rankings:
    sampled: Standing
    full: Standing
    unseen_lists: np.ndarray  # [users, k], the best items not yet interacted with; -1 pads
    open_lists: np.ndarray  # [users, K] with nothing hidden, for the paradox metrics
    # The rest is there only if the split is measured thoroughly.
    candidates: tuple[Ragged, Ragged] | None = (
        None  # each listed user's targets' and negatives' scores
    )
    offsets: np.ndarray | None = None  # [listed users], if they make scores comparable across users
    noisy: dict[str, "Rankings"] = field(default_factory=dict)  # by kind of corrupted history


def ranking_metrics(standing: Standing, cutoffs: Sequence[int]) -> dict[str, np.ndarray]:
    """Each metric for each distinct user, in ascending order of user."""
    _, starts, n_targets = np.unique(standing.users, return_index=True, return_counts=True)
    above, tied = standing.above, standing.tied
    depth = max(cutoffs)
    ranks = np.arange(1, depth + 1)
    gain_up_to = np.concatenate([[0], np.cumsum(1 / np.log2(ranks + 1))])
    first_hit = _first_hit_distribution(standing, starts, n_targets, depth)

    metrics = {}
    for k in cutoffs:
        # A target is equally likely to take each of the ranks above + 1 ... above + tied.
        low, high = np.minimum(above, k), np.minimum(above + tied, k)
        gains = np.add.reduceat((gain_up_to[high] - gain_up_to[low]) / tied, starts)
        metrics[f"ndcg@{k}"] = np.minimum(gains / gain_up_to[np.minimum(n_targets, k)], 1.0)
        metrics[f"hit@{k}"] = first_hit[:, :k].sum(1)
        metrics[f"recall@{k}"] = np.add.reduceat((high - low) / tied, starts) / n_targets
        metrics[f"mrr@{k}"] = (first_hit[:, :k] / ranks[:k]).sum(1)
    return metrics


def _first_hit_distribution(
    standing: Standing, starts: np.ndarray, n_targets: np.ndarray, depth: int
) -> np.ndarray:
    """[users, depth]: the chance that a user's first target has each rank."""
    above = np.minimum.reduceat(standing.above, starts)
    leading = standing.above == np.repeat(above, n_targets)
    tied = np.maximum.reduceat(standing.tied * leading, starts)[:, None]
    targets_in_tie = np.add.reduceat(leading.astype(int), starts)[:, None]
    # Deal the tie out rank by rank: with `dealt` misses so far, the next is a target with
    # probability targets / (tied - dealt).
    dealt = np.arange(depth) - above[:, None]
    chance = np.where(dealt >= 0, targets_in_tie / np.maximum(tied - dealt, targets_in_tie), 0.0)
    none_yet = np.cumprod(1 - chance, axis=1)
    return -np.diff(none_yet, axis=1, prepend=1.0) + 0.0
