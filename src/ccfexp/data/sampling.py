"""Exact draws of negatives. Nothing is rejected, so nothing loops."""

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


class TiltedSampler:
    """Draws `count` items, favouring heavy ones, and weighs them to stand for a uniform draw.

    The items are laid end to end by their chances, and one is drawn from each unit of that line.
    """

    def __init__(self, weights: Tensor, count: int) -> None:
        chances = weights.cpu().double()
        for _ in range(20):  # no item is worth drawing twice, so what is over 1 goes to the others
            chances = (chances * count / chances.sum()).clamp(max=1)
        chances *= count / chances.sum()
        self._ends = chances.cumsum(0).float().to(weights.device)
        self._corrections = (count / len(chances) / chances).log().float().to(weights.device)
        self._units = torch.arange(count, device=weights.device)

    def draw(self, generator: torch.Generator) -> tuple[Tensor, Tensor]:
        """The items, and their log weights."""
        places = torch.rand(len(self._units), generator=generator, device=self._units.device)
        items = torch.searchsorted(self._ends, self._units + places).clamp(max=len(self._ends) - 1)
        return items, self._corrections[items]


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
        columns, n_items = torch.arange(len(items), device=items.device), self.sizes.n_items
        distinct, places = users.unique(return_inverse=True)
        lengths = self._counts[distinct]
        rows = torch.repeat_interleave(lengths)
        shifts = self._starts[distinct] - (lengths.cumsum(0) - lengths)
        keys = torch.arange(len(rows), device=items.device) + shifts.index_select(0, rows)
        # Every liked item outside `items` lands in one spare column.
        slots = torch.full((n_items,), len(items), device=items.device)
        slots.scatter_reduce_(0, items, columns, "amin")
        cells = rows * (len(items) + 1) + slots.index_select(0, self._items.index_select(0, keys))
        marks = torch.zeros(len(distinct), len(items) + 1, device=items.device)
        marks.view(-1).index_fill_(0, cells, value)
        firsts = slots[items]
        marks = marks[:, :-1] if torch.equal(firsts, columns) else marks.index_select(1, firsts)
        return marks.index_select(0, places)

    @cached_property
    def _items(self) -> Tensor:
        return (self._keys % self.sizes.n_items).int()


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
