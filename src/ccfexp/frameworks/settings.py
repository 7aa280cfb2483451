"""The `training.*` settings, which all frameworks share."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from ccfexp.constraints import Positive, PositiveInt, Weight

_LEAST_BATCH = 64
_TABLE_ROWS_PER_BATCH_ROW = 32


@dataclass(frozen=True, kw_only=True)
class TrainingSettings:
    batch_size: PositiveInt | None = None  # None fits it to the data
    steps_per_epoch: PositiveInt = 50  # what a fitted batch size aims at
    largest_batch: PositiveInt = 1024  # and how large it may grow for that aim
    stretch: PositiveInt | None = None  # events whose likes share a pass; None fits the model
    negatives: Annotated[int, Field(ge=1, le=100_000)] = 256
    shared_negatives: bool = True
    optimizer: Literal["adamw", "adam"] = "adamw"  # adam adds the decay to the gradient
    lr: Positive = 0.01
    weight_decay: Weight = 0.1
    sum_loss: bool = False  # sum over the batch, as the paper does, instead of averaging
    init_std: Positive | None = None  # redraws embeddings and linear layers from N(0, std)
    average_weights: bool = True
    monitor: str = "ndcg@10"
    patience: PositiveInt | None = 5
    min_gain: Weight = 0.01  # the relative gain that `patience` validations must bring

    def rows_per_batch(self, n_targets: int, table_rows: int) -> int:
        if self.batch_size is not None:
            return self.batch_size
        usual = min(max(-(-n_targets // self.steps_per_epoch), _LEAST_BATCH), self.largest_batch)
        # Each step updates every table row, so an epoch stays linear in the data only if batches
        # grow with the tables.
        return max(usual, table_rows // _TABLE_ROWS_PER_BATCH_ROW)
