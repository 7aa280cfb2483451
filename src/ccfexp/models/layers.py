"""Embedding tables and dropout."""

import torch
from torch import Tensor, nn

from ccfexp.limits import require_memory

WEIGHT_COPIES = 6  # weights, gradients, two Adam moments, their mean and the best epoch
_MASKS = 4093  # a prime, so that every multiplier spreads the keys over all masks


def gather_rows(table: Tensor, index: Tensor) -> Tensor:
    """`table[index]`, with a backward pass that is repeatable and faster than `nn.Embedding`'s."""
    return table.index_select(0, index.reshape(-1)).view(*index.shape, *table.shape[1:])


def sums_by(index: Tensor, values: Tensor, count: int) -> Tensor:
    """`bincount` with weights, which can need float64 and has no repeatable form on a GPU."""
    values = values if values.is_floating_point() else values.float()
    return values.new_zeros(count).index_add_(0, index, values)


def distinct_keys(keys: Tensor, bound: int) -> tuple[Tensor, Tensor]:
    """`keys.unique(return_inverse=True)` for keys below `bound`, without hashing or sorting."""
    used = torch.zeros(bound, dtype=torch.bool, device=keys.device).index_fill_(
        0, keys.reshape(-1), True
    )
    return used.nonzero()[:, 0], gather_rows(used.cumsum(0) - 1, keys)


class Embedding(nn.Module):
    def __init__(self, rows: int, width: int, std: float = 0.01) -> None:
        super().__init__()
        require_memory(rows * width * 4 * WEIGHT_COPIES, "This model", "Lower its width.")
        self.std = std
        self.weight = nn.Parameter(torch.randn(rows, width) * std)

    def forward(self, index: Tensor) -> Tensor:
        return gather_rows(self.weight, index)


class ItemTable(Embedding):
    """One row per item. Frameworks that need a second set of tables find them by this type."""


class UserTable(Embedding):
    """One row per user."""


class KeyedDropout(nn.Module):
    """Dropout whose mask follows a key, such as the item, and not the position in a tensor.

    An event therefore keeps its mask when a counterfactual moves it. Each call deals a fixed
    stock of masks anew, which costs two random numbers and not one for each element.
    """

    masks: Tensor

    def __init__(self, rate: float, width: int) -> None:
        super().__init__()
        self.rate = rate
        ranks = torch.rand(width, _MASKS, generator=torch.Generator().manual_seed(0)).argsort(1)
        kept = (ranks >= int(rate * _MASKS)).T.contiguous().float()
        self.register_buffer("masks", kept / kept.mean(0), persistent=False)

    def forward(self, vectors: Tensor, keys: Tensor | None = None) -> Tensor:
        """Without `keys`, each vector's key is its position."""
        if not (self.training and self.rate):
            return vectors
        if keys is None:
            keys = torch.arange(vectors.shape[:-1].numel(), device=vectors.device)
            keys = keys.view(vectors.shape[:-1])
        scale, shift = torch.randint(1, _MASKS, (2,)).tolist()
        return vectors * gather_rows(self.masks, (keys * scale + shift) % _MASKS)
