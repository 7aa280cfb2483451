"""The `training.*` and `loss` settings, which all frameworks share."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from ccfexp.constraints import Positive, PositiveInt, Weight


@dataclass(frozen=True, kw_only=True)
class LossSettings:
    name: Literal["softmax", "bpr"] = "softmax"


@dataclass(frozen=True, kw_only=True)
class TrainingSettings:
    batch_size: PositiveInt = 512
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
