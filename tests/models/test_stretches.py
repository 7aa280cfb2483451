"""One pass over a stretch of a user's rows must equal a pass for each row."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from ccfexp.data.batches import Batching
from ccfexp.data.history import History
from ccfexp.data.sampling import TiltedSampler, torch_stream
from ccfexp.errors import SettingError
from ccfexp.evaluation.split import SplitEvaluation
from ccfexp.frameworks import counterfactuals
from ccfexp.frameworks.base import Framework
from ccfexp.frameworks.dcf import DCF
from ccfexp.frameworks.losses.bpr import BPR
from ccfexp.frameworks.losses.softmax import Softmax
from ccfexp.frameworks.settings import TrainingSettings
from ccfexp.models import sasrec
from ccfexp.models.gru4rec import GRU4Rec
from ccfexp.models.mf import MF
from ccfexp.models.ncr import NCR
from ccfexp.models.sasrec import SASRec
from ccfexp.models.spectral import spectral_vectors
from tests.helpers import events_of, plan, run, training_data

ITEMS, LENGTH = 40, 6
CATALOGUE = torch.arange(ITEMS)[None]


def random_users(seed):
    rng = np.random.default_rng(seed)
    users = [rng.permutation(ITEMS)[: rng.integers(1, 25)] for _ in range(8)]
    return [[item if rng.random() < 0.7 else ~item for item in user] + [user[0]] for user in users]


def lively(cls, data, **settings):
    torch.manual_seed(0)
    model = cls(data.sizes, width=5, history=LENGTH, **settings).double()
    for parameter in model.parameters():
        nn.init.normal_(parameter, std=0.5)
    return model


def epoch(data, stretch=LENGTH, seed=0, strata=None):
    return list(data.batches(Batching(30, 8, True, stretch), torch_stream(seed), strata))


def plain(history):
    return History(history.items, history.liked, history.present)


@given(st.integers(0, 999), st.integers(2, LENGTH), st.booleans())
def test_each_like_comes_once_after_the_events_just_before_it(seed, stretch, stratified):
    users = random_users(seed)
    data = training_data(*users, n_items=ITEMS, length=LENGTH)
    batches = epoch(data, stretch, seed, data.targets % 3 == 0 if stratified else None)
    assert len(batches) == data.steps(Batching(30, 8, True, stretch))
    assert sorted(torch.cat([batch.rows for batch in batches]).tolist()) == list(range(len(data)))
    before = [user[:at] for user in users for at, event in enumerate(user) if event >= 0]
    for batch in batches:
        for place, (row, seen) in enumerate(zip(batch.rows, events_of(batch.history), strict=True)):
            assert seen == before[row][len(before[row]) - len(seen) :]
            is_last = place < len(batch.history.stretches)
            assert len(seen) >= min(len(before[row]), LENGTH if is_last else 1 + LENGTH - stretch)


@pytest.mark.parametrize(
    ("cls", "settings"), [(MF, {}), (GRU4Rec, {"signs": True}), (SASRec, {"layers": 2})]
)
def test_a_shared_pass_equals_one_for_each_row(monkeypatch, cls, settings):
    monkeypatch.setattr(sasrec, "_BAND", 2)
    data = training_data(*random_users(0), n_items=ITEMS, length=LENGTH)
    model = lively(cls, data, **settings).eval()
    for batch in epoch(data):
        shared, alone = (
            model.score(model.encode(batch.users, history), CATALOGUE)
            for history in (batch.history, plain(batch.history))
        )
        torch.testing.assert_close(shared, alone)
        parameters = list(model.parameters())
        torch.testing.assert_close(
            *(torch.autograd.grad(scores.sin().sum(), parameters) for scores in (shared, alone))
        )


@pytest.mark.parametrize(("cls", "settings"), [(GRU4Rec, {}), (SASRec, {"layers": 2})])
@pytest.mark.parametrize("cut", [2, 5, 9])
def test_no_target_sees_its_own_future(cls, settings, cut):
    def scores(later):
        users = [[*range(user, user + cut), *later] for user in range(5)]
        data = training_data(*users, n_items=ITEMS, length=LENGTH)
        model, found = lively(cls, data, dropout=0.3, **settings), {}
        for batch in epoch(data):
            state = model.encode(batch.users, batch.history)
            found |= dict(zip(batch.rows.tolist(), model.score(state, CATALOGUE), strict=True))
        return torch.stack([found[row] for row in sorted(found)]).view(5, cut + len(later), ITEMS)

    one, other = scores(range(20, 26)), scores(range(30, 36))
    torch.testing.assert_close(one[:, : cut + 1], other[:, : cut + 1])
    assert not torch.isclose(one[:, cut + 1 :], other[:, cut + 1 :]).all(2).any()


@pytest.mark.parametrize("cls", [MF, GRU4Rec, SASRec])
def test_an_unedited_counterfactual_has_the_real_scores_under_dropout(cls):
    data = training_data(*random_users(1), n_items=ITEMS, length=LENGTH)
    model, batch = lively(cls, data, dropout=0.4), epoch(data)[0]
    windows = batch.history.stretches.windows
    users = batch.users[: len(windows.items)]
    torch.manual_seed(3)
    real = model.encode(batch.users, batch.history)
    for edited in (windows, counterfactuals.add_noise(windows, 1e-12, 5, torch_stream(0))):
        if edited.noise:
            edited = replace(
                edited, noise=replace(edited.noise, vectors=edited.noise.vectors.double())
            )
        torch.manual_seed(3)
        moved = model.encode_counterfactual(users, edited, windows, real)
        torch.testing.assert_close(
            model.score(moved, CATALOGUE), model.score(real, CATALOGUE)[: len(users)]
        )


@pytest.mark.parametrize("negatives", [8, ITEMS])
@pytest.mark.parametrize("loss", [Softmax, BPR])
@pytest.mark.parametrize("framework", [Framework, DCF])
def test_scoring_a_users_negatives_once_gives_each_rows_loss(framework, loss, negatives):
    data = training_data(*random_users(2), n_items=ITEMS, length=LENGTH)
    module = framework(MF(data.sizes, width=5, history=LENGTH, dropout=0.3))
    module.loss = loss()
    module.attach(data, TrainingSettings(negatives=negatives, batch_size=30, stretch=9), seed=0)
    for batch in module.epoch_batches(0):
        assert len(batch.marks) < len(batch.users)
        state = module.encode(batch.users, batch.history)
        expected = module.ranking_loss(module.score, state, batch)
        torch.testing.assert_close(module.row_losses(state, batch), expected)


def test_a_changed_history_leaves_its_stretches_behind():
    history = epoch(training_data(*random_users(3), n_items=ITEMS, length=LENGTH))[0].history
    assert history.stretches is not None
    assert replace(history, items=history.items * 0).stretches is None


def test_only_models_that_say_so_share_a_pass(tmp_path):
    class Mine(GRU4Rec):
        pass

    assert (GRU4Rec.shares, Mine.shares, NCR.shares) == ("stretch", "row", "row")
    assert plan(tmp_path, "experiment=paper").settings.training.stretch == 1
    with pytest.raises(SettingError, match="at most 1"):
        run(tmp_path, "model=ncr", "training.stretch=4")


def test_tilted_negatives_estimate_the_sum_of_uniform_ones():
    weights, values = torch.arange(1.0, 201) ** 2, torch.rand(200, generator=torch_stream(0))
    sampler, generator = TiltedSampler(weights.sqrt(), 120), torch_stream(1)
    draws = [sampler.draw(generator) for _ in range(600)]
    sums = torch.stack([(values[items] * corrections.exp()).sum() for items, corrections in draws])
    assert sums.mean().item() == pytest.approx(120 * values.mean().item(), rel=0.01)
    assert sum(199 in items for items, _ in draws) > 5 * sum(9 in items for items, _ in draws)


def test_the_spectral_start_finds_planted_groups():
    rng = np.random.default_rng(0)
    users = np.repeat(np.arange(90), 8)
    items = np.concatenate([rng.permutation(15)[:8] + 15 * (user % 3) for user in range(90)])
    torch.manual_seed(0)
    left, right = spectral_vectors(users, items, (90, 45), 4)
    own = torch.arange(90)[:, None] % 3 == torch.arange(45) // 15
    scores = left @ right.T
    assert scores[own].min() > 0 > scores[~own].max()


def test_validation_samples_users_and_the_test_takes_all(tmp_path, monkeypatch):
    rank, judged = SplitEvaluation.rank, []

    def spy(self, *arguments):
        judged.append(self.users.tolist())
        return rank(self, *arguments)

    monkeypatch.setattr(SplitEvaluation, "rank", spy)
    settings = ["dataset.random_items=0", "evaluation.valid_users=25", "trainer.max_epochs=2"]
    result = run(tmp_path, *settings).result
    assert [len(users) for users in judged] == [25, 25, result["counts"]["test_users"]]
    assert judged[0] == judged[1]
    assert "paradox_null/gender" in result["valid"]
