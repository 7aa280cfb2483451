"""Accuracy on popular and on rare items, and for each group of users."""

from typing import TYPE_CHECKING

import numpy as np

from ccfexp.evaluation.ranking import Rankings, ranking_metrics

if TYPE_CHECKING:
    from ccfexp.evaluation.split import SplitEvaluation

GROUP = "group/"
DIRECTIONS = {"head/": 1, "tail/": 1, GROUP: 1}
_HEAD_SHARE = 0.2


def measure(split: "SplitEvaluation", rankings: Rankings) -> dict[str, np.ndarray]:
    if not split.thorough:
        return {}
    found, counts, k = {}, split.like_counts, max(split.settings.cutoffs)
    targets = split.holdout.targets.take(split.users).values
    in_head = counts[targets] > np.quantile(counts, 1 - _HEAD_SHARE, method="lower")
    for name, chosen in (("head", in_head), ("tail", ~in_head)):
        if chosen.any():
            standing = rankings.full.take(chosen)
            recalls = ranking_metrics(standing, [k])[f"recall@{k}"]
            found[f"{name}/recall@{k}"] = split.for_each_user(np.unique(standing.users), recalls)

    k = split.settings.list_length
    for scope, standing in (("", rankings.sampled), ("full/", rankings.full)):
        values = ranking_metrics(standing, [k])[f"ndcg@{k}"]
        for attribute, labels in split.dataset.group_labels.items():
            codes = split.dataset.groups[attribute][split.users]
            for code in np.unique(codes[codes >= 0]):
                key = f"{GROUP}{attribute}/{labels[code]}/{scope}ndcg@{k}"
                found[key] = np.where(codes == code, values, np.nan)
    return found
