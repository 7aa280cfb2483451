"""DICE's negatives: items that are clearly more, or clearly less, popular than the target."""

import torch
from torch import Tensor

from ccfexp.data.batches import TrainingData
from ccfexp.data.sampling import PairSet, draw_distinct

_ENOUGH = 40  # a smaller pool is passed over for the other one


class MarginSampler:
    """With the items sorted by popularity, each pool is a range, so draws are exact."""

    def __init__(self, data: TrainingData) -> None:
        self._counts = data.like_counts
        self._sorted_counts, self._items = data.like_counts.sort(stable=True)
        self._likes = PairSet(data.users, self._items.argsort()[data.targets], data.sizes)

    def draw(
        self, users: Tensor, targets: Tensor, margin: float, count: int, generator: torch.Generator
    ) -> tuple[Tensor, Tensor, Tensor]:
        """[rows, count] distinct negatives, whether each is the more popular, and if it exists."""
        popularity, likes = self._counts[targets], self._likes
        low_end = torch.searchsorted(self._sorted_counts, (popularity + 1) // 2)
        high_start = torch.searchsorted(self._sorted_counts, popularity + int(margin), right=True)
        # From here on, positions count only the items that the user does not like.
        n_all, n_low = likes.n_absent(users), likes.n_absent_below(users, low_end)
        high_start = likes.n_absent_below(users, high_start)
        n_high = n_all - high_start
        only_low = n_high < _ENOUGH
        only_high = ~only_low & (n_low < _ENOUGH)
        n_low = torch.where(only_low & (n_low < count), n_all, n_low)

        low, high = draw_distinct(torch.cat([n_low, n_high]), count, generator).chunk(2)
        coins = torch.rand(2, *low.shape, generator=generator, device=users.device)
        # Floyd's algorithm draws a uniform set in a biased order, and the coins pick by column.
        order = coins[1].argsort(1)
        from_high = only_high[:, None] | (~only_low[:, None] & (coins[0] < 0.5))
        positions = torch.where(
            from_high, high_start[:, None] + high.gather(1, order), low.gather(1, order)
        )
        items = self._items[likes.nth_absent(users, positions)]
        return items, self._counts[items] > popularity[:, None], positions >= 0
