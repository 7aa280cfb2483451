"""Everything else that a user waits for, as whole processes, small and large.

python -m benchmarks.waits [small] [headline] [scale] [tuning] [large]
"""

import json
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import numpy as np
import torch

from benchmarks.common import ml1m, run, show, timed_command
from ccfexp.api import Run
from ccfexp.data.sources.simulator import Simulator
from ccfexp.frameworks.counterfactuals import nearest_neighbours
from ccfexp.frameworks.exposure import fit_exposure

Row = tuple[str, float, float | None]
TINY = ("dataset.users=60", "dataset.items=70", "trainer.max_epochs=1", "model=mf")
LARGE = {"users": 200_000, "items": 50_000, "visits": 51, "random_items": 0}


def only_run(folder: Path) -> Run:
    (result,) = folder.glob("runs/*/*/result.json")
    return Run(result.parent)


def small(folder: Path) -> Iterator[Row]:
    def timed(name: str, module: str, *arguments: object, fails: bool = False) -> Row:
        return name, *timed_command(module, *arguments, folder=folder, fails=fails)

    yield timed("--help", "ccfexp", "--help")
    yield timed("A mistyped choice or key", "ccfexp", "trainer.max_epochs=x", fails=True)
    yield timed(
        "A framework setting out of range",
        "ccfexp",
        "framework=ccf_d1",
        "framework.k=0",
        fails=True,
    )
    yield timed("make run's experiment", "ccfexp", "framework=ccf_r1r")
    yield timed("The same, already finished", "ccfexp", "framework=ccf_r1r")
    finished = only_run(folder)
    yield timed(
        "Recommend from it", "ccfexp.recommend", f"run={finished.path}", "k=50", "out=recs.csv"
    )
    Simulator().read({}, 0).users.to_csv(folder / "users.csv", index_label="user")
    yield timed("Audit those lists", "ccfexp.audit", "recommendations=recs.csv", "users=users.csv")

    one, many = (
        timed("", "ccfexp", "-m", *TINY, f"runs_dir=sweep{n}", f"seed=range({n})") for n in (1, 41)
    )
    yield "A sweep's time for each tiny job", (many[1] - one[1]) / 40, None
    again = timed("", "ccfexp", "-m", *TINY, "runs_dir=sweep41", "seed=range(41)")
    yield "Repeating that finished sweep of 41 jobs", *again[1:]

    for number in range(500):
        copy = shutil.copytree(finished.path, folder / f"many/{number}", copy_function=os.link)
        result = json.loads((copy / "result.json").read_text())
        result["config"]["seed"] = number % 10
        result["config"]["framework"] |= {"name": f"ccf_{number // 50}", "omega": number // 10 % 5}
        (copy / "result.json").unlink()
        (copy / "result.json").write_text(json.dumps(result))
    yield timed("A report over 500 runs", "ccfexp.report", "runs_dir=many")


def headline(folder: Path) -> Iterator[Row]:
    measured = timed_command(
        "ccfexp", "dataset=ml100k", "model=gru4rec", "framework=ccf_r1r", folder=folder
    )
    quality = only_run(folder).result["test"]["ndcg@10"]
    yield f"GRU4Rec with R1r on ML-100K (test nDCG@10 {quality:.4f})", *measured


def scale(folder: Path) -> Iterator[Row]:
    sparse = ["dataset.users=30000", "dataset.items=30000", "dataset.visits=20"]
    sets = {
        "ML-100K": ["dataset=ml100k"],
        "ML-1M": ml1m(folder),
        "30,000 simulated users and items": [*sparse, "dataset.random_items=0"],
    }
    for model in ("gru4rec", "mf"):
        for name, settings in sets.items():
            record = run(folder, *settings, f"model={model}", "trainer.max_epochs=3")
            rows, likes = record.folder.read_epochs(), record.result["counts"]["train"]
            train, valid = (
                median(r[f"seconds/{part}"] for r in rows) for part in ("train", "valid")
            )
            label = f"{model} on {name}, a million likes (validation {valid / train:.0%} more)"
            yield label, train / likes * 1e6, None


def tuning(folder: Path) -> Iterator[Row]:
    """What the settings of the garbage collector and of glibc's allocator buy."""
    undone = {
        "as it is": "",
        "without the collector's settings": "gc.set_threshold = gc.freeze = lambda *values: None",
        "without the allocator's settings": "platform.libc_ver = lambda: ('', '')",
    }
    for number, (name, line) in enumerate(undone.items()):
        script = (
            f"import gc, platform, runpy\n{line}\nrunpy.run_module('ccfexp', run_name='__main__')"
        )
        (folder / f"variant{number}.py").write_text(script)
        settings = [
            "dataset=ml100k",
            "model=sasrec",
            "training.batch_size=8192",
            f"runs_dir={number}",
        ]
        measured = timed_command(
            f"variant{number}", *settings, "trainer.max_epochs=5", folder=folder
        )
        yield f"Five epochs of SASRec, {name}", *measured


def large(folder: Path) -> Iterator[Row]:
    tables = Simulator(**LARGE).read({}, 0)
    rows = len(tables.interactions)
    tables.interactions.to_csv(folder / "log.csv", index=False)
    tables.users.to_csv(folder / "users.csv", index_label="user")
    del tables
    files = ("dataset=file", "dataset.path=log.csv", "dataset.users_path=users.csv")
    yield (
        f"{rows:,} rows from CSV: GRU4Rec for one epoch, and all metrics",
        *timed_command("ccfexp", *files, "trainer.max_epochs=1", folder=folder),
    )
    finished = only_run(folder)
    for part, name in {
        "data": "reading and splitting",
        "prepare": "choosing starting weights",
        "train": "training",
        "evaluate": "validation and test",
    }.items():
        yield f"... of which {name}", finished.result["seconds"][part], None
    (epoch,) = finished.epochs().to_dict("records")
    yield "... of which validation alone", epoch["seconds/valid"], None
    yield (
        "Recommend 50 items to each of its users",
        *timed_command(
            "ccfexp.recommend", f"run={finished.path}", "k=50", "out=recs.csv", folder=folder
        ),
    )
    yield (
        "Audit those lists",
        *timed_command(
            "ccfexp.audit", "recommendations=recs.csv", "users=users.csv", folder=folder
        ),
    )

    dataset, started = finished.dataset, time.perf_counter()
    nearest_neighbours(
        torch.as_tensor(np.random.default_rng(0).random((LARGE["items"], 64), np.float32))
    )
    yield "R1n's neighbour search over its items", time.perf_counter() - started, None
    started = time.perf_counter()
    fit_exposure(dataset.training_log(), dataset.sizes, 20, 0)
    yield "DCF's exposure fit", time.perf_counter() - started, None


if __name__ == "__main__":
    parts = {part.__name__: part for part in (small, headline, scale, tuning, large)}
    for part in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as folder:
            rows = [
                [name, f"{seconds:.2f}", memory and f"{memory:.2f}"]
                for name, seconds, memory in parts[part](Path(folder))
            ]
        show(f"waits_{part}", ["Work", "Seconds", "Peak GB"], rows)
