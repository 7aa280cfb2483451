import subprocess
import sys

import pytest

from tests.helpers import ROOT


@pytest.mark.parametrize("minor", [10, 14])
def test_make_refuses_a_python_that_cannot_work_before_it_makes_anything(tmp_path, minor):
    pretending = f"import sys; sys.version_info = (3, {minor}, 0); exec(sys.argv[2])"
    (python := tmp_path / "python").write_text(
        f'#!/bin/sh\nexec {sys.executable} -c "{pretending}" "$@"\n'
    )
    python.chmod(0o755)
    arguments = ["make", "run", f"PYTHON={python}", f"VENV={tmp_path}/venv"]
    done = subprocess.run(arguments, cwd=ROOT, capture_output=True, text=True)
    assert f"needs Python 3.11 to 3.13, not 3.{minor}." in done.stderr
    assert (done.returncode, (tmp_path / "venv").exists()) == (2, False)
