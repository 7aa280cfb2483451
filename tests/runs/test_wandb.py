from pathlib import Path

from ccfexp.config.settings import LoggerSettings
from ccfexp.store.wandb_access import start_run
from tests.helpers import run
from tests.wandb_files import offline_runs


def test_a_run_is_mirrored_once(tmp_path):
    for _ in range(2):
        outcome = run(tmp_path, "framework=ccf_r1r", "framework.omega=0.5", "logger=wandb")
    (mirror,) = offline_runs(tmp_path)
    assert (mirror.config["framework/omega"], mirror.config["model/name"]) == (0.5, "gru4rec")
    assert [row["valid/paradox/gender"] for row in mirror.history] == [
        row["valid/paradox/gender"] for row in outcome.folder.read_epochs()
    ]
    assert mirror.summary["test/ndcg@10"] == outcome.result["test"]["ndcg@10"]
    assert mirror.exit_code == 0


def test_a_local_run_can_be_mirrored_later(tmp_path):
    run(tmp_path, "model=mf")
    assert offline_runs(tmp_path) == []
    assert run(tmp_path, "model=mf", "logger=wandb").reused
    assert len(offline_runs(tmp_path)[0].history) == 3


def test_a_relative_folder_is_the_callers_though_the_service_started_elsewhere(
    tmp_path, monkeypatch
):
    for name in ("first", "second"):
        (tmp_path / name / "out").mkdir(parents=True)
        monkeypatch.chdir(tmp_path / name)
        with start_run(LoggerSettings(name="wandb"), Path("out")) as mirror:
            mirror.log({"place": name})
        assert offline_runs(tmp_path / name)[0].history[0]["place"] == name
