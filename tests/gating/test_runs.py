import json
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from ccfexp.errors import DataError, SettingError
from ccfexp.gating.command import COMMAND
from ccfexp.gating.finished import GatingRun
from ccfexp.gating.sources.simulator import Simulator
from ccfexp.report.build import build_report
from tests.helpers import ROOT, collected, command, documented_commands, same_weights, weights

SMALL = ["dataset.users=12000", "dataset.randomized_share=0.3"]


def gate(runs_dir, *overrides, base=SMALL):
    settings = [
        f"runs_dir={runs_dir}",
        "trainer.max_epochs=4",
        "estimates.folds=2",
        *base,
        *overrides,
    ]
    return COMMAND.run(COMMAND.plan(COMMAND.compose(settings)))


def on_table(folder, table, *overrides):
    table.to_csv(folder / "log.csv", index=False)
    return gate(
        folder,
        "objective=naive",
        *overrides,
        base=["dataset=file", f"dataset.path={folder}/log.csv"],
    )


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    return tmp_path_factory.mktemp("gating")


@pytest.fixture
def table():
    rng, n = np.random.default_rng(0), 1500
    need = rng.random(n)
    randomized = rng.random(n) < 0.4
    shown = rng.random(n) < np.where(randomized, 0.5, 0.2 + 0.6 * need)
    columns = {
        "id": [f"{i:05}" for i in range(n)],
        "need": np.where(rng.random(n) < 0.1, np.nan, need),
    }
    columns |= {
        "plan": rng.choice(["Free", "free", "pro", ""], n),
        "shown": np.where(shown, "Yes", "no"),
    }
    return pd.DataFrame(
        columns | {"clicks": 3 * (shown & (rng.random(n) < need)), "randomized": randomized}
    )


def test_bonus_zero_equals_naive(runs):
    naive = gate(runs, "objective=naive")
    for objective in ("causal_logic", "causal_logic_paper"):
        off = gate(runs, f"objective={objective}", "objective.bonus=0")
        assert same_weights(weights(naive), weights(off))
        assert off.result["test"] == naive.result["test"]


@pytest.mark.parametrize(
    "objective", ["causal_logic", "unit_selection payoffs.always_taker=0", "uplift"]
)
def test_causal_objectives_find_more_compliers_at_equal_cost(runs, objective):
    test, naive = (
        gate(runs, *f"objective={name}".split()).result["test"] for name in (objective, "naive")
    )
    assert test["truth/shown/complier"] > naive["truth/shown/complier"] + 0.03
    assert test["resource_use"] == pytest.approx(naive["resource_use"], abs=0.002)
    assert test["gain/ctr"] == pytest.approx(test["ctr"] / naive["ctr"] - 1)
    assert test["ctr"] == pytest.approx(test["truth/ctr"], abs=0.05)


def test_nothing_is_gained_without_signal(tmp_path):
    for objective in ("causal_logic", "unit_selection"):
        test = gate(tmp_path, f"objective={objective}", "dataset.signal=false").result["test"]
        assert test["gain/ctr_low"] < 0 < test["gain/ctr_high"]


def test_the_report_compares_objectives(runs):
    assert gate(runs, "objective=show_all").result["test"]["resource_use"] == 1
    logged = gate(runs, "objective=logged").result["test"]
    assert logged["truth/shown/always_taker"] > logged["truth/shown/complier"]
    results = build_report(collected(runs)).tables[1].data.set_index(["method", "metric"])
    assert results["change"]["logged", "ctr"] == pytest.approx(
        logged["ctr"] - results["mean"]["naive", "ctr"]
    )


def test_test_outcomes_never_reach_training(runs, tmp_path, monkeypatch):
    original, read = gate(runs, "objective=unit_selection"), Simulator.read

    def flipped(self, files, data_seed):
        log = read(self, files, data_seed)
        clicks = np.where(log.test, ~log.outcomes.clicked, log.outcomes.clicks)
        return replace(log, outcomes=replace(log.outcomes, clicks=clicks))

    monkeypatch.setattr(Simulator, "read", flipped)
    other = gate(tmp_path, "objective=unit_selection")
    assert same_weights(weights(original), weights(other))
    assert other.result["test"]["ctr"] == pytest.approx(1 - original.result["test"]["ctr"])


def test_an_own_table_gives_decisions_and_scores_new_users(tmp_path, table):
    outcome = on_table(tmp_path, table, "evaluation.budget=0.25")
    decisions = pd.read_csv(outcome.folder / "decisions.csv", dtype={"user": str})
    assert decisions.user.tolist() == table.id.tolist()
    assert decisions.decision.mean() == 0.25
    assert table.need[decisions.decision == 1].mean() > 0.75
    assert (decisions.complier_low <= decisions.complier_high).all()
    assert json.loads((outcome.folder / "features.json").read_text())["categories"] == {
        "plan": ["free", "pro"]
    }

    run = GatingRun(outcome.folder.path)
    again = run.decide(table[["plan", "id", "need"]])
    assert again.score.tolist() == pytest.approx(decisions.score.tolist(), abs=1e-5)
    new = pd.DataFrame(
        {"NEED": [0.1, 0.9, 0.5], "plan": ["PRO", "unheard of", None], "cost": [1, 8, 1]}
    )
    assert run.decide(new, budget=0.85).decision.tolist() == [0, 1, 0]
    with pytest.raises(DataError, match="no column 'need'"):
        run.decide(new[["plan", "cost"]])


def test_without_randomized_rows_the_output_states_its_assumption(tmp_path, table):
    result = on_table(tmp_path, table.drop(columns="randomized")).result
    assert "the features explain who was shown" in " ".join(result["notes"])
    assert ("assumed/ctr" in result["test"], "ctr" in result["test"]) == (True, False)


@pytest.mark.parametrize(
    ("change", "settings", "message"),
    [
        (lambda t: t.assign(shown=1), [], "one arm only"),
        (lambda t: t.assign(shown=t.index % 3), [], "row 4, column 'shown': '2' is not binary"),
        (lambda t: t, ["dataset.features=[need,Clicks]"], "is the clicks column"),
        (lambda t: t.assign(spend=t.clicks * t.index % 7), [], "'spend' gives away who clicked"),
        (lambda t: t.assign(shown=t.need > 0.5).drop(columns="randomized"), [], "no overlap"),
        (lambda t: t.assign(clicks=0), [], "No user clicked"),
        (lambda t: t.assign(cost=1 * (t.shown == "Yes")), [], "what showing would cost"),
        (lambda t: t.assign(cost="$7"), [], "column 'cost': .* is not a number"),
        (lambda t: t.assign(clicks="$" + t.clicks.astype(str)), [], "'clicks': .* is not a number"),
        (lambda t: t.assign(propensity=1), [], "strictly between"),
        (lambda t: t.assign(id=t.index // 2), [], "listed twice"),
        (lambda t: t, ["utility.alpha=0.1"], "nothing to classify"),
    ],
)
def test_bad_input_names_the_cause(tmp_path, table, change, settings, message):
    with pytest.raises(DataError, match=message):
        on_table(tmp_path, change(table), *settings)


def test_a_key_of_another_objective_is_refused(tmp_path):
    with pytest.raises(SettingError, match=r"objective\.bonus"):
        gate(tmp_path, "objective=naive", "objective.bonus=1")


def test_hillstrom(tmp_path, real_data):
    result = gate(
        tmp_path,
        "objective=naive",
        base=["dataset=hillstrom", f"data_dir={real_data('hillstrom')}"],
    ).result
    assert result["counts"]["test_users"] == 21_346
    assert result["test"]["uplift@30_random"] == pytest.approx(0.3 * 0.0452, abs=0.003)


def test_the_documented_commands(tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    folder = ""
    for module, arguments in documented_commands("gating.md")[:4]:
        done = command(
            *(a.replace("RUN_FOLDER", folder) for a in arguments), module=module, cwd=tmp_path
        )
        folder = folder or done.stdout.rpartition("Run folder: ")[2].strip()
    assert len(pd.read_csv(tmp_path / "decisions.csv")) == 2000
    assert "causal_logic" in done.stdout
    assert len(list(tmp_path.glob("runs/file/*/clicks_against_cost.png"))) == 4
    assert (tmp_path / "report" / "gating_on_gating_log_csv_cost.pdf").exists()
