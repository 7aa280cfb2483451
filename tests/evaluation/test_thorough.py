"""The metrics that only a thorough evaluation measures."""

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.stats import mannwhitneyu

from ccfexp.data.noise import corrupted
from ccfexp.evaluation.metrics import auc, robustness, subsets
from ccfexp.evaluation.settings import EvaluationSettings
from ccfexp.evaluation.split import SplitEvaluation
from tests.helpers import prepared, random_table


@pytest.fixture(scope="module")
def data():
    users = pd.DataFrame({"gender": ["F", "M", "M"] * 20}, index=np.arange(60).astype(str))
    return prepared(random_table(users=60, items=70), users=users, split="random", candidates=20)


def evaluation(data, history=5, **settings):
    return SplitEvaluation(data, data.test, EvaluationSettings(**settings), history, 0, True)


def coarse_scores(data):
    shape = (data.sizes.n_users, data.sizes.n_items)
    return torch.randint(-3, 4, shape, generator=torch.Generator().manual_seed(0)) / 2


def test_auc_agrees_with_mann_whitney(data):
    table, offsets = coarse_scores(data), np.arange(60, dtype=np.float32) % 3
    split = evaluation(data, batch_size=16)
    rankings = split.rank(lambda users, history, items: table[users[:, None], items], offsets)

    def expected(users, shifts):
        liked, others = (
            np.concatenate(
                [table[u].numpy()[side.take(np.array([u])).values] + shifts[u] for u in users]
            )
            for side in (data.test.targets, data.test.negatives)
        )
        return mannwhitneyu(liked, others).statistic / len(liked) / len(others)

    found = auc.measure(split, rankings)
    assert found["auc"] == pytest.approx([expected([user], offsets) for user in split.users])
    assert found["auc_pooled"] == pytest.approx(expected(split.users, offsets))


def test_head_tail_and_groups_agree_with_the_lists(data):
    table = torch.rand(60, 70, generator=torch.Generator().manual_seed(0))
    split = evaluation(data)
    rankings = split.rank(lambda users, history, items: table[users[:, None], items])
    targets = pd.DataFrame({"user": data.test.targets.rows, "item": data.test.targets.values})
    places = rankings.unseen_lists[targets["user"]] == targets[["item"]].to_numpy()
    targets["found"], targets["gain"] = (
        places.any(1),
        places[:, :10] @ (1 / np.log2(np.arange(2, 12))),
    )
    head = split.like_counts[targets["item"]] > np.sort(split.like_counts)[55]
    found = {key: np.nanmean(values) for key, values in subsets.measure(split, rankings).items()}
    for name, rows in (("head", targets[head]), ("tail", targets[~head])):
        assert found[f"{name}/recall@20"] == pytest.approx(
            rows.groupby("user")["found"].mean().mean()
        )
    women = targets[targets["user"] % 3 == 0].groupby("user")["gain"]
    ndcg = women.sum() / np.cumsum(1 / np.log2(np.arange(2, 12)))[women.size() - 1]
    assert found["group/gender/F/full/ndcg@10"] == pytest.approx(ndcg.mean())


def test_each_kind_of_noise_corrupts_its_share():
    log = prepared(random_table(users=300)).log
    counts, rng = np.arange(40.0) * (np.arange(40) > 29), np.random.default_rng(0)
    for kind, lowest in (("random", 0), ("popular", 30)):
        noisy = corrupted(log, kind, 0.3, counts, rng)
        changed = noisy.items != log.items
        assert changed.mean() == pytest.approx(0.3 * 39 / 40, abs=0.02)
        assert noisy.items[changed].min() == lowest
    fewer = corrupted(log, "dropped", 0.3, counts, rng)
    assert len(fewer.items) / len(log.items) == pytest.approx(0.7, abs=0.02)
    assert set(zip(fewer.users, fewer.items, strict=True)) < set(
        zip(log.users, log.items, strict=True)
    )


def test_every_model_meets_the_same_noise_and_only_history_readers_feel_it(data):
    table = torch.rand(70, 70, generator=torch.Generator().manual_seed(0))

    def measured(row, **settings):
        split = evaluation(data, **settings)
        rankings = split.rank(lambda users, history, items: table[row(users, history)][:, items[0]])
        return {key: value.mean() for key, value in robustness.measure(split, rankings).items()}

    by_last = measured(lambda users, history: history.items[:, -1])
    assert by_last == measured(lambda users, history: history.items[:, -1], history=2, batch_size=7)
    assert by_last["stability@10"] == pytest.approx(0.75, abs=0.12)
    by_user = measured(lambda users, history: users)
    assert {value for key, value in by_user.items() if "stability" in key} == {1}
    assert len(set(by_user.values())) == 2


def test_kept_share_by_hand():
    clean, noisy = np.array([[[1, 2, 3, 4], [5, 6, -1, -1]], [[4, 9, 1, 2], [7, 5, -1, -1]]])
    assert robustness.kept_share(clean, noisy).tolist() == [0.75, 0.5]
