"""The docs and the presets say what the committed results say.

Nothing here trains, so nothing here tests a method. `python -m paper only=check` says whether
the results are those of today's code.
"""

import numpy as np
import pytest

from benchmarks.common import KEPT
from ccfexp.recsys.command import COMMAND
from paper import page
from paper.design import FULL, named
from paper.presets import TUNED_BY, best
from paper.results import COMMITTED, Results
from tests.helpers import load


@pytest.fixture(scope="module")
def results():
    return Results(COMMITTED)


def test_the_pages_and_presets_show_the_results(results):
    assert set(results.verdicts["comparison"]) == {comparison.name for comparison in FULL}
    assert not list(page.outdated(results))
    texts = "".join(path.read_text(encoding="utf-8") for path in page.PAGES)
    shown = {name for names in page.MARKED.findall(texts) for name in names.split()}
    made = {table.name for table in page.study_document(results).tables}
    assert shown == made | {path.stem for path in KEPT.glob("*.csv")}


@pytest.mark.parametrize(("experiment", "dataset"), TUNED_BY)
def test_the_plain_commands_train_as_the_studys_winners_did(results, experiment, dataset):
    split = ["dataset.split=intervened"] * (experiment == "intervened")
    for comparison in named(TUNED_BY[experiment, dataset]):
        rows = results.of(comparison).query("model == @comparison.model")
        fixed = [s for s in comparison.settings if not s.startswith(("search.", "evaluation."))]
        # A winner at its defaults is the one that could inherit the Original's preset.
        some = rows.sort_values("settings").iloc[[0, -1]]
        for row in some.itertuples():
            choices = [f"dataset={dataset}", f"model={row.model}", f"framework={row.method}"]
            plain = COMMAND.compose([*choices, *split])
            studied = COMMAND.compose(
                ["experiment=untuned", *choices, *fixed, *row.settings.split()]
            )
            for section in ("model", "framework", "training"):
                assert plain[section] == studied[section], choices


@pytest.mark.parametrize(("dataset", "source"), [("coat", "coat_paper"), ("sim", "ml100k")])
def test_best_takes_the_best_row_and_other_data_borrows_ml100ks(results, dataset, source):
    for row in best(results, source).itertuples():
        choices = [f"dataset={dataset}", f"model={row.model}"]
        own = [f"framework={row.method}", *row.settings.split()]
        expected = COMMAND.compose(["experiment=untuned", *choices, *own])
        assert COMMAND.compose(["experiment=best", *choices]) == expected


def test_a_framework_outside_the_study_trains_as_the_tuned_original():
    original, other = (
        COMMAND.compose(["dataset=coat", "model=mf", f"framework={name}"])["training"]
        for name in ("original", "pda")
    )
    assert other == original != COMMAND.compose(["model=mf"])["training"]


def test_plain_coat_is_tuned_on_its_own_validation_rows(tmp_path, real_data):
    shipped, tuned_on = (
        load(tmp_path, real_data("coat"), f"dataset={name}")
        for name in ("coat", TUNED_BY["tuned", "coat"])
    )
    assert np.array_equal(shipped.train_end, tuned_on.train_end)
    for part in ("targets", "negatives"):
        ours, theirs = getattr(shipped.valid, part), getattr(tuned_on.valid, part)
        assert np.array_equal(ours.offsets, theirs.offsets)
        assert np.array_equal(ours.values, theirs.values)


def test_own_settings_beat_the_presets():
    typed = ["dataset=coat", "model=mf", "training.weight_decay=7"]
    config = COMMAND.compose([*typed, "experiment=best", "framework=ips", "framework.eta=0.7"])
    assert config["training"]["weight_decay"] == 7
    assert (config["framework"]["name"], config["framework"]["eta"]) == ("ips", 0.7)
    paper = COMMAND.compose(["dataset=coat", "model=mf", "experiment=paper"])
    assert paper["training"]["weight_decay"] == 1e-5
