"""The cross-entropy of sigmoid(score + offsets) on every observed row, liked or not."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from ccfexp.data.batches import Batch, TrainingData
from ccfexp.errors import SettingError
from ccfexp.frameworks.losses import Loss, mean_softplus
from ccfexp.models.layers import gather_rows


class BCE(Loss):
    """`graded` labels are the ratings scaled to [0, 1]. Without dislikes, negatives stand in."""

    pointwise = True

    def __init__(self, *, graded: bool = False) -> None:
        super().__init__()
        self._graded = graded

    def prepare(self, data: TrainingData) -> None:
        liked, ratings = data.column("liked"), data.column("ratings")
        assert liked is not None
        self.labels, self._stand_ins = liked.float(), not data.has_dislikes
        if self._graded:
            if self._stand_ins or ratings is None or len(ratings[ratings.isfinite()].unique()) < 2:
                raise SettingError("loss.graded needs ratings that differ, of likes and dislikes.")
            low, high = ratings[ratings.isfinite()].aminmax()
            self.labels = torch.where(ratings.isnan(), self.labels, (ratings - low) / (high - low))
        start = self.labels.mean().logit(1e-3) * data.has_dislikes
        self.global_bias = nn.Parameter(start)
        self.user_bias = nn.Parameter(start.new_zeros(data.sizes.n_users))

    def user_offsets(self) -> Tensor:
        return self.user_bias + self.global_bias

    def logits(self, scores: Tensor, users: Tensor) -> Tensor:
        return scores + (gather_rows(self.user_bias, users) + self.global_bias)[:, None]

    def of_batch(self, score: Callable[[Tensor], Tensor], batch: Batch) -> Tensor:
        def logits(items: Tensor) -> Tensor:
            return self.logits(score(items), batch.users)

        if self._stand_ins:
            return super().of_batch(logits, batch)
        return functional.binary_cross_entropy_with_logits(
            logits(batch.targets[:, None])[:, 0], self.labels[batch.rows], reduction="none"
        )

    def forward(self, target: Tensor, negatives: Tensor, exclusions: Tensor) -> Tensor:
        return functional.softplus(-target) + mean_softplus(negatives + exclusions, exclusions)
