import shutil

import pytest

from tests.helpers import run


@pytest.fixture(scope="session")
def swept(tmp_path_factory):
    folder = tmp_path_factory.mktemp("swept")
    methods = ["original", "ips framework.eta=0", "macr", "ccf_d1", "ccf_d1 framework.omega=3"]
    for method in methods:
        for seed in range(3):
            run(folder, "model=mf", f"seed={seed}", *f"framework={method}".split())
    return folder


@pytest.fixture
def runs(swept, tmp_path):
    return shutil.copytree(swept, tmp_path / "runs")
