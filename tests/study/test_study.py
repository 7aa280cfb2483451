"""The study's code, on small simulated data."""

import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from ccfexp.errors import RunError
from paper.__main__ import complete, stale
from paper.answers import answer
from paper.design import CCF, FULL, Comparison
from paper.measure import basis
from paper.results import Results
from tests.helpers import TINY, results_in

SMALL = Comparison(
    part="small",
    model="mf",
    dataset="sim",
    frameworks=("ips",),
    settings=tuple(TINY),
    metrics=("ndcg@10",),
    trials=2,
    repeats=2,
)


def repeats_of(runs_dir, framework):
    return [
        result
        for result in results_in(runs_dir)
        if result["config"]["framework"]["name"] == framework and result["config"]["seed"]
    ]


def test_it_keeps_the_runs_figures_and_goes_on_from_them_alone(tmp_path):
    runs, other = tmp_path / "runs", replace(SMALL, part="other", frameworks=("pda",))
    complete(Results(tmp_path), [SMALL], runs, jobs=1)
    kept = Results(tmp_path).of(SMALL).set_index("method")
    means = {
        name: np.mean([result["test"]["ndcg@10"] for result in repeats_of(runs, name)])
        for name in ("original", "ips")
    }
    assert kept["mean"].to_dict() == pytest.approx(means, abs=1e-5)
    assert kept.at["ips", "change"] == pytest.approx(means["ips"] / means["original"] - 1, abs=1e-4)
    assert list(kept["trials"]) == [2, 2]

    shutil.rmtree(runs)
    assert stale(Results(tmp_path), [SMALL, other], runs) == [other]
    complete(Results(tmp_path), [SMALL, other], runs, jobs=1)
    assert repeats_of(runs, "pda")
    assert not repeats_of(runs, "ips")
    pd.testing.assert_frame_equal(Results(tmp_path).of(SMALL).set_index("method"), kept)

    complete(Results(tmp_path), [other], runs, jobs=1)
    assert set(Results(tmp_path).estimates["comparison"]) == {other.name}


def test_contrasts_and_noise_agree_with_the_runs(tmp_path):
    noisy = replace(SMALL, frameworks=CCF, trials=1, noisy=True, model="gru4rec")
    complete(results := Results(tmp_path), [noisy], tmp_path / "runs", jobs=1)
    found = results.estimates.fillna({"at": -1}).set_index(["method", "metric", "at"])

    def mean(metric, *frameworks):
        repeats = [r for name in frameworks for r in repeats_of(tmp_path / "runs", name)]
        return np.mean([result["test"][metric] for result in repeats])

    gain = mean("ndcg@10", *CCF) - mean("ndcg@10", "original")
    assert found.at[("ccf - original", "ndcg@10", -1), "mean"] == pytest.approx(gain, abs=1e-5)
    for share, metric in ((0, "ndcg@10"), (0.3, "noisy/ndcg@10")):
        level = found.at[("ccf_c", "noisy/ndcg@10", share), "mean"]
        assert level == pytest.approx(mean(metric, "ccf_c"), abs=1e-5)
    stability = found.sort_index().loc["original", "stability@10"]["mean"]
    assert stability.is_monotonic_decreasing
    assert stability.nunique() == 4


def test_whatever_changes_a_result_makes_it_stale(tmp_path):
    method = tmp_path / "mine.py"
    source = "from ccfexp.frameworks.base import Framework\nclass Mine(Framework):\n    x = {}\n"
    own, found = replace(SMALL, frameworks=(f"{method}:Mine",)), []
    for version in ("1", "1  # a comment", "2"):
        method.write_text(source.format(version))
        found.append(basis(own, tmp_path))
    assert found[0] == found[1] != found[2]

    changed = [
        SMALL,
        replace(SMALL, trials=3),
        replace(SMALL, repeats=3),
        replace(SMALL, noisy=True),
        SMALL.and_also("training.negatives=8"),
        SMALL.and_also("dataset.drift=0"),
        SMALL.and_also('search.space.ips=["framework.eta=interval(0,0.1)"]'),
    ]
    assert len({basis(each, tmp_path) for each in changed}) == len(changed)


def test_a_failed_method_leaves_no_number(tmp_path):
    method = tmp_path / "broken.py"
    method.write_text(
        "from ccfexp.frameworks.base import Framework\n"
        "class Broken(Framework):\n"
        "    def objective(self, batch):\n"
        "        return super().objective(batch) * float('nan')\n"
    )
    broken = replace(SMALL, frameworks=(f"{method}:Broken",), trials=1)
    with pytest.raises(RunError, match="small mf Broken"):
        complete(Results(tmp_path), [broken], tmp_path / "runs", jobs=1)
    assert Results(tmp_path).verdicts.empty


@pytest.mark.parametrize(
    ("verdicts", "word"),
    [
        ("helps helps undecided", "Yes"),
        ("helps harms", "Sometimes"),
        ("no_effect harms undecided", "No"),
        ("no_effect undecided", "Not shown"),
        ("helps" + " undecided" * 9, "Sometimes"),
        ("helps" + " undecided" * 10, "Not shown"),
    ],
)
def test_verdicts_add_up_to_an_answer(verdicts, word):
    assert answer(pd.Series(verdicts.split())) == word


def test_each_comparison_has_a_name_of_its_own():
    assert len({comparison.name for comparison in FULL}) == len(FULL)
