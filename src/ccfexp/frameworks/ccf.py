"""Causal collaborative filtering (Xu et al. 2023): a score should survive counterfactuals."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from ccfexp.constraints import Count, Positive, PositiveInt, Repeats, Weight
from ccfexp.data.batches import Batch
from ccfexp.data.history import History
from ccfexp.frameworks import counterfactuals
from ccfexp.frameworks.base import Framework
from ccfexp.models.base import Recommender

RIVALS = 100  # sampled items that a target must rank well among for a counterfactual to be kept
Rescore = Callable[[History], tuple[Any, Tensor]]  # the state and the scores under a counterfactual


class _Rows(NamedTuple):
    users: Tensor
    history: History
    items: Tensor  # [rows, 2]: the target, and one sampled item


class _CCF(Framework):
    """ranking loss + omega * hinge, for the target and for one sampled item (Eq. 11 and 12)."""

    def __init__(self, model: Recommender, omega: float, epsilon: float, n: int) -> None:
        super().__init__(model)
        self.omega = omega
        self.epsilon = epsilon
        self.n = n
        self.passes = 1 + n

    def objective(self, batch: Batch) -> Tensor:
        if not self.omega or self.current_epoch < self.warmup_epochs:
            return super().objective(batch)
        # Only a stretch's last target has its exact window, so those rows carry the constraint.
        history = batch.history.stretches.windows if batch.history.stretches else batch.history
        users = batch.users[: len(history.items)]
        sampled = self.data.likes.draw_absent(users, 1, self.generator)
        items = torch.cat([batch.targets[: len(users), None], sampled], 1)

        rewind = _bookmark_randomness(self.device)
        state = self.model.encode(batch.users, batch.history)
        loss = self.row_losses(state, batch).mean() + self.regulariser(state, batch)
        move_on = _bookmark_randomness(self.device)

        def rescore(edited: History) -> tuple[Any, Tensor]:
            rewind()  # the same dropout masks as the real pass, or the term would measure noise
            moved = self.model.encode_counterfactual(users, edited, history, state)
            move_on()
            return moved, self.model.score(moved, items)

        for_all_rows = functional.pad(items, (0, 0, 0, len(batch.users) - len(users)))
        real = self.model.score(state, for_all_rows)[: len(users)]
        hinge = (self.deviation(_Rows(users, history, items), real, rescore) - self.epsilon).relu()
        move_on()
        self.track("hinge_active", (hinge > 0).any(1).float().mean())
        self.track("constraint", constraint := hinge.sum(1).mean())
        return loss + self.omega * constraint

    def deviation(self, rows: _Rows, real: Tensor, rescore: Rescore) -> Tensor:
        """[rows, 2]: how far the counterfactuals move the `real` scores of `rows.items`."""
        raise NotImplementedError


class DiscreteCCF(_CCF):
    """The deviation is the sum of |s(x', v) - s(x, v)| over the kept edits x'."""

    def __init__(
        self,
        model: Recommender,
        *,
        rule: Literal["k1", "d1", "r1r", "r1n"],
        omega: Weight = 0.1,
        epsilon: Weight = 0.02,
        k: PositiveInt = 60,
        n: Repeats = 1,
        selection: Literal["online", "pretrained"] = "online",
        warmup: Count = 1,
    ) -> None:
        super().__init__(model, omega, epsilon, n)
        self.rule = rule
        self.k = k
        self._pretrained = selection == "pretrained"
        self._warmup = warmup
        self._selector = (model,)  # in a tuple, so that it is no part of the checkpoint

    @property
    def warmup_epochs(self) -> int:
        if self._pretrained or not self.omega:
            return 0
        # A run that never left the warm-up would be the Original under another name.
        max_epochs = self.trainer.max_epochs or 0
        return min(self._warmup, max_epochs - 1) if max_epochs > 0 else self._warmup

    @property
    def needs_original(self) -> bool:
        return self._pretrained and self.omega > 0

    def use_original(self, model: Recommender) -> None:
        self._selector = (model.to(self.device).eval(),)

    def start_epoch(self, epoch: int) -> None:
        if self.rule == "r1n" and self.omega and epoch >= self.warmup_epochs:
            table = self._selector[0].item_table.weight
            self._neighbours = counterfactuals.nearest_neighbours(table)

    def deviation(self, rows: _Rows, real: Tensor, rescore: Rescore) -> Tensor:
        total = torch.zeros_like(real)
        for _ in range(self.n):
            edited, exists = self.edit(rows.history, rows.items)
            state, scores = rescore(edited)
            kept = exists[:, None] & self._selects(rows, edited, state, scores)
            self.track("kept", kept[:, 0].sum() / exists.sum().clamp(min=1))
            total = total + (scores - real).abs() * kept
        return total

    def edit(self, history: History, barred: Tensor) -> tuple[History, Tensor]:
        column = counterfactuals.pick_events(history, self.generator)
        if self.rule == "k1":
            return counterfactuals.keep_one(history, column)
        if self.rule == "d1":
            return counterfactuals.delete_one(history, column)
        if self.rule == "r1n":
            return counterfactuals.replace_nearest(history, column, barred, self._neighbours)
        n_items = self.model.sizes.n_items
        return counterfactuals.replace_random(history, column, barred, n_items, self.generator)

    @torch.no_grad()
    def _selects(self, rows: _Rows, edited: History, state: Any, scores: Tensor) -> Tensor:
        """[rows, 2]: whether each item stays within the top k under the edited history."""
        if self.k > RIVALS:
            return torch.ones_like(scores, dtype=torch.bool)
        (selector,) = self._selector
        if selector is not self.model:
            real_state = selector.encode(rows.users, rows.history)
            state = selector.encode_counterfactual(rows.users, edited, rows.history, real_state)
            scores = selector.score(state, rows.items)
        rivals = torch.randint(
            selector.sizes.n_items, (1, RIVALS), generator=self.generator, device=self.device
        )
        ahead = selector.score(state, rivals)[:, None] > scores[..., None]
        return ahead.sum(2, dtype=torch.uint8) < self.k


class ContinuousCCF(_CCF):
    """The deviation is the mean of |s(x', v) - s(x, v)| over noisy copies x' of the history."""

    def __init__(
        self,
        model: Recommender,
        *,
        omega: Weight = 0.1,
        epsilon: Weight = 0.005,
        radius: Positive = 1.0,
        n: Repeats = 1,
    ) -> None:
        super().__init__(model, omega, epsilon, n)
        self.radius = radius

    def deviation(self, rows: _Rows, real: Tensor, rescore: Rescore) -> Tensor:
        total = torch.zeros_like(real)
        for _ in range(self.n):
            noisy = counterfactuals.add_noise(
                rows.history, self.radius, self.model.width, self.generator
            )
            total = total + (rescore(noisy)[1] - real).abs()
        return total / self.n


def _bookmark_randomness(device: torch.device) -> Callable[[], None]:
    """A function that puts torch's global generators back to where they are now."""
    host = torch.get_rng_state()
    module = None if device.type == "cpu" else torch.get_device_module(device)
    accelerator = module and module.get_rng_state(device)

    def restore() -> None:
        torch.set_rng_state(host)
        if module:
            module.set_rng_state(accelerator, device)

    return restore
