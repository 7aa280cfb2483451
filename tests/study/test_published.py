"""The committed tables and presets are the ones that the committed runs give."""

import re

import numpy as np
import pytest

from ccfexp.config.presets import PRESETS
from ccfexp.recsys.command import COMMAND
from paper import page
from paper.blocks import Results
from paper.design import FULL
from paper.presets import TUNED_BY, presets
from paper.schedule import missing
from tests.helpers import load


@pytest.fixture(scope="module")
def study():
    return {name: Results.open(name, protocol, page.RESULTS) for name, protocol in FULL.items()}


def test_the_pages_show_the_ledgers(study):
    assert not missing(study)
    document = page.study_document(study)
    texts = [path.read_text(encoding="utf-8") for path in page.PAGES]
    assert [page.filled(text, document) for text in texts] == texts
    shown = set(re.findall(r"<!-- table (\w+) -->", "".join(texts)))
    assert shown == {table.name for table in document.tables}


def test_the_presets_are_the_choices(study):
    assert PRESETS.read_text() == presets({name: part.design for name, part in study.items()})


def as_studied(row, dataset):
    choices = [f"dataset={dataset}", f"model={row.model}", f"framework={row.framework}"]
    return COMMAND.compose(["experiment=untuned", *choices, *row.settings.split()])


@pytest.mark.parametrize("dataset", TUNED_BY)
def test_the_plain_commands_have_the_chosen_settings(study, dataset):
    design = study[TUNED_BY[dataset]].design
    for model, framework in zip(design.models, ("ccf_d1", "macr", "original"), strict=True):
        plain = COMMAND.compose([f"dataset={dataset}", f"model={model}", f"framework={framework}"])
        assert plain == as_studied(design.chosen(model, framework), dataset)
    for model in design.protocol.seeds:
        best = COMMAND.compose([f"dataset={dataset}", f"model={model}", "experiment=best"])
        assert best == as_studied(design.best(model), dataset)


def test_other_data_borrows_the_best_of_ml100k(study):
    config = COMMAND.compose(["experiment=best", "model=gru4rec"])
    assert config == as_studied(study["ml100k"].design.best("gru4rec"), "sim")


@pytest.mark.parametrize("dataset", [name for name in TUNED_BY if name.startswith("coat")])
def test_coat_is_tuned_on_its_own_validation_rows(tmp_path, real_data, dataset):
    folder, studied = real_data("coat"), TUNED_BY[dataset]
    shipped = load(tmp_path, folder, f"dataset={dataset}")
    tuned_on = load(tmp_path, folder, f"dataset={studied}", *FULL[studied].overrides)
    assert np.array_equal(shipped.train_end, tuned_on.train_end)
    for part in ("targets", "negatives"):
        ours, theirs = getattr(shipped.valid, part), getattr(tuned_on.valid, part)
        assert np.array_equal(ours.offsets, theirs.offsets)
        assert np.array_equal(ours.values, theirs.values)


def test_own_settings_beat_the_presets():
    named = ["dataset=coat", "model=mf", "training.weight_decay=7"]
    config = COMMAND.compose([*named, "experiment=best", "framework=ips", "framework.eta=0.7"])
    assert config["training"]["weight_decay"] == 7
    assert (config["framework"]["name"], config["framework"]["eta"]) == ("ips", 0.7)
    paper = COMMAND.compose(["dataset=coat", "model=mf", "experiment=paper"])
    assert paper["training"]["weight_decay"] == 1e-5


def test_the_tuned_constraint_bites(study):
    for part in study.values():
        rows = [row for model in part.design.models for row in part.design.table_rows(model)]
        for row in rows:
            if row.framework.startswith("ccf"):
                assert part.setting(row).metric("train/hinge_active").mean() > 0.1, row
