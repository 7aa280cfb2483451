import shutil
from dataclasses import replace

import numpy as np
import pytest

from ccfexp.errors import RunError
from ccfexp.report.statistics import paired_p_value
from paper import design as design_module
from paper.blocks import Results, with_derived
from paper.contrasts import contrast
from paper.design import FRAMEWORKS, FULL, Design, Protocol, StudyRun
from paper.measure import group_means
from paper.schedule import complete, forget_stale, missing
from tests.helpers import TINY, results_in


def test_every_method_gets_the_same_number_of_trials():
    for name, protocol in FULL.items():
        design = Design(name, protocol, lambda run: 0.5)
        sizes = {len(set(design.trials(m, f))) for m in design.models for f in FRAMEWORKS}
        assert sizes == {3}


def test_choices_follow_the_validation_mean_over_the_tuning_seeds():
    by_decay = {1.5: [0.9, 0.1], 3: [0.6, 0.6], 6: [0.1, 0.2]}

    def validation(run):
        if run.seed > 1:
            return 1 / run.values["training.weight_decay"]  # later seeds choose nothing
        bonus = run.values.get("framework.eta") == 0.3
        return by_decay[run.values["training.weight_decay"]][run.seed] + bonus

    chosen = Design("coat", FULL["coat"], validation).chosen("mf", "ips")
    assert (
        chosen.settings == "framework.eta=0.3 training.steps_per_epoch=14 training.weight_decay=3"
    )


def test_nothing_is_chosen_while_a_trial_is_missing():
    design = Design("coat", FULL["coat"], lambda run: None if "=6" in run.settings else 0.5)
    assert design.chosen("mf", "original") is None
    assert {run.framework for run in design.runs() if run.model == "mf"} == {"original"}


def test_user_groups_keep_the_mean_and_the_level_of_the_test():
    def grouped(values):
        return np.array(group_means(values).split(), float) / 1000

    rng = np.random.default_rng(0)
    values = rng.random(934)
    assert grouped(values).mean() == pytest.approx(values.mean(), abs=2e-4)

    def rejected(effect):
        users = rng.normal(effect, 0.2, 162)  # a method suits some users under every seed
        table = users + rng.normal(0, 0.1, (10, 162))
        return paired_p_value(np.array([grouped(row) for row in table])) < 0.05

    assert np.mean([rejected(0) for _ in range(300)]) < 0.07
    assert np.mean([rejected(0.08) for _ in range(50)]) > 0.9


def _row(groups, paradox=0.3):
    return {
        **{f"{key} by user group": groups for key in ("ndcg@10", "hit@1")},
        **{f"paradox/{name}": paradox for name in ("gender", "age")},
        **{f"paradox_null/{name}": 0.2 for name in ("gender", "age")},
        "paradox_coverage": 0.5,
        "ndcg@10": np.mean(np.array(groups.split(), float)) / 1000,
    }


def test_derived_paradox_figures():
    row = with_derived(_row("0 0"))
    assert row["paradox_excess/age"] == pytest.approx(0.1)
    assert row["paradox_excess_if_listed/age"] == pytest.approx(0.1 / 0.75)  # 3 pairs in 4 have one


def test_a_contrast_by_hand(tmp_path):
    protocol = Protocol(decays={"mf": (1,)}, seeds={"mf": 2})
    results = Results.open("sim", protocol, tmp_path)
    rows = [StudyRun("sim", "mf", name) for name in ("original", "ccf_k1", "ccf_d1")]
    for row, by_seed in zip(rows, [(100, 100), (100, 120), (120, 140)], strict=True):
        for run, value in zip(row.seeded(2), by_seed, strict=True):
            results.ledger.add(run, _row(f"{value} {value + 500}"))
    found = contrast(Results.open("sim", protocol, tmp_path), rows[1:], rows[:1], "ndcg@10")
    # The seeds' differences are 0.01 and 0.03, and t(1) is 12.706.
    assert (found.change, found.interval) == pytest.approx((0.02, 0.12706), abs=1e-5)


def test_the_study_goes_on_from_its_ledger_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(design_module, "FRAMEWORKS", ("original", "ips"))
    monkeypatch.setattr(Design, "unselected", lambda self, model: None)
    protocol = Protocol(decays={"mf": (0.1, 1)}, seeds={"mf": 2}, overrides=tuple(TINY))
    runs_dir, ledger_file = tmp_path / "runs", tmp_path / "sim.csv"

    def opened(protocol=protocol):
        study = {"sim": Results.open("sim", protocol, tmp_path)}
        forget_stale(study)
        return study

    complete(opened(), runs_dir, jobs=1)
    finished, results = ledger_file.read_text(), results_in(runs_dir)
    assert len(results) == 2 + 3 + 1 + 2  # trials of each method, pop, and the second seeds
    recorded = [row["ndcg@10"] for row in opened()["sim"].ledger.rows.values()]
    assert sorted(recorded) == pytest.approx(
        sorted(r["test"]["ndcg@10"] for r in results), abs=1e-5
    )

    shutil.rmtree(runs_dir)
    lines = finished.splitlines(keepends=True)
    ledger_file.write_text("".join(lines[:1] + lines[2:]))
    complete(opened(), runs_dir, jobs=1)
    assert len(results_in(runs_dir)) == 1
    assert ledger_file.read_text() == finished

    assert not opened(replace(protocol, overrides=(*TINY, "training.lr=0.1")))["sim"].ledger.rows


def test_a_failed_run_leaves_no_number(tmp_path):
    protocol = Protocol(decays={"mf": (-1,)}, seeds={"mf": 1}, overrides=tuple(TINY))
    study = {"sim": Results.open("sim", protocol, tmp_path)}
    with pytest.raises(RunError, match="1 runs failed"):
        complete(study, tmp_path / "runs", jobs=1)
    assert list(study["sim"].ledger.rows) == [StudyRun("sim", "pop")]
    assert [run.model for run in missing(study)] == ["mf"]
