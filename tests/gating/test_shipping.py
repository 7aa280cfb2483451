"""Decisions that are safe to act on, from logs whose true effects are known."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor

from ccfexp import api
from ccfexp.errors import DataError
from ccfexp.gating.effect_model import EffectModel, trees_of
from tests.helpers import command

QUICK = {"trainer.max_epochs": 5, "estimates.folds": 2, "evaluation.resamples": 200}


def log_of(chance, users=4000, **features):
    """`chance(table)` is that of a click, in a table whose rows are all randomized."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"user": np.arange(users), "x": rng.normal(size=users).round(3)})
    table = table.assign(**{name: rng.choice(values, users) for name, values in features.items()})
    table = table.assign(shown=rng.integers(2, size=users), randomized=1)
    return table.assign(clicks=1 * (rng.random(users) < chance(table)))


def helps_positive_x(table):
    return 0.2 + 0.3 * table.shown * np.tanh(table.x).clip(-0.5)


def trained(folder, table, objective="effect", **settings):
    settings = QUICK | {key.replace("__", "."): value for key, value in settings.items()}
    return api.train_gate(table, objective=objective, runs_dir=folder, settings=settings)


@pytest.mark.parametrize(
    "objective", ["naive", "causal_logic", "unit_selection", "uplift", "effect"]
)
def test_a_treatment_that_harms_is_shown_to_nobody(tmp_path_factory, objective):
    table = log_of(lambda t: 0.45 + 0.1 * np.tanh(t.x) - 0.18 * t.shown)
    run = trained(tmp_path_factory.getbasetemp() / "harm", table, objective)
    assert not run.decisions()["decision"].any()
    assert not api.decide(run.path, table, budget=1)["decision"].any()
    assert "Nobody is shown, because showing does harm" in run.caveats[0]
    assert run.result["test"]["effect"] == 0 > run.result["test"]["effect_at_budget"]


def test_those_who_gain_are_shown_though_it_harms_on_average(tmp_path):
    run = trained(tmp_path, log_of(lambda t: 0.5 + t.shown * np.where(t.x > 0.8, 0.3, -0.3), 8000))
    test = run.result["test"]
    assert test["effect_all_high"] < 0 < test["effect_low"]
    assert test["effect_low"] < 0.3 * 0.212 < test["effect_high"] + 0.01
    assert "boosted trees" in " ".join(run.result["notes"])


@pytest.mark.parametrize("objective", ["naive", "effect"])
def test_a_decision_does_not_depend_on_who_else_is_in_the_file(tmp_path, objective):
    table = log_of(helps_positive_x)
    run = trained(tmp_path, table, objective)
    whole = run.decide(table)
    assert whole["decision"].tolist() == run.decisions()["decision"].tolist()
    assert 0.2 < whole["decision"].mean() <= 0.3
    order = whole["score"].argsort()
    for rows in (order[-1:], order[-1000:], order[:1000], order[::7]):
        assert run.decide(table.iloc[rows])["decision"].tolist() == whole["decision"][rows].tolist()
    assert run.decide(table.iloc[order[-1000:]], budget=0.1)["decision"].sum() == 100
    assert run.decide(table, budget=1)["decision"].tolist() == (whole["score"] > 0).tolist()


def test_revenue_goes_to_those_who_gain_most_for_their_cost(tmp_path):
    table = log_of(lambda t: 0 * t.x, 9000, segment=["anyway", "small", "big", "dear"])
    gains = table.segment.map({"anyway": 0, "small": 3, "big": 10, "dear": 12})
    revenue = 60 * (table.segment == "anyway") + gains * table.shown + 10 * table.x  # refunds too
    table = table.drop(columns=["clicks", "x"]).assign(
        revenue=revenue, cost=1 + 9 * (table.segment == "dear")
    )
    run = trained(tmp_path, table, evaluation__budget=0.1)
    means = run.decisions().groupby(table.segment)[["effect", "score", "decision"]].mean()
    assert means["effect"].tolist() == pytest.approx([0, 10, 12, 3], abs=2.5)
    assert (means["score"].idxmax(), means["decision"]["big"], means["decision"]["dear"]) == (
        "big",
        1,
        0,
    )

    trained(tmp_path, table, "naive", evaluation__budget=0.1)
    first = api.report(tmp_path, None).document.tables[0]
    assert (first.header[3], [row[1] for row in first.rows]) == ("effect", ["effect", "naive"])


def test_rare_outcomes_are_targeted_or_called_too_few(tmp_path):
    def rare(users):
        table = log_of(lambda t: 0.002 + 0.006 * t.shown * (t.x > 0), users)
        return trained(tmp_path, table)

    assert "too small to tell" in rare(5000).caveats[-1]
    enough = rare(120_000)
    assert (enough.caveats, enough.result["test"]["qini_low"] > 0) == ([], True)


@pytest.mark.parametrize("objective", ["effect", "unit_selection"])
def test_hundreds_of_categories(tmp_path, objective):
    cities = [f"c{number}" for number in range(200)]
    table = log_of(lambda t: 0.1 + 0.5 * t.shown * t.city.isin(cities[::3]), 16_000, city=cities)
    run = trained(tmp_path, table, objective)
    assert table.city[run.decisions()["decision"] == 1].isin(cities[::3]).mean() > 0.75
    with pytest.raises(DataError, match="200 categories of 'city' that the run never saw"):
        run.decide(table.assign(city="city " + table.city))


def test_a_few_new_categories_are_counted(tmp_path, caplog):
    table = log_of(helps_positive_x, plan=["free", "pro"])
    run = trained(tmp_path, table)
    table.assign(plan=table.plan.mask(table.index < 7, "trial")).to_csv(
        tmp_path / "new.csv", index=False
    )
    done = command(f"run={run.path}", "users=new.csv", module="ccfexp.gating.decide", cwd=tmp_path)
    assert "7 users have one of 1 categories of 'plan'" in done.stderr


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.assign(variant=t.shown.map({0: "A", 1: "B"})), "'variant' copies the arm"),
        (
            lambda t: t.assign(v=t.shown + t.x / 100).drop(columns="randomized"),
            "'v' copies the arm",
        ),
        (lambda t: t.assign(pages=t.shown * (t.user % 4 == 0)), "'pages' differs between the arms"),
        (lambda t: t.assign(visit=t.clicks | (t.user % 5 == 0)), "'visit', so it is an outcome"),
        (
            lambda t: t.assign(seconds=(t.clicks | (t.user % 9 == 0)) * (1 + t.user % 7)),
            "'seconds', so it is an",
        ),
        (lambda t: t.assign(propensity=0.2 + 0.6 * t.shown), "propensities contradict the share"),
        (lambda t: t.assign(propensity=0.3), "propensities contradict the share"),
        (lambda t: t.assign(shown=t.shown.map({0: "A", 1: "B"})), "dataset.treatment=LABEL"),
    ],
)
def test_what_would_fake_a_gain_is_refused(tmp_path, change, message):
    with pytest.raises(DataError, match=message):
        trained(tmp_path, change(log_of(lambda t: 0.1 + 0.1 * t.shown)))


def test_unequal_chances_leave_no_effect_where_there_is_none(tmp_path):
    rng, table = np.random.default_rng(1), log_of(lambda t: 0.3 + 0.25 * np.sign(t.x), 8000)
    table["propensity"] = 0.5 + 0.3 * np.sign(table.x)
    table["shown"] = rng.random(len(table)) < table["propensity"]
    for rows, key in (
        (table, "effect_all"),
        (table.drop(columns=["randomized", "propensity"]), "assumed/effect_all"),
    ):
        run = trained(tmp_path, rows)
        assert run.result["test"][f"{key}_low"] < 0 < run.result["test"][f"{key}_high"]
        assert abs(run.decisions()["effect"].mean()) < 0.04


def test_an_ab_log_gives_one_result_however_it_is_saved(tmp_path):
    table = log_of(helps_positive_x, 1500, zone=list("abc"))
    arms = table.drop(columns=["shown", "randomized"])
    expected = trained(tmp_path, table)
    for other, settings in (
        (table.sample(frac=1, random_state=0), {}),
        (table.rename(columns={"randomized": "Is Randomized"}), {}),
        (
            arms.assign(group=table.shown.map({0: "Control", 1: "treatment"})),
            {"dataset__randomized": True},
        ),
        (
            arms.assign(variant=table.shown.map({0: "A", 1: "B"})),
            {"dataset__randomized": True, "dataset__treatment": "b"},
        ),
    ):
        run = trained(tmp_path, other, **settings)
        assert run.result["test"] == expected.result["test"]
        pd.testing.assert_frame_equal(run.decisions(), expected.decisions())


def test_stored_trees_predict_as_scikit_learns_do():
    features = np.random.default_rng(0).normal(size=(500, 3)).astype(np.float32)
    booster = HistGradientBoostingRegressor(max_iter=9).fit(features, 5 + np.sin(features).prod(1))
    stored = EffectModel([0, 0, 0], 0, trees_of(booster))
    assert stored.predict(features) == pytest.approx(booster.predict(features))
