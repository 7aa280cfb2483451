"""Damaged files, kills and what they leave behind."""

import os
import signal
import subprocess
import sys

import pytest

from ccfexp import api
from ccfexp.data.sources.simulator import Simulator
from ccfexp.errors import RunError
from ccfexp.evaluation.split import SplitEvaluation
from ccfexp.frameworks.base import Framework
from ccfexp.training.epochs import EpochKeeper
from tests.helpers import TINY, command, results_in, run, same_weights, weights


def cut(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def scrambled(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2 :: 997] = bytes(255 - b for b in content[len(content) // 2 :: 997])
    with path.open("r+b") as file:
        file.write(content)


@pytest.mark.parametrize("damage", [cut, scrambled, lambda path: path.write_bytes(b"")])
def test_a_damaged_cache_entry_is_rebuilt_and_harms_no_run(tmp_path, damage):
    first = run(tmp_path, "model=pop")
    lists = api.recommend(first.folder.path)
    damage(*tmp_path.glob(".cache/*.npz"))
    assert run(tmp_path, "model=pop", "seed=1").result["test"] == first.result["test"]
    assert api.recommend(first.folder.path).equals(lists)


@pytest.mark.parametrize("damage", [cut, scrambled])
def test_a_damaged_resume_point_starts_again(tmp_path, monkeypatch, damage):
    whole, end_epoch = run(tmp_path / "whole", "model=mf"), EpochKeeper.on_train_epoch_end

    def interrupted(*arguments):
        end_epoch(*arguments)
        raise SystemExit

    with monkeypatch.context() as patch:
        patch.setattr(EpochKeeper, "on_train_epoch_end", interrupted)
        with pytest.raises(KeyboardInterrupt):
            run(tmp_path / "cut", "model=mf")
    damage(*tmp_path.glob("cut/*/*/last.ckpt"))
    assert same_weights(weights(run(tmp_path / "cut", "model=mf")), weights(whole))


@pytest.mark.parametrize("name", ["best.pt", "data.npz", "per_user.parquet", "result.json"])
@pytest.mark.parametrize("damage", [cut, os.unlink])
def test_a_run_that_is_not_whole_is_not_finished(tmp_path, name, damage):
    first = run(tmp_path, "model=mf", "trainer.max_epochs=1")
    damage(first.folder / name)
    with pytest.raises(RunError, match=name):
        api.load_run(first.folder.path)
    again = run(tmp_path, "model=mf", "trainer.max_epochs=1")
    assert (again.reused, again.result["test"]) == (False, first.result["test"])


def test_a_newer_format_is_never_replaced(tmp_path):
    (result := (run(tmp_path, "model=pop").folder / "result.json")).write_text('{"format": 99}')
    with pytest.raises(RunError, match="upgrade"):
        run(tmp_path, "model=pop")
    assert "99" in result.read_text()


@pytest.mark.parametrize(
    ("owner", "step"),
    [
        (Simulator, "read"),
        (Framework, "objective"),
        (SplitEvaluation, "rank"),
        (SplitEvaluation, "lists_by"),  # only in the test
    ],
)
def test_sigterm_stops_a_run_at_any_stage(tmp_path, monkeypatch, owner, step):
    method, before = getattr(owner, step), signal.getsignal(signal.SIGTERM)

    def terminated(*arguments):
        os.kill(os.getpid(), signal.SIGTERM)
        return method(*arguments)

    monkeypatch.setattr(owner, step, terminated)
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path, "model=mf")
    assert (results_in(tmp_path), signal.getsignal(signal.SIGTERM)) == ([], before)


def test_the_next_command_clears_what_a_killed_one_left(tmp_path):
    finished = run(tmp_path, "model=pop")
    dying = (
        "import os, sys, pathlib; from ccfexp.files import atomic_path\n"
        "with atomic_path(pathlib.Path(sys.argv[1])) as scratch: scratch.touch(); os._exit(0)"
    )
    for path in (
        tmp_path / ".cache/other.npz",
        tmp_path / "out/recs.csv",
        (finished.folder / "data.npz"),
    ):
        subprocess.run([sys.executable, "-c", dying, path], check=True)
    assert len(list(tmp_path.rglob(".partial-*"))) == 3
    run(tmp_path, "model=pop")
    run(tmp_path, "model=pop", "seed=1")
    line = [f"run={finished.folder.path}", "out=out/recs.csv"]
    command(*line, module="ccfexp.recommend", cwd=tmp_path)
    assert not list(tmp_path.rglob(".partial-*"))


def test_caveats_are_shown_in_sweeps_and_for_finished_runs(tmp_path):
    settings = [*TINY, "dataset.users=25", "model=mf", "framework=ips"]
    swept = command("-m", *settings, "framework.eta=0,1", cwd=tmp_path).stdout
    assert "framework.eta=0): The framework changed nothing" in swept
    assert swept.count("test users: too few") == 1
    again = command(*settings, "framework.eta=0", cwd=tmp_path).stdout
    for text in ("Already finished", "changed nothing", "test users: too few"):
        assert text in again
