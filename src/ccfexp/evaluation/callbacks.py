"""Lightning callbacks that add metrics to a validation or test step's output.

The step's batch is a `SplitEvaluation`, and its output holds `rankings` and a `metrics` dict.
"""

from typing import Any

import numpy as np
from pytorch_lightning import Callback, LightningModule, Trainer

from ccfexp.evaluation.metrics import families
from ccfexp.evaluation.paradox import ParadoxCurve
from ccfexp.evaluation.ranking import Rankings
from ccfexp.evaluation.split import SplitEvaluation


class _Measuring(Callback):
    def measure(self, split: SplitEvaluation, rankings: Rankings) -> dict[str, float]:
        raise NotImplementedError

    def on_validation_batch_end(
        self,
        trainer: Trainer,
        pl_module: LightningModule,
        outputs: Any,
        batch: Any,
        *more: Any,
        **named: Any,
    ) -> None:
        outputs["metrics"].update(self.measure(batch, outputs["rankings"]))

    on_test_batch_end = on_validation_batch_end


class MetricsCallback(_Measuring):
    """Every family in `evaluation.metrics`."""

    per_user: dict[str, np.ndarray]  # of the latest pass

    def measure(self, split: SplitEvaluation, rankings: Rankings) -> dict[str, float]:
        found = {k: v for family in families() for k, v in family.measure(split, rankings).items()}
        self.per_user = {key: values for key, values in found.items() if np.ndim(values)}
        return {key: float(np.nanmean(values)) for key, values in found.items()}


class ParadoxCallback(_Measuring):
    curve: ParadoxCurve  # of the latest pass

    def measure(self, split: SplitEvaluation, rankings: Rankings) -> dict[str, float]:
        self.curve = split.paradox(rankings)
        return self.curve.flat(split.paradox_k)
