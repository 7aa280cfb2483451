"""PD and PDA (Zhang et al. 2021): let the popularity of the day explain a share of each like."""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

import torch
from pydantic import Field
from torch import Tensor
from torch.nn import functional

from ccfexp.constraints import Weight
from ccfexp.data.batches import Batch, TrainingData
from ccfexp.data.history import History
from ccfexp.evaluation.evaluator import Scorer
from ccfexp.frameworks.base import Framework
from ccfexp.frameworks.losses.bpr import BPR
from ccfexp.models.base import Recommender

RESTORE_OPTIONS = (0.0, 0.25, 0.5, 1.0)


class _State(NamedTuple):
    model: Any
    periods: Tensor


class PDA(Framework):
    """Trains on s + gamma log m, with m the item's popularity in the row's period.

    Ranking puts back the share `restore` of that term for the latest period: 0 is PD, and 1 PDA.
    Under BPR the score is the authors' (elu(s) + 1) m^gamma.
    """

    log_popularity: Tensor  # [periods, items]
    multiplies: Tensor
    restore: Tensor

    def __init__(
        self,
        model: Recommender,
        *,
        gamma: Weight = 0.75,
        periods: Annotated[int, Field(ge=1, le=100)] = 10,
        restore: Weight | None = None,
    ) -> None:
        super().__init__(model)
        self.gamma = gamma
        self._options = RESTORE_OPTIONS if restore is None else (restore,)
        self.register_buffer("log_popularity", torch.zeros(periods, model.sizes.n_items))
        self.register_buffer("multiplies", torch.tensor(False))
        self.register_buffer("restore", torch.tensor(float(self._options[0])))

    def prepare(self, data: TrainingData) -> None:
        count, n_items = self.log_popularity.shape
        self.row_periods = time_periods(data.column("times"), count, data.targets)
        cells = self.row_periods * n_items + data.targets
        likes = torch.bincount(cells[data.column("liked")], minlength=count * n_items).view(
            count, -1
        )
        # An item's mean over the periods steadies its count in each, and 1 keeps m above 0.
        smoothed = likes + (data.like_counts + 1) / count
        self.log_popularity.copy_((smoothed / smoothed.amax(1, keepdim=True)).log())
        self.multiplies.fill_(isinstance(self.loss, BPR))
        self.model.shift_start(-self.gamma * data.like_counts.log1p())

    def encode(self, users: Tensor, history: History) -> _State:
        latest = users.new_full(users.shape, len(self.log_popularity) - 1)
        return _State(self.model.encode(users, history), latest)

    def score(self, state: _State, items: Tensor) -> Tensor:
        if len(items) == 1:
            logs = self.log_popularity[:, items[0]].index_select(0, state.periods)
        else:
            logs = self.log_popularity[state.periods[:, None], items]
        return self._combined(self.model.score(state.model, items), self.gamma * logs)

    def objective(self, batch: Batch) -> Tensor:
        # A stretch shares its negatives' scores, so all of it takes its last target's period.
        heads = batch.rows[: len(batch.history.stretches or batch.rows)]
        inner = self.model.encode(batch.users, batch.history)
        state = _State(inner, batch.for_all_rows(self.row_periods[heads]))
        return self.row_losses(state, batch).mean() + self.regulariser(inner, batch)

    def rank_scores(self, users: Tensor, history: History, items: Tensor) -> Tensor:
        return self._restored(users, history, items, self.restore)

    def calibrate(self, compare: Callable[[Scorer], list[float]]) -> dict[str, float]:
        return self.choose("restore", self._options, self._restored, compare)

    def _restored(self, users: Tensor, history: History, items: Tensor, restore: Tensor) -> Tensor:
        scores = self.model.score(self.model.encode(users, history), items)
        return self._combined(scores, restore * self.gamma * self.log_popularity[-1][items])

    def _combined(self, scores: Tensor, logs: Tensor) -> Tensor:
        return (functional.elu(scores) + 1) * logs.exp() if self.multiplies else scores + logs


def time_periods(times: Tensor | None, count: int, rows: Tensor) -> Tensor:
    """Periods of about equally many rows. Equal times stay together, and the latest is the last."""
    if times is None:
        return torch.full_like(rows, count - 1)
    starts = times.sort().values[torch.arange(1, count, device=times.device) * len(times) // count]
    return torch.bucketize(times, starts, right=True)
