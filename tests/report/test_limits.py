"""What a report may claim, what it must say beside a table, and what damage it survives."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from ccfexp import api
from ccfexp.evaluation.paradox import exposure_matrix, paradox_curve
from ccfexp.evaluation.settings import ParadoxSettings
from ccfexp.report.build import build_report
from ccfexp.report.output import print_document, write_document
from ccfexp.report.statistics import paired_p_value
from tests.gating.test_runs import gate
from tests.helpers import collected
from tests.report.test_report import edit, results_of


def cells_of(document, suffix, method):
    (table,) = (table for table in document.tables if table.name == f"sim_{suffix}")
    (row,) = (row for row in table.cells() if row[1].text == method)
    return dict(zip(table.header, row, strict=True))


def with_paradox_of_tastes(runs, labelling, difference=0.0):
    """The Original and MACR each get tastes of their own, which a seed barely changes."""
    codes = np.random.default_rng(labelling).integers(2, size=90)
    nobody, excess = exposure_matrix([], [], 90, 40), []

    def measure(result):
        macr = result["config"]["framework"]["name"] == "macr"
        rng = np.random.default_rng(macr + 100)
        scores = rng.normal(size=(90, 2)) @ rng.normal(size=(2, 40)) + 2 * rng.normal(size=40)
        scores += macr * difference * rng.normal(size=(2, 40))[codes]
        scores += np.random.default_rng(result["config"]["seed"]).normal(0, 0.01, scores.shape)
        lists = np.argsort(-scores)[:, :10]
        curve = paradox_curve(lists, {"gender": codes}, nobody, [10], ParadoxSettings(), 0, 10)
        result["test"] |= curve.flat(10)
        excess.append((macr, result["config"]["seed"], result["test"]["paradox_excess/gender"]))

    edit(runs, "mf-[om]*", measure)
    theirs, ours = np.array(sorted(excess))[:, 2].reshape(2, 3)
    return build_report(collected(runs)), paired_p_value((ours - theirs)[:, None])


def test_a_random_attribute_gets_no_star_though_the_seeds_agree(runs):
    for folder in runs.glob("sim/mf-[ic]*"):
        shutil.rmtree(folder)
    reports = [with_paradox_of_tastes(runs, labelling) for labelling in range(10)]
    assert sum(p < 0.05 for _, p in reports) >= 5
    cells = [cells_of(document, "null", "macr")["paradox_excess/gender"] for document, _ in reports]
    assert sum("*" in cell.detail for cell in cells) <= 1


def test_only_a_real_excess_with_its_interval_gets_a_star(runs):
    document, _ = with_paradox_of_tastes(runs, 0, difference=4)
    assert "*" in cells_of(document, "null", "macr")["paradox_excess/gender"].detail
    assert "paradox_null/gender" in cells_of(document, "results", "macr")
    for method in ("original", "ips", "macr", "ccf_d1"):
        for key, cell in cells_of(document, "results", method).items():
            assert not (key.startswith("paradox") and (cell.best or "*" in cell.detail))

    def forget(result):
        for key in ("paradox_p", "paradox_excess_low", "paradox_excess_high"):
            del result["test"][f"{key}/gender"]

    edit(runs, "mf-original-*", forget)
    document = build_report(collected(runs))
    assert "*" not in cells_of(document, "null", "macr")["paradox_excess/gender"].detail
    assert "mf original on sim (simulated): These runs hold no" in " ".join(
        document.tables[1].caveats
    )


def test_caveats_stand_beside_the_tables_in_every_format(runs, tmp_path, capsys):
    edit(runs, "*", lambda result: result.update(caveats=["All times are equal."]))
    edit(runs, "mf-macr-*", lambda result: result["caveats"].append("Likes were dropped."))
    document = build_report(collected(runs))
    print_document(document, document.tables)
    write_document(replace(document, parts=document.tables), tmp_path / "out")
    printed = capsys.readouterr().out
    for caveat in (
        "sim (simulated): All times are equal.",
        "mf macr on sim (simulated): Likes were dropped.",
        "mf ips on sim (simulated): The method changed nothing",
    ):
        assert printed.count(f"\n{caveat}") == 1
        for name in ("index.html", "report.md", "sim_results.tex", "sim_results.csv"):
            assert caveat in (tmp_path / "out" / name).read_text()


def test_few_test_users_get_no_interval_and_no_star(runs):
    for path in runs.glob("sim/*/per_user.parquet"):
        per_user = pd.read_parquet(path)[:5]
        per_user["ndcg@10"] += "mf-ips" in path.parent.name
        per_user.to_parquet(path)
    edit(runs, "*", lambda result: result["counts"].update(test_users=5))
    document, (table,) = results_of(runs)
    assert table[["interval", "p", "p_holm"]].isna().all(axis=None)
    assert not set("±*") & set(str([table.rows for table in document.tables]))
    assert "Only 5 test users" in document.tables[0].caveats[0]


def test_identical_values_get_no_interval(runs):
    edit(runs, "mf-macr-*", lambda result: result["test"].update({"hit@1": 0.1}))
    document, (table,) = results_of(runs)
    assert "±" not in cells_of(document, "results", "macr")["hit@1"].detail
    assert np.isnan(table.loc["macr", "hit@1"].interval)


def test_the_metric_that_chose_the_epoch_leads(runs):
    assert results_of(runs)[0].tables[1].header[3:5] == ["ndcg@10", "hit@1"]
    edit(runs, "*", lambda result: result.update(monitor="full/ndcg@10"))
    header = results_of(runs)[0].tables[1].header
    assert header[3:7] == ["full/ndcg@10", "full/hit@1", "ndcg@10", "hit@1"]


def cut(path):
    path.write_bytes(path.read_bytes()[:-40])


def without(key):
    return lambda path: path.write_text(json.dumps(json.loads(path.read_text()) | {key: {}}))


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        *((name, cut) for name in ("per_user.parquet", "paradox_curve.parquet", "result.json")),
        ("per_user.parquet", lambda path: path.unlink()),
        ("paradox_curve.parquet", lambda path: path.unlink()),
        ("per_user.parquet", lambda path: pd.read_parquet(path)[1:].to_parquet(path)),
        ("result.json", lambda path: path.write_text("[1]")),
        ("result.json", lambda path: path.write_text('{"format": 1}')),
        *(("result.json", without(key)) for key in ("test", "config", "code", "counts")),
    ],
)
def test_a_damaged_run_is_flagged_and_enters_no_table(runs, name, damage):
    (path,) = runs.glob(f"sim/mf-macr-seed1-*/{name}")
    damage(path)
    document, (table,) = results_of(runs)
    assert document.notes[0].startswith("Damaged")
    assert str(path) in document.notes[0]
    assert table.loc["macr", "ndcg@10"].seeds == 2
    assert api.results(runs)["status"].value_counts().to_dict() == {"finished": 14, "damaged": 1}


def test_damage_before_an_intact_footer_is_flagged_too(runs):
    (path,) = runs.glob("sim/mf-macr-seed1-*/per_user.parquet")
    content = path.read_bytes()
    path.write_bytes(content[:4] + bytes(4000) + content[4004:])
    document, (table,) = results_of(runs)
    assert str(path) in document.notes[0]
    assert table.loc["macr", "ndcg@10"].seeds == 2


def test_a_cost_curve_that_is_cut_short_is_flagged(tmp_path):
    path = gate(tmp_path, "objective=show_all").folder / "cost_curve.csv"
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:-1]))
    document = build_report(collected(tmp_path))
    assert str(path) in document.notes[0]
    assert [row[1] for row in document.tables[0].rows] == ["naive"]
