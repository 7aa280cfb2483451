"""Exact uniform draws of the items that a user lacks. Nothing is rejected, so nothing loops."""

from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from ccfexp.data.dataset import Sizes
from ccfexp.data.ragged import Ragged
from ccfexp.seeds import derive_seed

_USERS_AT_ONCE = 2048


def torch_stream(
    seed: int, *purpose: str | int, device: torch.device | None = None
) -> torch.Generator:
    return torch.Generator(device).manual_seed(derive_seed(seed, *purpose))


def draw_below(bounds: Tensor, generator: torch.Generator) -> Tensor:
    """A uniform integer in [0, bound) for each bound, and 0 where the bound is not positive."""
    draws = torch.randint(2**62, bounds.shape, generator=generator, device=bounds.device)
    return draws % bounds.clamp(min=1)


def draw_distinct(bounds: Tensor, count: int, generator: torch.Generator) -> Tensor:
    """[rows, count] distinct integers below each row's bound, by Floyd's algorithm.

    A row with fewer than `count` to choose from gets all of them, and -1 for the rest.
    """
    tops = bounds - count + torch.arange(count, device=bounds.device)[:, None]
    drawn = torch.where(tops < 0, -1, draw_below(tops + 1, generator))
    for step in range(1, count):
        repeated = (drawn[:step] == drawn[step]).any(0) & (tops[step] >= 0)
        drawn[step] = torch.where(repeated, tops[step], drawn[step])
    return drawn.T


class PairSet:
    """A set of (user, item) pairs, in memory linear in their number."""

    def __init__(self, users: Tensor, items: Tensor, sizes: Sizes) -> None:
        self.sizes = sizes
        self._keys = (users * sizes.n_items + items).sort().values.unique_consecutive()
        owners = self._keys // sizes.n_items
        self._counts = torch.bincount(owners, minlength=sizes.n_users)
        self._starts = self._counts.cumsum(0) - self._counts
        # A pair's item minus its rank within the user is the number of absent items below it.
        ranks = torch.arange(len(owners), device=users.device) - self._starts[owners]
        self._gap_keys = self._keys - ranks

    def n_absent(self, users: Tensor) -> Tensor:
        return self.sizes.n_items - self._counts[users]

    def n_absent_below(self, users: Tensor, items: Tensor) -> Tensor:
        present = torch.searchsorted(self._keys, users * self.sizes.n_items + items)
        return items - (present - self._starts[users])

    def nth_absent(self, users: Tensor, n: Tensor) -> Tensor:
        """For [rows] users and [rows, draws] n, the n-th smallest item that the user lacks.

        Past the end it is the catalogue's last item, so that it can still be looked up.
        """
        keys = (users[:, None] * self.sizes.n_items + n).contiguous()
        skipped = torch.searchsorted(self._gap_keys, keys, right=True) - self._starts[users, None]
        return (n + skipped).clamp(0, self.sizes.n_items - 1)

    def draw_absent(self, users: Tensor, count: int, generator: torch.Generator) -> Tensor:
        """[rows, count] with replacement; meaningless for a user who has every item."""
        bounds = self.n_absent(users)[:, None].expand(-1, count)
        return self.nth_absent(users, draw_below(bounds, generator))

    def mark(self, users: Tensor, items: Tensor, value: float) -> Tensor:
        """[users, items] holding `value` where the pair is in the set and 0 elsewhere."""
        owners, counts, starts = self._by_item
        lengths = counts[items]
        columns = torch.repeat_interleave(lengths)
        shifts = starts[items] - (lengths.cumsum(0) - lengths)
        rows = torch.arange(len(columns), device=items.device) + shifts.index_select(0, columns)
        # Users outside the batch all land in one spare row.
        slots = torch.full((self.sizes.n_users,), len(users), device=items.device)
        slots[users] = torch.arange(len(users), device=items.device)
        marks = torch.zeros(len(users) + 1, len(items), device=items.device)
        cells = slots.index_select(0, owners.index_select(0, rows)) * len(items) + columns
        marks.view(-1).index_fill_(0, cells, value)
        return marks.index_select(0, slots[users])

    @cached_property
    def _by_item(self) -> tuple[Tensor, Tensor, Tensor]:
        items = self._keys % self.sizes.n_items
        counts = torch.bincount(items, minlength=self.sizes.n_items)
        owners = (self._keys // self.sizes.n_items)[items.argsort(stable=True)]
        return owners, counts, counts.cumsum(0) - counts


def sample_candidates(
    users: np.ndarray, likes: PairSet, count: int, generator: torch.Generator
) -> Ragged:
    """`count` distinct items outside `likes` for each of `users`, or all if there are fewer."""
    lengths = np.zeros(likes.sizes.n_users, np.int64)
    items = []
    for chunk in torch.as_tensor(users).split(_USERS_AT_ONCE):
        draws = draw_distinct(likes.n_absent(chunk), count, generator)
        lengths[chunk.numpy()] = (draws >= 0).sum(1).numpy()
        items.append(likes.nth_absent(chunk, draws)[draws >= 0].int())
    return Ragged(np.concatenate([[0], np.cumsum(lengths)]), torch.cat(items).numpy())
