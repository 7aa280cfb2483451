import pytest
import torch
from torch import nn
from torch.nn.functional import cosine_similarity

from ccfexp.data.dataset import Sizes
from ccfexp.data.sampling import torch_stream
from ccfexp.frameworks import counterfactuals
from ccfexp.models.gru4rec import GRU4Rec
from ccfexp.models.layers import KeyedDropout
from ccfexp.models.mf import MF
from ccfexp.models.ncr import NCR
from ccfexp.models.sasrec import SASRec
from tests.helpers import events_of, history_of

SIZES = Sizes(4, 9)
USERS = torch.arange(4)
HISTORY = history_of([1, ~2, 3, 0], [5], [], [~7, 8])
ALL_ITEMS = torch.arange(9)[None]


def lively(cls, **settings):
    torch.manual_seed(0)
    model = cls(SIZES, width=6, history=4, **settings).double()
    for parameter in model.parameters():
        nn.init.normal_(parameter, std=0.6)
    return model


def gradients(output, model):
    return torch.autograd.grad(output.sin().sum(), list(model.parameters()), materialize_grads=True)


def test_gru_matches_torch_in_value_and_gradient():
    model = lively(GRU4Rec, signs=True)
    tensors = {
        "weight_ih_l0": model.input_weight,
        "weight_hh_l0": model.hidden_weight,
        "bias_ih_l0": model.input_bias,
        "bias_hh_l0": nn.functional.pad(model.hidden_bias, (12, 0)),
    }
    states = []
    for items, liked, present in zip(HISTORY.items, HISTORY.liked, HISTORY.present, strict=True):
        events = (model.item_table(items) + model.dislike * ~liked[:, None])[present]
        if len(events):
            states.append(torch.func.functional_call(nn.GRU(6, 6).double(), tensors, events)[1][0])
        else:
            states.append(torch.zeros(6).double())
    expected = model.output(torch.stack(states))
    found = model.encode(USERS, HISTORY).vector
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(gradients(found, model), gradients(expected, model))


@pytest.mark.parametrize("cls", [GRU4Rec, NCR, SASRec])
@pytest.mark.parametrize("edit", ["keep_one", "delete_one", "replace_random"])
@pytest.mark.parametrize("seed", range(3))
def test_a_counterfactual_pass_equals_a_full_pass_over_the_edit(cls, edit, seed):
    model, generator = lively(cls, dropout=0.3), torch_stream(seed)
    extra = (torch.tensor([[4, 6]] * 4), 9, generator) if edit == "replace_random" else ()
    column = counterfactuals.pick_events(HISTORY, generator)
    edited, _ = getattr(counterfactuals, edit)(HISTORY, column, *extra)

    def seeded(encode, *arguments):
        torch.manual_seed(seed)
        return encode(USERS, *arguments)

    real = seeded(model.encode, HISTORY)
    found = model.score(seeded(model.encode_counterfactual, edited, HISTORY, real), ALL_ITEMS)
    expected = model.score(seeded(model.encode, edited), ALL_ITEMS)
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(gradients(found, model), gradients(expected, model))


def test_mf_by_hand():
    model = lively(MF)
    users, items = model.user_table.weight, model.item_table.weight
    state = model.encode(USERS, HISTORY)
    torch.testing.assert_close(
        model.score(state, ALL_ITEMS), users @ items.T + model.item_bias.weight.T
    )
    edited = history_of([1, ~2, 3, 0], [], [], [~7, 4])
    shifts = torch.stack([0 * items[0], -items[5], 0 * items[0], (items[4] - items[8]) / 2])
    found = model.encode_counterfactual(USERS, edited, HISTORY, state)
    torch.testing.assert_close(found, users + shifts)


def test_ncr_scores_the_implication_as_written():
    model = lively(NCR).eval()

    def event(user, item):
        return model.encoder(model.user_table.weight[user], model.item_table.weight[item])

    expected = []
    for user, events in enumerate(events_of(HISTORY)):
        literals = [event(user, e) if e >= 0 else model.not_(event(user, ~e)) for e in events]
        premise = model.not_(literals[0] if literals else model.true)
        for literal in literals[1:]:
            premise = model.or_(premise, model.not_(literal))
        formulas = torch.stack([model.or_(premise, event(user, item)) for item in range(9)])
        expected.append(10 * cosine_similarity(formulas, model.true[None]))
    found = model.score(model.encode(USERS, HISTORY), ALL_ITEMS)
    torch.testing.assert_close(found, torch.stack(expected))
    assert found.abs().max() <= 10
    assert "true" not in dict(model.named_parameters())


def test_ncr_regularises_every_formula_that_the_batch_computed():
    model = lively(NCR, logic_sample=None).eval()
    formulas = model._formulas(model.encode(USERS, HISTORY), ALL_ITEMS[:, :2].expand(4, 2))
    # Seven events and their negations, four ORs that join them, and two targets and ORs a row.
    assert len(formulas) == 2 * 7 + 4 + 4 * 4


def test_ncr_reads_the_sign():
    model = lively(NCR).eval()
    premises = model.encode(USERS[:2] * 0, history_of([1, 2], [1, ~2])).premise
    assert not torch.allclose(premises[0], premises[1])


def test_ncr_regulariser_is_the_fifteen_laws():
    model = lively(NCR)
    NOT, OR, AND = model.not_, model.or_, model.and_
    w = torch.randn(7, 6).double()
    T = model.true.expand_as(w)
    F = NOT(T)
    alike = [(NOT(F), T), (NOT(NOT(w)), w)]
    alike += [(OR(w, T), T), (OR(w, F), w), (OR(w, w), w), (OR(w, NOT(w)), T), (OR(NOT(w), w), T)]
    alike += [
        (AND(w, T), w),
        (AND(w, F), F),
        (AND(w, w), w),
        (AND(w, NOT(w)), F),
        (AND(NOT(w), w), F),
    ]
    opposed = [(T, F), (NOT(w), w), (NOT(NOT(w)), NOT(w))]
    expected = sum((1 - cosine_similarity(*pair)).mean() for pair in alike)
    expected += sum((1 + cosine_similarity(*pair)).mean() for pair in opposed)
    torch.testing.assert_close(model.logic_penalty(w), expected)


def test_sasrec_matches_torch_attention_at_every_position():
    model = lively(SASRec, layers=2, heads=2, positions="vectors").eval()
    expected = []
    for row, present in enumerate(HISTORY.present):
        length = max(1, present.sum())
        events = (model.embed(HISTORY)[row] + model.positions.weight)[-length:]
        for block in model.blocks:
            keys = nn.functional.layer_norm(events, [6])
            heads = [
                nn.functional.scaled_dot_product_attention(queries, keys, keys, is_causal=True)
                for queries in block.query_key(keys).chunk(2, 1)
            ]
            events = events + block.value_output(torch.cat(heads, 1))
            events = events + block.contract(block.expand(block.forward_norm(events)).relu())
        expected.append(model.output_norm(events[-1]) * 6**-0.25)
    torch.testing.assert_close(model.encode(USERS, HISTORY), torch.stack(expected))


def test_sasrec_with_a_bias_by_distance_matches_torch_attention():
    model = lively(SASRec, layers=2, heads=2).eval()
    expected = []
    for events, present in zip(model.embed(HISTORY), HISTORY.present, strict=True):
        events = torch.cat([model.start[None], events[present]])
        distances = torch.arange(len(events))[:, None] - torch.arange(len(events))
        for block, biases in zip(model.blocks, model.distance_bias, strict=True):
            keys = nn.functional.layer_norm(events, [6])
            heads = [
                nn.functional.scaled_dot_product_attention(
                    queries, keys, keys, bias[distances].masked_fill(distances < 0, -torch.inf)
                )
                for queries, bias in zip(block.query_key(keys).chunk(2, 1), biases, strict=True)
            ]
            events = events + block.value_output(torch.cat(heads, 1))
            events = events + block.contract(block.expand(block.forward_norm(events)).relu())
        expected.append(model.output_norm(events[-1]) * 6**-0.25)
    torch.testing.assert_close(model.encode(USERS, HISTORY), torch.stack(expected))


def test_keyed_dropout_follows_the_key_and_keeps_the_mean():
    torch.manual_seed(0)
    dropout = KeyedDropout(0.25, 16)
    dropped = dropout(torch.ones(3, 16), torch.tensor([7, 8, 7]))
    assert torch.equal(dropped[0], dropped[2])
    assert not torch.equal(dropped[0], dropped[1])
    draws = torch.cat([dropout(torch.ones(1, 16), torch.tensor([7])) for _ in range(1500)])
    assert (draws == 0).float().mean() == pytest.approx(0.25, abs=0.01)
    assert draws.mean(0).tolist() == pytest.approx([1] * 16, abs=0.06)
    assert dropout.eval()(torch.ones(2, 16)).eq(1).all()
