from itertools import permutations
from types import SimpleNamespace

import numpy as np
import pytest
import pytrec_eval
import torch
from hypothesis import given
from hypothesis import strategies as st

from ccfexp.errors import RunError
from ccfexp.evaluation.evaluator import _top, standing
from ccfexp.evaluation.metrics import accuracy, catalogue
from ccfexp.evaluation.ranking import ranking_metrics
from ccfexp.evaluation.settings import EvaluationSettings
from ccfexp.evaluation.split import SplitEvaluation
from tests.helpers import prepared, random_table


def metrics_of(scores, relevant, k):
    scores = torch.tensor([scores], dtype=torch.float)
    top = scores.topk(min(k, scores.shape[1])).values
    rows = torch.zeros(len(relevant), dtype=torch.long)
    found = ranking_metrics(standing(scores, top, rows, scores[0, relevant], np.array([0])), [k])
    return {name.partition("@")[0]: values.item() for name, values in found.items()}


def trec(ranked, relevant, k):
    names = {"ndcg": f"ndcg_cut_{k}", "hit": f"success_{k}", "recall": f"recall_{k}"}
    names["mrr"] = "recip_rank"
    judge = pytrec_eval.RelevanceEvaluator(
        {"u": {str(i): 1 for i in relevant}}, set(names.values())
    )
    found = judge.evaluate({"u": {str(item): -float(rank) for rank, item in enumerate(ranked[:k])}})
    return {ours: found["u"][theirs] for ours, theirs in names.items()}


@given(st.integers(0, 9999), st.integers(1, 30), st.integers(1, 12))
def test_matches_trec_eval(seed, n_items, k):
    rng = np.random.default_rng(seed)
    scores = rng.permutation(n_items)
    relevant = rng.choice(n_items, rng.integers(1, n_items + 1), replace=False).tolist()
    expected = trec(np.argsort(-scores).tolist(), relevant, k)
    assert metrics_of(scores.tolist(), relevant, k) == pytest.approx(expected)


@given(st.lists(st.integers(0, 2), min_size=5, max_size=5), st.integers(1, 3), st.integers(1, 5))
def test_ties_count_at_their_mean_over_all_orders(scores, n_relevant, k):
    relevant = list(range(n_relevant))
    orders = {tuple(sorted(order, key=lambda i: -scores[i])) for order in permutations(range(5))}
    each = [trec(order, relevant, k) for order in orders]
    expected = {name: np.mean([values[name] for values in each]) for name in each[0]}
    assert metrics_of(scores, relevant, k) == pytest.approx(expected)


@pytest.mark.parametrize("target", [0, 100])
def test_a_constant_scorer_gets_chance(target):
    found = metrics_of([0.0] * 101, [target], 10)
    assert found["ndcg"] == pytest.approx(0.04499, abs=1e-5)
    assert found["hit"] == pytest.approx(10 / 101)


def test_ndcg_never_exceeds_one():
    assert metrics_of([9, 8, 7, 1, 0], [0, 1, 2], 2)["ndcg"] == 1
    assert metrics_of([9, 8, 7, 1, 0], [0, 1, 2], 10)["ndcg"] == 1


@given(st.integers(0, 999), st.integers(1, 5), st.integers(600, 900))
def test_the_shortcut_for_large_catalogues_finds_the_top_scores(seed, k, n_items):
    scores = torch.randint(300, (7, n_items), generator=torch.Generator().manual_seed(seed)).float()
    values, items = _top(scores, k)
    assert torch.equal(values, scores.topk(k).values)
    assert torch.equal(scores.gather(1, items), values)
    assert (items.sort().values.diff() > 0).all()


def test_catalogue_metrics_by_hand():
    counts = catalogue.list_counts(np.array([[0, 1], [0, 2], [0, -1]]), 4)
    assert catalogue.coverage(counts) == 0.75
    assert catalogue.gini(counts) == pytest.approx(18 / (2 * 4 * 5))  # sum |a - b| / (2 n total)
    sizes = SimpleNamespace(sizes=SimpleNamespace(n_items=4), groups={})
    split = SimpleNamespace(
        settings=EvaluationSettings(), dataset=sizes, like_counts=np.array([10, 5, 0, 99])
    )
    rankings = SimpleNamespace(unseen_lists=np.array([[0, 1], [0, 2], [0, -1]]))
    assert catalogue.measure(split, rankings)["popularity@10"] == 7


def evaluate(dataset, table, batch_size=None):
    settings = EvaluationSettings(batch_size=batch_size)
    split = SplitEvaluation(dataset, dataset.test, settings, 10, 0, final=True)
    rankings = split.rank(lambda users, history, items: table[users[:, None], items])
    return accuracy.measure(split, rankings), rankings


@pytest.mark.parametrize("split", ["last", "time"])
def test_the_evaluator_matches_a_plain_loop_at_any_batch_size(split):
    dataset = prepared(random_table(), split=split, candidates=12)
    table = torch.randn(30, 40, generator=torch.Generator().manual_seed(0))
    expected = {"ndcg@10": [], "full/ndcg@10": []}
    for user in dataset.test.users:
        targets = dataset.test.targets.take(np.array([user])).values.tolist()
        pool = targets + dataset.test.negatives.take(np.array([user])).values.tolist()
        seen = dataset.log.items[dataset.log.offsets[user] : dataset.test.history_end[user]]
        order = table[user].argsort(descending=True).tolist()
        expected["ndcg@10"].append(trec([i for i in order if i in pool], targets, 10)["ndcg"])
        expected["full/ndcg@10"].append(
            trec([i for i in order if i not in seen], targets, 10)["ndcg"]
        )
    for batch_size in (1, 3, None):
        found, _ = evaluate(dataset, table, batch_size)
        for name, values in expected.items():
            assert found[name] == pytest.approx(values)


@pytest.mark.parametrize("everywhere", [True, False])
def test_nan_scores_are_an_error(everywhere):
    dataset = prepared(random_table())
    table = torch.full((30, 40), torch.nan if everywhere else 0.0)
    table[0, dataset.test.targets.values[0]] = torch.nan
    with pytest.raises(RunError, match="NaN"):
        evaluate(dataset, table)
