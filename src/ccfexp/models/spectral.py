"""Starting vectors from a truncated SVD of who met what."""

import warnings

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn import functional

from ccfexp.data.dataset import Log

_PRIOR_COUNT = 15.0  # added to every count, so that rare users and items do not lead
_ITERATIONS = 3
_VISIT = 10  # consecutive events
_PAIR_LOGIT = 1.3  # the mean dot product of a group and one of its items
_SAMPLED_PAIRS = 10_000


def spectral_vectors(
    groups: np.ndarray, items: np.ndarray, shape: tuple[int, int], width: int
) -> tuple[Tensor, Tensor]:
    """[groups, width] and [items, width], whose products estimate log p(item | group) / p(item).

    This is correspondence analysis: with counts d, the singular vectors of R / sqrt(d_g d_i) after
    the first, which is popularity itself, expand that ratio around 1.
    """
    group_scale, item_scale = (
        (np.bincount(ids, minlength=n) + _PRIOR_COUNT).astype(np.float32) ** -0.5
        for ids, n in zip((groups, items), shape, strict=True)
    )
    matrix = sparse.csr_array((group_scale[groups] * item_scale[items], (groups, items)), shape)
    by_group, by_item = as_torch(matrix), as_torch(matrix.T.tocsr())
    right = torch.randn(shape[1], min(width, shape[1]))
    for _ in range(_ITERATIONS):
        right = torch.linalg.qr(by_item @ (by_group @ right)).Q
    left = by_group @ right
    squares, rotation = torch.linalg.eigh(left.T @ left)  # in ascending order
    values = squares.clamp(min=1e-12).sqrt()
    # The smallest value found stands for the noise in all of them.
    kept = (rotation * (values - values[0]).sqrt())[:, :-1]
    vectors = [
        functional.pad(_tamed(part * torch.as_tensor(scale)[:, None]), (0, width - kept.shape[1]))
        for part, scale in ((left @ (kept / values[:-1]), group_scale), (right @ kept, item_scale))
    ]
    some = slice(None, None, max(1, len(groups) // _SAMPLED_PAIRS))
    mean = (vectors[0][groups[some]] * vectors[1][items[some]]).sum(1).mean()
    gain = (_PAIR_LOGIT / mean).sqrt() if mean > 1e-12 else 0
    return vectors[0] * gain, vectors[1] * gain


def neighbourly_vectors(log: Log, n_items: int, width: int) -> Tensor:
    """Item vectors of mean square length 1, alike for items that users meet close in time."""
    lengths = np.diff(log.offsets)
    visits = -(lengths // -_VISIT)
    places = np.arange(len(log.items)) - np.repeat(log.offsets[:-1], lengths)
    groups = np.repeat(np.cumsum(visits) - visits, lengths) + places // _VISIT
    vectors = spectral_vectors(groups, log.items, (visits.sum(), n_items), width)[1]
    return vectors / (vectors.square().sum(1).mean().sqrt() + 1e-12)


def as_torch(matrix: sparse.csr_array) -> Tensor:
    with warnings.catch_warnings(action="ignore"):  # that torch's CSR layout is in beta
        parts = (matrix.indptr, matrix.indices, matrix.data)
        return torch.sparse_csr_tensor(*parts, matrix.shape, check_invariants=False)


def _tamed(vectors: Tensor) -> Tensor:
    """In sparse data a singular vector can sit on a few users, and would make their scores huge."""
    norms = vectors.norm(dim=1, keepdim=True) + 1e-20
    return vectors * (2 * norms.square().mean().sqrt() / norms).clamp(max=1)
