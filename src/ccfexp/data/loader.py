"""What Lightning iterates in place of a DataLoader."""

from collections.abc import Callable, Iterator
from typing import Any


class Loader:
    """The batches are slices of tensors that already sit on the device, so nothing is collated."""

    def __init__(self, steps: int, epoch: Callable[[], Iterator[Any]]) -> None:
        self._steps = steps
        self._epoch = epoch

    @staticmethod
    def of(batch: Any) -> "Loader":
        return Loader(1, lambda: iter([batch]))

    def __len__(self) -> int:
        return self._steps

    def __iter__(self) -> Iterator[Any]:
        return self._epoch()
