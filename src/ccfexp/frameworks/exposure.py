"""Poisson factorisation of who met what, by coordinate-ascent variational inference."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from ccfexp.data.dataset import Log, Sizes
from ccfexp.models.spectral import as_torch

PRIOR = 0.3  # shape and rate of every factor's Gamma prior
_MOST_SWEEPS = 100
_FEWEST_SWEEPS = 20  # the factors start nearly equal, and gain little until they have separated
_TOLERANCE = 1e-4


@dataclass(frozen=True)
class Gammas:
    """[rows, factors] Gamma posteriors."""

    shape: Tensor
    rate: Tensor

    @property
    def mean(self) -> Tensor:
        return self.shape / self.rate

    @property
    def geometric_mean(self) -> Tensor:
        return self.shape.digamma().exp() / self.rate


def exposure_matrices(log: Log, sizes: Sizes) -> tuple[Tensor, Tensor]:
    """Users x items and its transpose: 1 for any training row, liked or not."""
    ones = np.ones(len(log.items), np.float32)
    matrix = sparse.csr_array((ones, (log.users, log.items)), (sizes.n_users, sizes.n_items))
    return as_torch(matrix), as_torch(matrix.T.tocsr())


def update(exposure: Tensor, own: Gammas, other: Gammas) -> Gammas:
    """The step for the rows of `exposure`, with the columns' factors `other` held fixed."""
    ours, theirs = own.geometric_mean, other.geometric_mean
    weights = torch.sparse.sampled_addmm(exposure, ours, theirs.T, beta=0)
    weights.values().reciprocal_()
    return Gammas(PRIOR + ours * (weights @ theirs), (PRIOR + other.mean.sum(0)).expand_as(ours))


def fit_exposure(log: Log, sizes: Sizes, factors: int, seed: int) -> tuple[Tensor, Tensor]:
    """The users' and the items' posterior means, whose product is the substitute confounder."""
    rng = np.random.default_rng(seed)
    by_user, by_item = exposure_matrices(log, sizes)
    users, items = (
        Gammas(*torch.as_tensor(rng.gamma(100, size=(2, rows, factors))).float())
        for rows in by_user.shape
    )
    previous = -np.inf
    for sweep in range(1, _MOST_SWEEPS + 1):
        users = update(by_user, users, items)
        items = update(by_item, items, users)
        if sweep >= _FEWEST_SWEEPS:
            likelihood = _log_likelihood(by_user, users.mean, items.mean)
            if likelihood - previous < _TOLERANCE * abs(likelihood):
                break
            previous = likelihood
    return users.mean, items.mean


def _log_likelihood(exposure: Tensor, users: Tensor, items: Tensor) -> float:
    rates = torch.sparse.sampled_addmm(exposure, users, items.T, beta=0).values()
    return float(rates.log().sum() - users.sum(0) @ items.sum(0))
