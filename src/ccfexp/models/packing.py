"""Laying a batch's events out step by step, for models that fold over a history."""

import torch
from torch import Tensor

from ccfexp.data.history import History


class Packing:
    """Each row's last `steps` events. The longest rows go first, so no step works on padding.

    A fold stores its initial states, in the packed row order, followed by each step's states.
    """

    def __init__(self, history: History, steps: Tensor) -> None:
        rows, length = history.items.shape
        longest_first, self.order = steps.sort(descending=True, stable=True)
        step_numbers = torch.arange(length, device=steps.device)[:, None]
        active = step_numbers < longest_first  # [length, rows]
        # Flat positions in the history, and how many rows take each step.
        self.cells = ((self.order + 1) * length - longest_first + step_numbers).masked_select(
            active
        )
        sizes = active.sum(1)
        self.sizes: list[int] = [size for size in sizes.tolist() if size]
        self._steps = steps
        self._starts = torch.cat([sizes.new_zeros(1), rows + sizes.cumsum(0) - sizes])
        self._places = torch.empty_like(steps).scatter_(
            0, self.order, torch.arange(rows, device=steps.device)
        )

    def slots(self, steps: Tensor | None = None, rows: Tensor | None = None) -> Tensor:
        """Where each row's state is stored after that many of its steps; by default after all."""
        places = self._places if rows is None else self._places[rows]
        return self._starts[self._steps if steps is None else steps] + places


def common_prefix(edited: History, real: History) -> Tensor:
    """Per row, how many of the oldest events are the same. A fold can resume after those."""
    length = real.items.shape[1]
    columns = torch.arange(length, device=real.items.device)

    def oldest_first(history: History) -> Tensor:
        events = torch.where(history.present, history.items * 2 + history.liked, -1)
        return events.gather(1, (columns - history.lengths[:, None]) % length)

    real_events = oldest_first(real)
    return ((oldest_first(edited) == real_events) & (real_events >= 0)).cumprod(1).sum(1)
