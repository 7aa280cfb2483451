"""Starting vectors from a truncated SVD of who met what."""

import warnings
from collections.abc import Callable
from dataclasses import astuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn import functional

from ccfexp.data.batches import TrainingData
from ccfexp.data.dataset import Log

_PRIOR_COUNT = 15.0  # added to every count, so that rare users and items do not lead
_ITERATIONS = 3
_VISIT = 10  # consecutive events
_CHANCE_SHARE = 0.8
_GAIN = 4.0  # makes up for the prior and for what was taken off as noise
_PAIR_LOGIT = 1.3  # the greatest mean dot product of a group and one of its items
_SAMPLED_PAIRS = 10_000


def spectral_vectors(
    groups: np.ndarray, items: np.ndarray, shape: tuple[int, int], width: int
) -> tuple[Tensor, Tensor]:
    """[groups, width] and [items, width], whose products estimate log p(item | group) / p(item)."""
    side = _factorised(groups, items, shape, width, _CHANCE_SHARE)
    left, right = side(0), side(1)
    some = slice(None, None, max(1, len(groups) // _SAMPLED_PAIRS))
    mean = (left[groups[some]] * right[items[some]]).sum(1).mean()
    gain = min(_GAIN, _PAIR_LOGIT / max(mean.item(), 1e-12)) ** 0.5
    return left * gain, right * gain


def like_vectors(data: TrainingData, width: int) -> tuple[Tensor, Tensor] | None:
    """For users and items; None where the rows are too few, or are not all likes."""
    if data.is_tiny or data.has_dislikes:
        return None
    pairs = (data.users.cpu().numpy(), data.targets.cpu().numpy())
    return spectral_vectors(*pairs, astuple(data.sizes), width)


def _factorised(
    groups: np.ndarray, items: np.ndarray, shape: tuple[int, int], width: int, chance_share: float
) -> Callable[[int], Tensor]:
    """What makes the groups' vectors (0), which may be large, or the items' (1).

    This is correspondence analysis: with counts d and their total N, the singular vectors of
    (R - d_g d_i / N) / sqrt(d_g d_i) expand p(item | group) / p(item) around 1.
    """
    counts = [np.bincount(ids, minlength=n) for ids, n in zip((groups, items), shape, strict=True)]
    scales = [((count + _PRIOR_COUNT) ** -0.5).astype(np.float32) for count in counts]
    matrix = sparse.csr_array((scales[0][groups] * scales[1][items], (groups, items)), shape)
    sides = as_torch(matrix), as_torch(matrix.T.tocsr())
    means = [
        torch.as_tensor(count * scale / len(items) ** 0.5).float()
        for count, scale in zip(counts, scales, strict=True)
    ]

    def times(side: int, vectors: Tensor) -> Tensor:
        return (sides[side] @ vectors).addr_(means[side], means[1 - side] @ vectors, alpha=-1)

    right = torch.randn(shape[1], min(width, shape[1]))
    for _ in range(_ITERATIONS):
        right = torch.linalg.qr(times(1, times(0, right))).Q
    left = times(0, right)
    squares, rotation = torch.linalg.eigh(left.T @ left)  # in ascending order
    values = squares.clamp(min=1e-12).sqrt()
    # Noise is in every value: as much as the smallest found, or nearly what chance alone gives.
    noise = max(values[0].item(), chance_share and chance_share * _chance_level(matrix))
    kept = rotation * ((values - noise).clamp(min=0) * len(items)).sqrt()

    def vectors(side: int) -> Tensor:
        part = right @ kept if side else left @ (kept / values)
        scaled = part.mul_(torch.as_tensor(scales[side])[:, None])
        return functional.pad(_tamed(scaled), (0, width - len(values)))

    return vectors


def neighbourly_vectors(log: Log, n_items: int, width: int) -> Tensor:
    """Item vectors of mean square length 1, alike for items that users meet close in time."""
    lengths = np.diff(log.offsets)
    visits = -(lengths // -_VISIT)
    places = np.arange(len(log.items)) - np.repeat(log.offsets[:-1], lengths)
    groups = np.repeat(np.cumsum(visits) - visits, lengths) + places // _VISIT
    vectors = _factorised(groups, log.items, (visits.sum(), n_items), width, 0)(1)
    return vectors / (vectors.square().sum(1).mean().sqrt() + 1e-12)


def as_torch(matrix: sparse.csr_array) -> Tensor:
    with warnings.catch_warnings(action="ignore"):  # that torch's CSR layout is in beta
        parts = (matrix.indptr, matrix.indices, matrix.data)
        return torch.sparse_csr_tensor(*parts, matrix.shape, check_invariants=False)


def _chance_level(matrix: sparse.csr_array) -> float:
    """About the largest singular value of a random matrix with such rows and columns."""
    energies = (matrix.power(2).sum(axis) for axis in (0, 1))
    return float(sum((energy @ energy / energy.sum()) ** 0.5 for energy in energies))


def _tamed(vectors: Tensor) -> Tensor:
    """In sparse data a singular vector can sit on a few users, and would make their scores huge."""
    norms = vectors.norm(dim=1, keepdim=True) + 1e-20
    return vectors * (2 * norms.square().mean().sqrt() / norms).clamp(max=1)
