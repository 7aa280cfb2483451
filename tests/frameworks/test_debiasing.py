"""What the frameworks do on a shop whose exposure is strongly driven by popularity."""

import numpy as np
import pytest
import torch
from scipy.stats import spearmanr

from ccfexp import api
from ccfexp.data.history import Timeline
from tests.helpers import run

SHOP = [
    "dataset.popularity_bias=2",
    "dataset.attributes=[]",
    "model=mf",
    "trainer.max_epochs=4",
    "dataset.users=300",
    "dataset.items=200",
    "training.batch_size=256",
]


def five_seeds(tmp_path, *settings):
    return [run(tmp_path, f"seed={seed}", *settings, base=SHOP) for seed in range(5)]


@pytest.mark.parametrize(
    "settings",
    ["framework=ips framework.eta=1 framework.floor=0.01", "framework=macr framework.c=10"],
)
def test_a_strong_setting_recommends_less_popular_items(tmp_path, settings):
    original, debiased = (
        [outcome.result["test"]["popularity@10"] for outcome in five_seeds(tmp_path, *chosen)]
        for chosen in ([], settings.split())
    )
    assert max(debiased) < min(original)


def test_dice_conformity_follows_popularity_more_than_interest_does(tmp_path):
    for outcome in five_seeds(
        tmp_path, "framework=dice", "framework.alpha=1", "framework.clicks_against=run"
    ):
        finished = api.load_run(outcome.folder.path)
        dataset, dice = finished.dataset, finished.module
        users, items = torch.arange(dataset.sizes.n_users), torch.arange(dataset.sizes.n_items)
        history = Timeline(dataset.log, 10).before(users, torch.as_tensor(dataset.train_end))
        log = dataset.training_log()
        popularity = np.bincount(log.items[log.liked], minlength=len(items))
        with torch.no_grad():
            parts = dice.parts(dice.encode(users, history), items[None])
        interest, conformity = (spearmanr(scores.mean(0), popularity)[0] for scores in parts)
        assert conformity > max(interest, 0.5)
