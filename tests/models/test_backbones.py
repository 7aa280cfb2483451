"""EASE and LightGCN against their definitions."""

import numpy as np
import pytest
import torch

from ccfexp.data.dataset import Sizes
from ccfexp.errors import SettingError
from ccfexp.models.ease import EASE, MAX_ITEMS
from ccfexp.models.lightgcn import LightGCN
from tests.helpers import history_of, training_data

EVENTS = ([0, 1, ~3], [1, 2], [0, 1, 2], [~0, 3, 2])
LIKES = torch.tensor([[1.0, 1, 0, 0, 0], [0, 1, 1, 0, 0], [1, 1, 1, 0, 0], [0, 0, 1, 1, 0]])
DATA = training_data(*EVENTS, n_items=5)


def scores(model):
    model.prepare(DATA)
    return model.score(model.encode(torch.arange(4), history_of(*EVENTS)), torch.arange(5)[None])


def test_ease_is_a_ridge_regression_of_each_item_on_the_others():
    found = scores(EASE(DATA.sizes, l2=2.0))
    for item in range(5):
        others = np.delete(LIKES.numpy(), item, 1)
        stacked = np.vstack([others, 2**0.5 * np.eye(4)]), [*LIKES[:, item], 0, 0, 0, 0]
        assert found[:, item].numpy() == pytest.approx(
            others @ np.linalg.lstsq(*stacked)[0], abs=1e-6
        )


def test_ease_refuses_too_many_items():
    with pytest.raises(SettingError, match="at most 20,000 items"):
        EASE(Sizes(10, MAX_ITEMS + 1))


def test_lightgcn_and_its_gradients_match_dense_propagation():
    model = LightGCN(DATA.sizes, width=3, layers=2)
    tables = [table.weight for table in (model.user_table, model.item_table)]
    for table in tables:
        table.data.normal_()
    graph = torch.zeros(9, 9)
    graph[:4, 4:] = LIKES / (LIKES.sum(1, keepdim=True) * LIKES.sum(0)).clamp(min=1).sqrt()
    graph = graph + graph.T
    smoothed = (torch.eye(9) + graph + graph @ graph) / 3 @ torch.cat(tables)
    expected, found = smoothed[:4] @ smoothed[4:].T, scores(model)
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(
        *(torch.autograd.grad(s.square().sum(), tables) for s in (found, expected))
    )
    with torch.no_grad():  # what evaluation keeps must not outlive a change of weights
        before = scores(model.eval())
        model.item_table.weight.mul_(2)
        assert not torch.allclose(scores(model), before)
