"""Counterfactual histories, made for a whole batch at once.

Each edit returns the edited history and a [rows] mask of the rows for which one exists.
"""

from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional

from ccfexp.data.history import History, Noise
from ccfexp.data.sampling import draw_below

NEIGHBOURS = 3  # enough to leave one after ruling out the target and the sampled item
_NOISE_VECTORS = 512
_SIMILARITIES_AT_ONCE = 4_000_000


def pick_events(history: History, generator: torch.Generator) -> Tensor:
    """[rows, 1] columns, uniform over each row's real events."""
    return history.items.shape[1] - 1 - draw_below(history.lengths[:, None], generator)


def keep_one(history: History, column: Tensor) -> tuple[History, Tensor]:
    present = torch.zeros_like(history.present)
    present[:, -1] = history.present[:, -1]
    return history.rearranged(column.expand_as(present), present), history.lengths > 1


def delete_one(history: History, column: Tensor) -> tuple[History, Tensor]:
    columns = torch.arange(history.items.shape[1], device=column.device)
    sources = columns - (columns <= column).long()  # older events move up to close the gap
    present = history.present.gather(1, sources.clamp(min=0)) & (sources >= 0)
    return history.rearranged(sources.clamp(min=0), present), history.present[:, -1]


def replace_random(
    history: History, column: Tensor, barred: Tensor, n_items: int, generator: torch.Generator
) -> tuple[History, Tensor]:
    """The new item is uniform over all but the old one and the row's `barred` items."""
    skipped = torch.cat([barred, history.items.gather(1, column)], 1).sort(1).values
    repeated = functional.pad(skipped[:, 1:] == skipped[:, :-1], (1, 0))
    choices = n_items - (~repeated).sum(1, keepdim=True)
    items = draw_below(choices, generator)
    for item in skipped.masked_fill(repeated, n_items).split(1, 1):
        items += items >= item
    return _replace(history, column, items, choices[:, 0] > 0)


def replace_nearest(
    history: History, column: Tensor, barred: Tensor, neighbours: Tensor
) -> tuple[History, Tensor]:
    """The new item is the old one's nearest neighbour outside the row's `barred` items."""
    options = neighbours[history.items.gather(1, column)[:, 0]]
    allowed = (options[:, :, None] != barred[:, None]).all(2)
    first = allowed.int().argmax(1, keepdim=True)
    return _replace(history, column, options.gather(1, first), allowed.any(1))


@torch.no_grad()
def nearest_neighbours(table: Tensor) -> Tensor:
    """[items, NEIGHBOURS] by cosine, nearest first, without an items x items array."""
    unit = functional.normalize(table, dim=1)
    block = max(1, _SIMILARITIES_AT_ONCE // len(unit))
    nearest = []
    for start in range(0, len(unit), block):
        similarities = unit[start : start + block] @ unit.T
        similarities.diagonal(start).fill_(-torch.inf)
        nearest.append(similarities.topk(min(NEIGHBOURS, max(1, len(unit) - 1))).indices)
    return torch.cat(nearest)


def add_noise(history: History, radius: float, width: int, generator: torch.Generator) -> History:
    """Give each event a vector that is uniform in the ball of this radius.

    Events pick from a freshly drawn stock, which costs far less than a draw for each of them.
    """
    device = history.items.device
    directions = torch.randn(_NOISE_VECTORS, width, generator=generator, device=device)
    lengths = torch.rand(_NOISE_VECTORS, 1, generator=generator, device=device) ** (1 / width)
    choice = torch.randint(_NOISE_VECTORS, history.items.shape, generator=generator, device=device)
    vectors = functional.normalize(directions, dim=1) * (radius * lengths)
    return replace(history, noise=Noise(vectors, choice))


def _replace(
    history: History, column: Tensor, items: Tensor, possible: Tensor
) -> tuple[History, Tensor]:
    exists = possible & history.present[:, -1]
    edited = torch.where(exists[:, None], history.items.scatter(1, column, items), history.items)
    return replace(history, items=edited), exists
