"""Lightning callbacks that add metrics to a validation or test step's output.

The step's batch is a `SplitEvaluation`, and its output holds `rankings` and a `metrics` dict.
"""

from typing import Any

import numpy as np
from pytorch_lightning import Callback, LightningModule, Trainer

from ccfexp.evaluation.evaluator import Rankings
from ccfexp.evaluation.paradox import ParadoxCurve
from ccfexp.evaluation.split import SplitEvaluation


class _MetricsCallback(Callback):
    def measure(self, split: SplitEvaluation, rankings: Rankings) -> dict[str, float]:
        raise NotImplementedError

    def on_validation_batch_end(
        self,
        trainer: Trainer,
        pl_module: LightningModule,
        outputs: Any,
        batch: Any,
        batch_idx: int,
        dataloader_idx: int = 0,
    ) -> None:
        outputs["metrics"].update(self.measure(batch, outputs["rankings"]))

    on_test_batch_end = on_validation_batch_end


class RankingCallback(_MetricsCallback):
    per_user: dict[str, np.ndarray]  # of the latest pass

    def measure(self, split: SplitEvaluation, rankings: Rankings) -> dict[str, float]:
        self.per_user = split.per_user(rankings)
        means = {name: float(values.mean()) for name, values in self.per_user.items()}
        return means | split.spread(rankings)


class ParadoxCallback(_MetricsCallback):
    curve: ParadoxCurve  # of the latest pass

    def measure(self, split: SplitEvaluation, rankings: Rankings) -> dict[str, float]:
        self.curve = split.paradox(rankings)
        return self.curve.flat(split.paradox_k)
