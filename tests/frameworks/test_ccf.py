import math
from dataclasses import replace

import pytest
import torch

from ccfexp.data.batches import EXCLUDED, Batch
from ccfexp.data.dataset import Sizes
from ccfexp.data.history import Noise
from ccfexp.frameworks import counterfactuals
from ccfexp.frameworks.ccf import ContinuousCCF, DiscreteCCF
from ccfexp.frameworks.losses.bpr import BPR
from ccfexp.frameworks.losses.softmax import Softmax
from ccfexp.models import Recommender
from tests.helpers import (
    attached,
    history_of,
    results_in,
    run,
    same_weights,
    training_data,
    weights,
)

VARIANTS = ["ccf_k1", "ccf_d1", "ccf_r1r", "ccf_r1n", "ccf_c"]


def test_losses_by_hand():
    target, negatives = torch.tensor([2.0]), torch.tensor([[1.0, 3.0, 9.0]])
    exclusions = torch.tensor([[0, 0, EXCLUDED]])
    assert Softmax()(target, negatives, exclusions) == pytest.approx(1.407606)  # ln(1 + 1/e + e)
    assert BPR()(target, negatives, exclusions) == pytest.approx((0.313262 + 1.313262) / 2)


class Summing(Recommender):
    """One-wide embeddings 1, 2, -1 and 0.5; the state is the sum of the history's."""

    def __init__(self, dropout=0.0):
        super().__init__(Sizes(1, 4), width=1, history=4, dropout=dropout)
        self.item_table.weight.data = torch.tensor([[1.0], [2.0], [-1.0], [0.5]])

    def encode(self, users, history):
        return self.embed(history).sum(1)


def objective(framework, history=(0, 0), rows=1):
    """The target is item 1, and the only item that can be sampled is item 2."""
    attached(framework, training_data([0, 1, 3], n_items=4)).start_epoch(0)
    zeros = torch.zeros(rows, dtype=torch.long)
    batch = Batch(
        zeros,
        zeros,
        zeros + 1,
        history_of(*[history] * rows),
        zeros[:, None] + 2,
        zeros[:, None] * 0.0,
    )
    return framework.objective(batch)


RANKING = math.log1p(math.exp(-6))  # state 2: the target scores 4 and the negative -2


def discrete(rule, model=None, **settings):
    settings = {
        "omega": 0.5,
        "epsilon": 0.25,
        "k": 101,
        "n": 2,
        "selection": "pretrained",
    } | settings
    return DiscreteCCF(model or Summing(), rule=rule, **settings)


@pytest.mark.parametrize(("rule", "shift"), [("k1", 1), ("d1", 1), ("r1r", 0.5), ("r1n", 0.5)])
def test_discrete_loss_by_hand(rule, shift):
    # Either edit moves the state by `shift`, so the two scores by 2 and 1 times that, n=2 times.
    hinge = (2 * 2 * shift - 0.25) + (2 * 1 * shift - 0.25)
    assert objective(discrete(rule), rows=3).item() == pytest.approx(RANKING + 0.5 * hinge)


def test_selection_drops_an_item_that_falls_outside_the_top_k():
    framework = discrete("d1", k=1)  # the target is the best item, and the sampled one the worst
    assert objective(framework).item() == pytest.approx(RANKING + 0.5 * (4 - 0.25))
    assert framework.epoch_means()["kept"] == 1


def test_a_pretrained_model_does_the_selecting():
    framework, selector = discrete("d1", k=1), Summing()
    selector.item_bias.weight.data[2] = 99
    framework.use_original(selector)
    assert objective(framework).item() == pytest.approx(RANKING + 0.5 * (2 - 0.25))
    assert framework.epoch_means()["kept"] == 0


@pytest.mark.parametrize("rule", ["k1", "d1", "r1r", "r1n"])
def test_a_row_without_a_counterfactual_has_no_constraint(rule):
    assert objective(discrete(rule, epsilon=0), history=()).item() == pytest.approx(math.log(2))


def test_continuous_loss_by_hand(monkeypatch):
    sizes = iter([0.1, -0.3])

    def fixed_noise(history, *_):
        return replace(history, noise=Noise(torch.tensor([[next(sizes)]]), history.items * 0))

    monkeypatch.setattr(counterfactuals, "add_noise", fixed_noise)
    # Two events move the state by 0.2 and 0.6, so on average the scores by 0.8 and 0.4.
    found = objective(ContinuousCCF(Summing(), omega=0.5, epsilon=0.5, n=2))
    assert found.item() == pytest.approx(RANKING + 0.5 * (0.8 - 0.5))


def test_gradients_flow_through_both_scores():
    framework = discrete("d1", n=1, epsilon=0, omega=1)
    (objective(framework) - objective(discrete("d1", framework.model, omega=0))).backward()
    # The constraint is |E0 E1| + |E0 E2|; a detached side would give 6 or -3 for E0.
    assert framework.model.item_table.weight.grad[:, 0].tolist() == pytest.approx([3, 1, -1, 0])


def test_both_passes_use_the_same_dropout_mask():
    class Dropping(Summing):
        def encode(self, users, history):
            return torch.dropout(super().encode(users, history), 0.5, True)

        def score(self, state, items):
            return torch.dropout(super().score(state, items), 0.5, True)

    framework = ContinuousCCF(Dropping(dropout=0.5), epsilon=0, radius=1e-6, n=3)
    objective(framework, rows=50)
    assert framework.epoch_means()["constraint"] < 1e-4


@pytest.mark.parametrize("model", ["mf", "gru4rec", "ncr"])
def test_omega_zero_is_the_original(tmp_path, model):
    original = run(tmp_path, f"model={model}")
    for variant in VARIANTS:
        off = run(tmp_path, f"model={model}", f"framework={variant}", "framework.omega=0")
        assert off.result["test"] == original.result["test"]
        assert same_weights(weights(off), weights(original))


def test_counterfactuals_leave_the_other_random_streams_alone(tmp_path):
    idle = run(tmp_path, "framework=ccf_r1r", "framework.epsilon=1e9").folder.read_epochs()
    original = run(tmp_path).folder.read_epochs()
    assert idle[-1]["train/hinge_active"] == 0
    assert idle[-1]["train/loss"] == pytest.approx(original[-1]["train/loss"], rel=1e-5)


@pytest.mark.parametrize("model", ["mf", "gru4rec", "ncr", "sasrec"])
@pytest.mark.parametrize("variant", VARIANTS)
def test_the_default_hinge_is_active(tmp_path, model, variant):
    steps = ["trainer.max_epochs=4", "dataset.users=200", "training.batch_size=64"]
    outcome = run(tmp_path, f"model={model}", f"framework={variant}", *steps)
    assert outcome.folder.read_epochs()[-1]["train/hinge_active"] > 0.05


def test_the_warm_up_is_never_the_best_epoch(tmp_path):
    outcome = run(tmp_path, "framework=ccf_d1", "training.lr=1e-12")  # every epoch ties
    assert outcome.result["best_epoch"] == 2
    assert ["train/kept" in row for row in outcome.folder.read_epochs()] == [False, True, True]
    single = run(tmp_path, "framework=ccf_d1", "trainer.max_epochs=1")
    assert "train/kept" in single.folder.read_epochs()[0]


def test_pretrained_selection_trains_the_original_once(tmp_path):
    for variant in ("ccf_r1n", "ccf_d1"):
        run(tmp_path, f"framework={variant}", "framework.selection=pretrained")
    assert len(results_in(tmp_path)) == 3
    assert run(tmp_path).reused
