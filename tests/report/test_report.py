import json
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

from ccfexp.errors import DataError, SettingError
from ccfexp.report.build import build_report
from ccfexp.report.comparison import correlations
from ccfexp.report.document import Document
from ccfexp.report.output import write_document
from tests.helpers import collected, command, run
from tests.wandb_files import offline_runs


def edit(runs, pattern, change):
    for path in runs.glob(f"sim/{pattern}/result.json"):
        result = json.loads(path.read_text())
        change(result)
        path.write_text(json.dumps(result))


def results_of(runs):
    document = build_report(collected(runs))
    tables = [table for table in document.tables if table.name.endswith("_results")]
    return document, [table.data.set_index(["method", "metric"]) for table in tables]


def test_the_command_writes_every_format(runs, tmp_path):
    done = command("logger=wandb", module="ccfexp.report", cwd=tmp_path)
    out, frame = tmp_path / "report", collected(runs).frame()
    mean = f"{frame[frame['framework.name'] == 'original']['test/ndcg@10'].mean():.4f}"
    page = (out / "index.html").read_text()
    for text in (
        done.stdout,
        page,
        (out / "report.md").read_text(),
        (out / "sim_results.tex").read_text(),
    ):
        assert mean in text
    assert f"{pd.read_csv(out / 'sim_results.csv')['mean'][0]:.4f}" == mean
    figures = {path.stem for path in out.glob("*.pdf")}
    assert figures == {"sim_gains", "sim_omega", "sim_paradox_1", "sim_paradox_2", "sim_tradeoff"}
    assert re.findall(r'src="(\w+):', page) == ["data"] * 5
    assert any(key.startswith("sim_results") for key in offline_runs(out)[0].history[0])
    if shutil.which("pdflatex"):
        subprocess.run(
            ["pdflatex", "-halt-on-error", "report.tex"], cwd=out, check=True, capture_output=True
        )


def test_a_method_against_itself_gets_no_star(runs):
    _, (table,) = results_of(runs)
    assert table.loc["ips"][:2][["change", "p_holm"]].values.tolist() == [[0, 1]] * 2


def test_a_real_gain_gets_a_star(runs):
    for path in runs.glob("sim/mf-ips-*/per_user.parquet"):
        per_user = pd.read_parquet(path)
        per_user["ndcg@10"] += np.linspace(0, 0.1, len(per_user))
        per_user.to_parquet(path)
    document, (table,) = results_of(runs)
    assert table.loc["ips", "ndcg@10"].change == pytest.approx(0.05)
    assert str(document.tables[1].rows[1][3]).endswith("%*)")


@pytest.mark.parametrize("winner", [0.1, 3])
def test_the_setting_is_chosen_on_validation_and_never_on_test(runs, winner):
    def opposed(result):
        wins = result["config"]["framework"]["omega"] == winner
        result["valid"]["ndcg@10"], result["test"]["ndcg@10"] = (0.9, 0.1) if wins else (0.1, 0.9)

    edit(runs, "mf-ccf_d1-*", opposed)
    assert results_of(runs)[1][0].loc["ccf_d1", "ndcg@10"]["mean"] == pytest.approx(0.1)


def test_missing_failed_and_unfinished_runs_are_flagged(runs):
    def fail(result):
        del result["valid"], result["test"]
        result.update(status="failed", error="it broke")

    edit(runs, "mf-macr-seed1-*", fail)
    next(runs.glob("sim/mf-ips-seed2-*/result.json")).unlink()
    document, (table,) = results_of(runs)
    notes = " ".join(document.notes)
    for expected in ("it broke", "macr is missing seeds [1]", "Unfinished: mf-ips-seed2"):
        assert expected in notes
    assert table.loc["macr", "ndcg@10"].seeds == 2
    assert table.loc["ips", "ndcg@10"].change == 0  # paired over the seeds that both have


@pytest.mark.parametrize(
    "change", ["data_seed=1", "dataset.candidates=20", "evaluation.paradox.k=5", ""]
)
def test_other_data_or_code_is_never_averaged_in(runs, change):
    before = results_of(runs)[1][0]
    run(runs, "model=mf", "seed=7", *change.split())
    if not change:
        edit(runs, "*-seed7-*", lambda result: result["code"].update(package="0" * 16))
    document, tables = results_of(runs)
    assert len({table.title for table in document.tables}) == len(document.tables)
    assert sorted(table.equals(before) for table in tables) == [False, True]


def test_correlations_match_the_definition():
    gains, drops = [0.01, 0.03, 0.02, 0.05], [0.1, 0.2, 0.4, 0.3]
    rows = [
        ["m", method, metric, change]
        for method, (gain, drop) in enumerate(zip(gains, drops, strict=True))
        for metric, change in {"a": 0.0, "b": 2 * gain, "p": -drop}.items()
    ]
    table = pd.DataFrame(rows, columns=["model", "method", "metric", "relative_change"])
    assert correlations(table, ["a", "b"], ["p"]).correlation[0] == pytest.approx(7**-0.5)


def test_nothing_to_report_and_foreign_files_are_errors(tmp_path):
    with pytest.raises(DataError, match="no finished run"):
        build_report(collected(tmp_path))
    (tmp_path / "report.tex").write_text("my paper")
    with pytest.raises(SettingError, match="not from an earlier report"):
        write_document(Document("A"), tmp_path)
    assert (tmp_path / "report.tex").read_text() == "my paper"
