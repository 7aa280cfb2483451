"""Rows of unequal length in two flat arrays."""

from dataclasses import dataclass

import numpy as np


def spans(starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every position of every [start, end) range, as (range number, position)."""
    lengths = ends - starts
    rows = np.repeat(np.arange(len(starts)), lengths)
    return rows, np.arange(len(rows)) + (ends - np.cumsum(lengths))[rows]


@dataclass(frozen=True)
class Ragged:
    """Row r is `values[offsets[r]:offsets[r + 1]]`."""

    offsets: np.ndarray
    values: np.ndarray

    @staticmethod
    def from_pairs(rows: np.ndarray, values: np.ndarray, n_rows: int) -> "Ragged":
        """Group `values` by row, keeping their order within a row."""
        offsets = np.concatenate([[0], np.cumsum(np.bincount(rows, minlength=n_rows))])
        return Ragged(offsets, values[np.argsort(rows, kind="stable")])

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    @property
    def rows(self) -> np.ndarray:
        """The row of each value."""
        return np.repeat(np.arange(len(self.offsets) - 1), self.lengths)

    def take(self, rows: np.ndarray) -> "Ragged":
        _, positions = spans(self.offsets[rows], self.offsets[rows + 1])
        lengths = self.offsets[rows + 1] - self.offsets[rows]
        return Ragged(np.concatenate([[0], np.cumsum(lengths)]), self.values[positions])

    def padded(self, fill: int = -1) -> np.ndarray:
        lengths = self.lengths
        table = np.full((len(lengths), lengths.max(initial=0)), fill)
        table[np.arange(table.shape[1]) < lengths[:, None]] = self.values
        return table
