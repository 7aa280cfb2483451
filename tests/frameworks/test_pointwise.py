"""The pointwise loss, and the estimators that weigh it by propensities."""

import numpy as np
import pytest
import torch
from torch.nn.functional import binary_cross_entropy_with_logits as entropy
from torch.nn.functional import softplus

from ccfexp.data.batches import Batching, TrainingData
from ccfexp.data.dataset import Log, Sizes
from ccfexp.data.sampling import torch_stream
from ccfexp.errors import SettingError
from ccfexp.frameworks.base import Framework
from ccfexp.frameworks.dr import DoublyRobust
from ccfexp.frameworks.ips import IPS
from ccfexp.frameworks.losses.bce import BCE
from ccfexp.frameworks.propensities import propensities
from ccfexp.frameworks.settings import TrainingSettings
from ccfexp.models.mf import MF

RATINGS = np.float32([[5, 1, 0], [0, 4, 2]])


def observed(ratings, chances=None):
    met = ratings > 0
    log = Log(
        np.cumsum([0, *met.sum(1)]),
        met.nonzero()[1],
        ratings[met] >= 4,
        None if chances is None else np.float32(chances[met]),
        ratings=ratings[met],
    )
    return TrainingData(log, Sizes(*ratings.shape), 2, pointwise=True)


def ready(framework, data, graded=False, stretch=1, **settings):
    """The module, one batch of all rows, and the logits of all pairs."""
    module = framework(MF(data.sizes, width=4, history=2), **settings)
    module.loss = BCE(graded=graded)
    module.attach(data, TrainingSettings(init_std=0.7), seed=0)
    module.loss.global_bias.data.fill_(0.5)
    batch = next(data.batches(Batching(len(data), 50, True, stretch, False), torch_stream(0)))
    logits = module.model.user_table.weight @ module.model.item_table.weight.T + 0.5
    return module, batch, logits


@pytest.mark.parametrize(("graded", "labels"), [(False, [1, 0, 1, 0]), (True, [1, 0, 0.75, 0.25])])
def test_every_observed_row_is_fitted(graded, labels):
    module, batch, logits = ready(Framework, observed(RATINGS), graded)
    expected = entropy(logits[torch.as_tensor(RATINGS > 0)], torch.tensor(labels).float())
    torch.testing.assert_close(module.objective(batch), expected)


def test_other_items_stand_in_for_dislikes():
    data = observed(RATINGS * (RATINGS >= 4))
    module, batch, s = ready(Framework, data)
    expected = softplus(-s[[0, 1], [0, 1]]).mean() + softplus(s[[0, 0, 1, 1], [1, 2, 0, 2]]).mean()
    torch.testing.assert_close(module.objective(batch), expected)
    with pytest.raises(SettingError, match="ratings that differ"):
        ready(Framework, data, graded=True)
    with pytest.raises(SettingError, match="needs dislikes"):
        ready(DoublyRobust, data)


@pytest.mark.parametrize(("normalise", "divisor"), [(False, 4), (True, 11)])
def test_ips_by_hand(normalise, divisor):
    data = observed(RATINGS, np.array([[1, 0.5, 0], [0, 0.25, 0.25]]))
    module, batch, s = ready(IPS, data, eta=1, propensity="supplied", normalise=normalise)
    losses = softplus(s[torch.as_tensor(RATINGS > 0)] * torch.tensor([-1, 1, -1, 1]))
    torch.testing.assert_close(
        module.objective(batch), losses @ torch.tensor([1.0, 2, 4, 4]) / divisor
    )


def test_logistic_propensities_recover_a_logistic_exposure():
    rng = np.random.default_rng(0)
    chances = 1 / (1 + np.exp(1 - rng.normal(size=(400, 1)) - rng.normal(size=500)))
    met = rng.random(chances.shape) < chances
    found = propensities(observed(np.float32(met)), "logistic").numpy()
    assert np.abs(found - chances[met]).mean() < 0.03


@pytest.mark.parametrize(
    ("right_chances", "right_labels"), [(True, False), (False, True), (False, False)]
)
def test_the_doubly_robust_estimate_is_unbiased_if_either_part_is_right(
    right_chances, right_labels
):
    rng = np.random.default_rng(0)
    truth = ready(Framework, observed(np.ones((20, 30), np.float32)))[2].detach()
    liked = truth + torch.as_tensor(rng.normal(size=truth.shape)) > 0.5
    chances = np.where(liked, 0.8, 0.3)
    estimates = []
    for exposure in range(100):
        ratings = np.float32(np.where(liked, 5, 1) * (rng.random(truth.shape) < chances))
        data = observed(ratings, chances if right_chances else np.full(truth.shape, 0.9))
        settings = {"propensity": "supplied", "prior": 0.9, "pairs": 20}
        module, batch, _ = ready(DoublyRobust, data, stretch=1 + exposure % 2 * 5, **settings)
        module.generator = torch_stream(exposure)
        if right_labels:
            module.imputed = lambda users, items: liked[users[:, None], items].float()
        estimates.append(module.objective(batch).item())
    miss = abs(np.mean(estimates) - entropy(truth, liked.float()).item())
    error = np.std(estimates) / 10
    assert miss < 3 * error if right_chances or right_labels else miss > 10 * error


@pytest.mark.parametrize(("imputer", "weights"), [("jl", [2, 2, 4, 4]), ("mrdr", [2, 2, 12, 12])])
def test_the_imputer_learns_from_its_own_term_alone(imputer, weights):
    data = observed(RATINGS, np.array([[0.5, 0.5, 0], [0, 0.25, 0.25]]))
    module, batch, logits = ready(DoublyRobust, data, imputer=imputer, propensity="supplied")
    met, weights = torch.as_tensor(RATINGS > 0), torch.tensor(weights).float()
    imputed = module.imputed(torch.arange(2), torch.arange(3)[None])[met]
    real, guessed = (
        entropy(logits[met].detach(), labels, reduction="none")
        for labels in (torch.tensor([1.0, 0, 1, 0]), imputed)
    )
    expected, table = (real - guessed) ** 2 @ weights / weights.sum(), module.imputer.items.weight
    found = torch.autograd.grad(module.objective(batch), table)
    torch.testing.assert_close(found, torch.autograd.grad(expected, table))
