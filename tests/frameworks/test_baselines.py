from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist
from torch.nn.functional import binary_cross_entropy

from ccfexp.data.batches import Batching
from ccfexp.data.sampling import torch_stream
from ccfexp.errors import SettingError
from ccfexp.frameworks import exposure
from ccfexp.frameworks.base import Framework
from ccfexp.frameworks.cause import CausE, treatment_sample
from ccfexp.frameworks.dcf import DCF
from ccfexp.frameworks.dice import DICE, causal_terms, distance_correlation
from ccfexp.frameworks.discount import Discount
from ccfexp.frameworks.ips import IPS, inverse_propensities
from ccfexp.frameworks.losses.softmax import Softmax
from ccfexp.frameworks.macr import C_OPTIONS, MACR
from ccfexp.frameworks.margin_sampler import MarginSampler
from ccfexp.frameworks.pda import PDA, time_periods
from ccfexp.frameworks.settings import TrainingSettings
from ccfexp.models.ease import EASE
from ccfexp.models.gru4rec import GRU4Rec
from ccfexp.models.mf import MF
from tests.helpers import attached, plan, run, same_weights, training_data, weights


@pytest.fixture(scope="module")
def zipf():
    rng = np.random.default_rng(0)
    chances = 1 / np.arange(1, 301)
    users = [
        rng.choice(300, 5 + u % 40, replace=False, p=chances / chances.sum()) for u in range(400)
    ]
    return training_data(*users, n_items=300)


def ready(framework, data, model=MF, **settings):
    torch.manual_seed(0)
    module = attached(
        framework(model(data.sizes, width=8, history=4), **settings), data, init_std=0.5
    )
    module.start_epoch(0)
    return module, next(data.batches(Batching(64, 5, False), torch_stream(0)))


def original_losses(module, batch):
    state = module.model.encode(batch.users, batch.history)
    return Framework.ranking_loss(module, module.model.score, state, batch)


def test_cause_treats_a_share_of_each_users_rarer_items(zipf):
    treated = treatment_sample(zipf, 0.14, torch_stream(0))
    rows = zipf.users.bincount()
    assert torch.equal(zipf.users[treated].bincount(), (rows * 14 // 100).clamp(min=1))
    counts = zipf.like_counts[zipf.targets].float()
    assert counts[treated].mean() < counts[~treated].mean() / 2


@pytest.mark.parametrize("model", [MF, GRU4Rec])
@pytest.mark.parametrize("treated", [True, False])
def test_cause_trains_only_the_rows_own_tables(zipf, model, treated):
    module, batch = ready(CausE, zipf, model, weight=0)
    module.treated.fill_(treated)
    module.objective(batch).backward()
    for control, treatment in module.treatment.pairs():
        assert (control.weight.grad.any(), treatment.weight.grad.any()) == (not treated, treated)


def test_cause_objective_and_inference(zipf):
    module, batch = ready(CausE, zipf, weight=0.5)
    control, treatment = (
        original_losses(module, batch),
        module.treatment(original_losses, module, batch),
    )
    items = list({*batch.targets.tolist(), *batch.negatives.flatten().tolist()})
    gap = module.model.item_table.weight - module.treatment.twin("item_table").weight
    expected = torch.where(module.treated[batch.rows], treatment, control).mean()
    torch.testing.assert_close(
        module.objective(batch), expected + 0.5 * gap[items].square().sum(1).mean()
    )
    own = module.model.score(module.model.encode(batch.users, batch.history), batch.negatives)
    assert torch.equal(module.rank_scores(batch.users, batch.history, batch.negatives), own)


def test_ips_weights_by_hand(zipf):
    assert inverse_propensities(torch.tensor([100, 25, 4, 0]), 0.5, 0.1).tolist() == [1, 2, 5, 10]
    module, batch = ready(IPS, zipf, eta=1, floor=1e-9)
    scale = zipf.like_counts.max() / zipf.like_counts[batch.targets]
    torch.testing.assert_close(
        module.objective(batch), (original_losses(module, batch) * scale).mean()
    )


def test_ips_can_use_supplied_propensities():
    data = training_data([0, ~1, 2], [1], n_items=3)
    with pytest.raises(SettingError, match="supplied"):
        ready(IPS, data, propensity="supplied")
    data.log = replace(data.log, propensities=np.float32([0.4, 0.9, 0.1, 0.2]))
    assert ready(IPS, data, propensity="supplied", eta=1)[0].row_weights.tolist() == [1, 4, 2]


@pytest.mark.parametrize("model", ["mf", "gru4rec", "ncr", "sasrec"])
def test_zero_strength_is_the_original(tmp_path, model):
    original = run(tmp_path, f"model={model}")
    for name, setting in [("ips", "eta=0"), ("ips", "floor=1"), ("dcf", "strength=0")]:
        off = run(tmp_path, f"model={model}", f"framework={name}", f"framework.{setting}")
        assert same_weights(weights(original), weights(off))
        assert off.result["test"] == original.result["test"]


def test_dcf_user_step_shares_out_each_exposure():
    data = training_data([0, ~1, 2], [1], n_items=4)
    by_user, _ = exposure.exposure_matrices(data.log, data.sizes)
    users, items = (exposure.Gammas(*torch.rand(2, rows, 3) + 1) for rows in (2, 4))
    updated = exposure.update(by_user, users, items)
    assert (updated.shape - 0.3).sum(1).tolist() == pytest.approx([3, 1])
    shares = users.geometric_mean[1] * items.geometric_mean[1]
    torch.testing.assert_close(updated.shape[1], 0.3 + shares / shares.sum())
    torch.testing.assert_close(updated.rate[0], 0.3 + (items.shape / items.rate).sum(0))


def test_dcf_finds_exposure_blocks_and_adds_them_to_the_score():
    rng = np.random.default_rng(0)
    data = training_data(*(rng.permutation(20)[:10] + u % 2 * 20 for u in range(60)), n_items=40)
    module, batch = ready(DCF, data, factors=4)
    rates = module.user_factors @ module.item_factors.T
    assert rates[::2, :20].mean() == pytest.approx(0.5, abs=0.06)
    assert rates[::2, 20:].mean() < 0.05
    arguments = (batch.users, batch.history, batch.negatives)
    base = module.rank_scores(*arguments)
    module.gamma.data.fill_(2 / module.strength)
    expected = base + 2 * rates[batch.users[:, None], batch.negatives]
    torch.testing.assert_close(module.rank_scores(*arguments), expected)


@pytest.mark.parametrize("margin", [0, 10, 1000])
def test_dice_negatives_keep_the_margin(zipf, margin):
    rows = slice(None, None, 23)
    users, targets, counts = zipf.users[rows], zipf.targets[rows], zipf.like_counts
    drawn = MarginSampler(zipf).draw(users, targets, margin, 4, torch_stream(0))
    tossed = []
    for user, target, items, higher, exists in zip(users, targets, *drawn, strict=True):
        free = torch.ones(300, dtype=torch.bool)
        free[zipf.targets[zipf.users == user]] = False
        high, low = free & (counts > counts[target] + margin), free & (counts < counts[target] / 2)
        pool = low if high.sum() < 40 else high if low.sum() < 40 else high | low
        assert (pool if pool.sum() >= 4 else free)[items].all()
        assert (len(items.unique()), exists.all()) == (4, True)
        assert torch.equal(higher, counts[items] > counts[target])
        if min(high.sum(), low.sum()) >= 40:
            tossed += higher.tolist()
    assert margin > 0 or np.mean(tossed) == pytest.approx(0.5, abs=0.1)


def test_dice_terms():
    gaps = torch.tensor([0.5, 0.5], requires_grad=True)
    interest, conformity = causal_terms(gaps, gaps, more_popular=torch.tensor([True, False]))
    assert interest.tolist() == pytest.approx([0.474077, 0])
    assert conformity.tolist() == pytest.approx([0.974077, 0.474077])
    assert torch.autograd.grad(conformity.sum(), gaps)[0].sign().tolist() == [1, -1]


def test_distance_correlation():
    x, y = torch.randn(2, 50, 3, generator=torch_stream(0))
    assert distance_correlation(x, 2 * x + 1) == pytest.approx(1, abs=1e-4)
    centring = np.eye(50) - 1 / 50
    a, b = (centring @ cdist(points, points) @ centring for points in (x, y))
    expected = (a * b).mean() ** 0.5 / ((a * a).mean() * (b * b).mean()) ** 0.25
    assert distance_correlation(x, y) == pytest.approx(expected, abs=1e-3)


def test_dice_objective_follows_its_curriculum(zipf):
    module, batch = ready(DICE, zipf, alpha=0.5, beta=0.25, clicks_against="run")
    module.start_epoch(2)
    found, parts = module.objective(batch), module.epoch_means()
    click = module.ranking_loss(
        module.score, module.encode(batch.users, batch.history), batch
    ).mean()
    auxiliary = 0.5 * 0.81 * (parts["interest"] + parts["conformity"]) + 0.25 * parts["discrepancy"]
    assert found.item() == pytest.approx(click.item() + auxiliary)
    assert parts["margin"] == pytest.approx(40 * 0.81)


def test_macr_objective_by_hand():
    module, batch = ready(MACR, training_data([0, 1], [1, 0], n_items=3), alpha=0.5, beta=0.25)
    biases = module.model.item_bias.weight.data[:, 0].copy_(torch.tensor([1.0, -2, 0]))
    items = (module.model.item_table.weight @ module.item_gate.weight[0] + 0.3 * biases).sigmoid()
    users = (module.model.user_table.weight @ module.user_gate.weight[0]).sigmoid()[batch.users]

    def entropy(liked, sampled):
        return binary_cross_entropy(liked, torch.ones(4)) + binary_cross_entropy(
            sampled, torch.zeros(4)
        )

    gates = 0.5 * entropy(items[batch.targets], items[[2] * 4]) + 0.25 * entropy(users, users)

    def gated(state, chosen):
        return 4 * module.model.score(state, chosen) * items[chosen] * users[:, None]

    main = module.ranking_loss(gated, module.model.encode(batch.users, batch.history), batch)
    torch.testing.assert_close(module.objective(batch), main.mean() + gates)


def test_macr_inference(zipf):
    module, batch = ready(MACR, zipf, c=40.0)
    arguments = (batch.users[:1], batch.history.take(slice(1)), torch.arange(300)[None])
    before = module.rank_scores(*arguments)
    module.user_gate.weight.data *= -1
    torch.testing.assert_close(
        (ratio := module.rank_scores(*arguments) / before).min(), ratio.max()
    )
    module.model.user_table.weight.data.zero_()  # every s is now 0, below c
    ranked = module.rank_scores(*arguments)[0].argsort()
    assert torch.equal(ranked, module.item_logits(arguments[2])[0].argsort(descending=True))


def test_macr_chooses_c_on_validation(tmp_path):
    settings = ["model=mf", "framework=macr", "trainer.max_epochs=1", "training.batch_size=32"]
    fixed = {c: run(tmp_path, *settings, f"framework.c={c}").result for c in C_OPTIONS}
    chosen = run(tmp_path, *settings).result
    assert chosen["valid"]["ndcg@10"] == max(
        result["valid"]["ndcg@10"] for result in fixed.values()
    )
    assert chosen["test"] == fixed[chosen["valid"]["c"]]["test"]


def test_dice_ranks_clicks_against_its_own_negatives(zipf):
    module, batch = ready(DICE, zipf, alpha=0, beta=0)
    module.generator = torch_stream(1)
    negatives = MarginSampler(zipf).draw(batch.users, batch.targets, 40, 4, torch_stream(1))[0]
    own = replace(batch, negatives=negatives, marks=negatives * 0.0)
    expected = module.ranking_loss(module.score, module.encode(batch.users, batch.history), own)
    torch.testing.assert_close(module.objective(batch), expected.mean())


def test_cause_treats_the_randomized_rows_if_any_train():
    data = training_data([0, ~1, 2], [1, 0], n_items=3)
    data.log = replace(data.log, randomized=np.array([0, 1, 1, 0, 0], bool))
    module, batch = ready(CausE, data, mix=1)
    assert module.treated.tolist() == [False, True, False, False]
    arguments = (module, batch.users, batch.history, batch.negatives)
    module.treatment.twin("item_table").weight.data *= 2
    torch.testing.assert_close(CausE.rank_scores(*arguments), 2 * Framework.rank_scores(*arguments))


def test_the_discount_by_hand():
    data = training_data([0, 1], [0, ~2], [0, 2], n_items=4)
    penalties = torch.tensor([4.0, 2, 2, 1]).sqrt()
    for model in (MF, lambda sizes, **_: EASE(sizes, l2=1.0)):
        module, batch = ready(Discount, data, model, gamma=0.5)
        arguments = (batch.users, batch.history, torch.arange(4)[None])
        plain = Framework.rank_scores(module, *arguments)
        expected = plain - penalties.log() if model is MF else plain / penalties
        torch.testing.assert_close(module.rank_scores(*arguments), expected)


@pytest.mark.parametrize("pairwise", [True, False])
def test_pda_by_hand(pairwise):
    data = training_data([0, 1], [0, 2], n_items=3)
    data.log = replace(data.log, times=np.float32([0, 5, 1, 6]))
    module, batch = ready(PDA, data, gamma=0.5, periods=2, restore=1)
    if not pairwise:
        module.loss = Softmax()
        module.attach(data, TrainingSettings(), seed=0)
    # Each period's likes, plus half of (3, 2, 2), over the greatest.
    popularity = torch.tensor([[1, 1 / 3.5, 1 / 3.5], [0.75, 1, 1]]).sqrt()

    def scores(periods, state, items):
        s, m = module.model.score(state, items), popularity[periods[:, None], items]
        return (torch.nn.functional.elu(s) + 1) * m if pairwise else s + m.log()

    state, periods = module.model.encode(batch.users, batch.history), (batch.targets > 0).long()
    expected = module.ranking_loss(lambda *given: scores(periods, *given), state, batch)
    torch.testing.assert_close(module.objective(batch), expected.mean())
    ranked = module.rank_scores(batch.users, batch.history, batch.negatives)
    torch.testing.assert_close(ranked, scores(periods * 0 + 1, state, batch.negatives))


def test_equal_times_share_a_period():
    times = torch.tensor([9.0, 1, 1, 1, 2, 3])
    assert time_periods(times, 3, times.long()).tolist() == [2, 1, 1, 1, 1, 2]


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ("model=ease framework=ips", "nothing to train"),
        ("model=ease framework=ccf_r1r", "nothing to train"),
        ("model=pop framework=discount", "keep or reverse"),
        ("framework=dr loss=softmax", "needs loss=bce"),
    ],
)
def test_a_senseless_pair_is_refused(tmp_path, settings, reason):
    with pytest.raises(SettingError, match=reason):
        plan(tmp_path, *settings.split())
