"""Run folders of every released format keep opening. These hold only simulated data."""

from pathlib import Path

import pandas as pd
import pytest

from ccfexp import api
from ccfexp.gating.finished import GatingRun
from ccfexp.report.build import build_report
from tests.helpers import collected

FORMAT_1 = Path(__file__).parent / "stored_runs" / "format_1"
LISTS = pd.read_csv(FORMAT_1 / "lists.csv", dtype={"user": str, "item": str})


@pytest.mark.parametrize("name", LISTS.run.unique())
def test_every_model_and_framework_gives_the_lists_of_the_model_that_was_tested(name):
    run = api.load_run(FORMAT_1 / name, trust_code=name.startswith("own"))
    found, expected = run.recommend(k=5), LISTS[LISTS.run == name]
    assert found.user.tolist() == expected.user.tolist()
    assert found.score.tolist() == pytest.approx(expected.score.tolist(), rel=1e-4, abs=1e-5)
    if name != "pop":  # its scores tie
        assert found.item.tolist() == expected.item.tolist()


def test_a_recommendation_run_still_ranks_as_it_did():
    run = api.load_run(FORMAT_1 / "recommendation")
    lists = run.recommend(k=10, as_of="test")
    first_hits = lists.merge(run.test_targets()).groupby("user")["rank"].min()
    stored = run.per_user().set_index("user")["full/mrr@10"]
    assert (1 / first_hits).reindex(stored.index, fill_value=0).tolist() == pytest.approx(
        stored.tolist()
    )
    assert first_hits.nunique() > 2
    assert len(run.epochs()) == 2


def test_a_gating_run_still_scores_as_it_did():
    users = pd.read_csv(FORMAT_1 / "gating_users.csv")
    scores = GatingRun(FORMAT_1 / "gating").decide(users).score
    assert scores.tolist() == pytest.approx(users.score.tolist(), abs=1e-5)


def test_both_enter_a_report():
    titles = [table.title for table in build_report(collected(FORMAT_1)).tables]
    assert "gating on sim (simulated): results" in titles
    assert len([title for title in titles if title.endswith(": results")]) == 3
