import os
import subprocess
import sys
import sysconfig

import pytest

from tests.helpers import ROOT, TINY, command, results_in


def test_help_teaches_without_importing_torch(tmp_path):
    done = command("--help", cwd=tmp_path, env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert not [line for line in done.stderr.splitlines() if line.endswith((" torch", " pandas"))]
    for group in ("dataset", "model", "framework", "loss", "logger", "experiment"):
        for option in (ROOT / "conf" / group).glob("*.yaml"):
            assert option.stem in done.stdout


@pytest.mark.parametrize(
    ("setting", "message"), [("sed=1", "Did you mean 'seed'"), ("dataset=ml10k", "ml100k")]
)
def test_a_mistake_gives_one_line(tmp_path, setting, message):
    done = command(setting, cwd=tmp_path, check=False)
    assert done.returncode == 2
    assert message in done.stderr
    assert len(done.stderr.splitlines()) == 1
    assert not list(tmp_path.iterdir())


def test_torch_starts_with_threads_that_yield_on_a_busy_machine():
    env = {name: value for name, value in os.environ.items() if name != "GOMP_SPINCOUNT"}
    line = [sys.executable, "-c", "import ccfexp.models"]
    done = subprocess.run(
        line, env=env | {"OMP_DISPLAY_ENV": "VERBOSE"}, capture_output=True, text=True
    )
    if "GOMP_SPINCOUNT" not in done.stderr:
        pytest.skip("this torch does not use GNU OpenMP")
    assert "GOMP_SPINCOUNT = '1000'" in done.stderr


def test_an_own_config_folder_adds_choices(tmp_path):
    (tmp_path / "mine" / "experiment").mkdir(parents=True)
    (tmp_path / "mine" / "experiment" / "long.yaml").write_text("# @package _global_\nseed: 77\n")
    done = command("--config-dir", "mine", "experiment=long", "--cfg", "job", cwd=tmp_path)
    assert "seed: 77" in done.stdout


def test_the_wheel_runs_the_headline_command_anywhere(tmp_path):
    def python(*arguments):
        subprocess.run(
            [sys.executable, "-m", *map(str, arguments)], check=True, capture_output=True
        )

    python("build", "--no-isolation", "--outdir", tmp_path, ROOT)
    site, elsewhere = tmp_path / "site", tmp_path / "elsewhere"
    python("pip", "install", "--no-deps", "--no-index", "--target", site, *tmp_path.glob("*.whl"))
    elsewhere.mkdir()
    # Without `site`, the checkout's editable install is out of sight.
    done = subprocess.run(
        [sys.executable, "-S", "-m", "ccfexp", "model=gru4rec", "framework=ccf_r1r", *TINY],
        cwd=elsewhere,
        env={"PYTHONPATH": f"{site}:{sysconfig.get_path('purelib')}", "OMP_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    (result,) = results_in(elsewhere / "runs")
    assert f"{result['test']['ndcg@10']:.4f}" in done.stdout
    assert f"Run folder: {elsewhere / 'runs' / 'sim'}" in done.stdout
    assert "Epoch 3/3" in done.stderr
    assert "warn" not in done.stderr.lower()
    assert [path.name for path in elsewhere.iterdir()] == ["runs"]
