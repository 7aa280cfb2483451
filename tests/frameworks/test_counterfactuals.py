import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from ccfexp.data.sampling import torch_stream
from ccfexp.frameworks import counterfactuals as cf
from tests.helpers import events_of, history_of

events = st.lists(st.integers(-6, 5), max_size=4)
batches = st.lists(events, min_size=1, max_size=6)


def item(event):
    return max(event, ~event)


def edits(rows, seed, edit, *extra):
    history = history_of(*rows)
    edited, exists = edit(history, cf.pick_events(history, torch_stream(seed)), *extra)
    assert not edited.items[~edited.present].any()
    assert (edited.present.int().diff() >= 0).all()
    return zip(rows, events_of(edited), exists.tolist(), strict=True)


@given(batches, st.integers(0, 99))
def test_keep_one_and_delete_one(rows, seed):
    for real, edited, exists in edits(rows, seed, cf.keep_one):
        assert exists == (len(real) > 1)
        assert not exists or (len(edited) == 1 and edited[0] in real)
    for real, edited, exists in edits(rows, seed, cf.delete_one):
        assert exists == bool(real)
        assert not exists or edited in [real[:i] + real[i + 1 :] for i in range(len(real))]


@given(batches, st.integers(0, 99), st.booleans())
def test_a_replacement_changes_one_item_keeps_its_sign_and_avoids_the_target(rows, seed, nearest):
    barred = torch.tensor([[0, 3]] * len(rows))
    neighbours = cf.nearest_neighbours(torch.randn(6, 3, generator=torch_stream(seed)))
    edit = (cf.replace_nearest, barred, neighbours)
    for real, edited, exists in edits(
        rows, seed, *(edit if nearest else (cf.replace_random, barred, 6, torch_stream(seed, 1)))
    ):
        assert exists == bool(real)
        changes = [(old, new) for old, new in zip(real, edited, strict=True) if old != new]
        assert len(changes) == exists
        for old, new in changes:
            assert (old < 0) == (new < 0)
            assert item(new) in {1, 2, 4, 5}
            if nearest:
                assert item(new) == next(i for i in neighbours[item(old)] if i not in (0, 3))


def test_random_replacements_are_uniform_and_may_not_exist():
    history, column = history_of(*[[2]] * 3000), torch.full((3000, 1), 3)
    barred = torch.tensor([[0, 4]] * 3000)
    edited, _ = cf.replace_random(history, column, barred, 6, torch_stream(0))
    shares = edited.items[:, -1].bincount() / 3000
    assert shares.tolist() == pytest.approx([0, 1 / 3, 0, 1 / 3, 0, 1 / 3], abs=0.03)
    assert not cf.replace_random(history, column, barred // 4, 3, torch_stream(0))[1].any()


def test_neighbours_match_a_full_search(monkeypatch):
    monkeypatch.setattr(cf, "_SIMILARITIES_AT_ONCE", 150)
    table = torch.randn(50, 4, generator=torch_stream(0))
    cosines = torch.cosine_similarity(table[:, None], table[None], dim=2)
    assert torch.equal(cf.nearest_neighbours(table), cosines.argsort(descending=True)[:, 1:4])


def test_noise_is_uniform_in_the_ball():
    noise = cf.add_noise(history_of(*[[1, 2]] * 500), 2.0, 3, torch_stream(0)).noise
    norms = noise.vectors[noise.choice].norm(dim=2)
    assert norms.max() <= 2
    assert (norms < 1.6).float().mean() == pytest.approx(0.8**3, abs=0.06)
