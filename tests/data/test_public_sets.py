import numpy as np
import pytest

from tests.helpers import load, run


def test_ml100k_has_the_published_counts(tmp_path, real_data):
    dataset = load(tmp_path, real_data("ml-100k"), "dataset=ml100k")
    assert dataset.counts() == {
        "train": 53_509,
        "valid_users": 932,
        "test_users": 934,
        "users": 943,
        "items": 1682,
    }
    assert np.bincount(dataset.groups["gender"]).tolist() == [273, 670]
    assert dataset.item_ids[:3].tolist() == ["1", "2", "3"]
    assert set(dataset.test.negatives.lengths[dataset.test.users]) == {100}


def test_ml1m_layout(tmp_path, real_data):
    (tmp_path / "ml-1m").symlink_to(real_data("ml-1m-sample") / "ml-1m-sample")
    dataset = load(tmp_path, tmp_path, "dataset=ml1m")
    assert dataset.sizes.n_users == 331
    # Users 1 and 2 are a woman in the youngest bucket and a man in the oldest.
    assert dataset.groups["gender"][:2].tolist() == dataset.groups["age"][:2].tolist() == [0, 1]


def test_coat_drops_the_leak_and_coat_paper_keeps_it(tmp_path, real_data):
    def leaked(dataset):
        targets, known = dataset.test.targets, dataset.log.until(dataset.test.history_end)
        pairs = set(zip(known.users[known.liked], known.items[known.liked], strict=True))
        return len(pairs & set(zip(targets.rows, targets.values, strict=True)))

    ours = load(tmp_path, real_data("coat"), "dataset=coat")
    theirs = load(tmp_path, real_data("coat"), "dataset=coat_paper")
    assert (len(ours.test.users), len(theirs.test.users)) == (225, 237)
    assert leaked(ours) == 0 < leaked(theirs)
    assert "Dropped 366 randomized rows" in " ".join(ours.notes)
    assert (ours.test.history_end - ours.log.offsets[:-1] == 24).all()


def test_coat_can_validate_on_randomized_rows(tmp_path, real_data):
    data = load(tmp_path, real_data("coat"), "dataset=coat_randomized")
    assert len(data.valid.users) + len(data.test.users) == 225
    assert not set(data.valid.users) & set(data.test.users)


@pytest.mark.parametrize(
    ("dataset", "folder", "expected"), [("ml100k", "ml-100k", 0.243), ("coat", "coat", 0.57)]
)
def test_popularity_floor(tmp_path, real_data, dataset, folder, expected):
    settings = [f"dataset={dataset}", f"data_dir={real_data(folder)}", "evaluation.paradox.draws=1"]
    test = run(tmp_path, "model=pop", base=settings).result["test"]
    assert test["ndcg@10"] == pytest.approx(expected, abs=0.01)


def test_mf_learns_ml100k(tmp_path, real_data):
    settings = ["dataset=ml100k", f"data_dir={real_data('ml-100k')}", "evaluation.paradox.curve=[]"]
    test = run(tmp_path, "model=mf", "trainer.max_epochs=8", base=settings).result["test"]
    assert test["ndcg@10"] > 0.35
    assert 0.8 < test["paradox_null/gender"] / test["paradox/gender"] < 1
