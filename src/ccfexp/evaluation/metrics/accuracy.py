"""The ranking metrics, among the sampled candidates and over the whole catalogue."""

from typing import TYPE_CHECKING

import numpy as np

from ccfexp.evaluation.ranking import RANKING_METRICS, Rankings, ranking_metrics

if TYPE_CHECKING:
    from ccfexp.evaluation.split import SplitEvaluation

DIRECTIONS = {f"{scope}{name}@": 1 for scope in ("", "full/") for name in RANKING_METRICS}


def measure(split: "SplitEvaluation", rankings: Rankings) -> dict[str, np.ndarray]:
    return {
        f"{scope}{key}": values
        for scope, standing in (("", rankings.sampled), ("full/", rankings.full))
        for key, values in ranking_metrics(standing, split.settings.cutoffs).items()
    }
