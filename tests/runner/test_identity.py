import shutil

import pytest

from ccfexp.gating.command import COMMAND as GATING
from ccfexp.runner import identity
from ccfexp.runner.recommendation import COMMAND
from tests.helpers import ROOT


@pytest.mark.parametrize(
    ("file", "changed"),
    [
        ("data/splits.py", [True, True, True]),
        ("frameworks/ccf.py", [True, True, False]),
        ("data/tables/table.py", [False, True, True]),
        ("report/tables.py", [False, False, False]),
    ],
)
def test_an_edit_to_the_package_renews_the_runs_that_it_can_change(
    tmp_path, monkeypatch, file, changed
):
    def identities():
        own_file = ["dataset=file", f"dataset.path={ROOT}/examples/ratings.csv"]
        cases = [(COMMAND, []), (COMMAND, own_file), (GATING, [])]
        return [c.plan(c.compose(settings)).fingerprints.identity for c, settings in cases]

    before = identities()
    copy = shutil.copytree(identity.PACKAGE_DIR, tmp_path / "ccfexp")
    (copy / file).write_text((copy / file).read_text() + "EDITED = True\n")
    monkeypatch.setattr(identity, "PACKAGE_DIR", copy)
    monkeypatch.setattr(identity, "_code_digest", identity._code_digest.__wrapped__)
    assert [old != new for old, new in zip(before, identities(), strict=True)] == changed
