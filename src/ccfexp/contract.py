"""Check what every model and framework pair must do, on data with a planted pattern.

python -m ccfexp.contract model._target_=my_model.py:MyModel [other settings]

It checks the model under every framework, or under the one that you name.
"""

import logging
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from ccfexp.cli.arguments import answer_help
from ccfexp.cli.process import short_errors
from ccfexp.config.presets import options_of
from ccfexp.console import results, show_log
from ccfexp.data.history import History
from ccfexp.data.sampling import torch_stream
from ccfexp.data.source import Source, Tables, numbered_rows
from ccfexp.errors import RunError
from ccfexp.frameworks.base import Framework
from ccfexp.frameworks.counterfactuals import add_noise
from ccfexp.recsys.command import COMMAND
from ccfexp.recsys.finished import Run
from ccfexp.seeds import numpy_stream

_USERS, _CLUSTERS, _CLUSTER_SIZE, _LIKES = 64, 4, 12, 10
_LEARNED = 0.5  # Hit@5; chance is about 0.13
_SETTINGS = (
    "trainer.max_epochs=14",
    "trainer.enable_progress_bar=false",
    "training.batch_size=64",
    "training.patience=null",
    "trainer.check_val_every_n_epoch=2",
)


@dataclass(frozen=True, kw_only=True)
class Planted(Source):
    """Each user likes items of one cluster, and dislikes some of the others."""

    monitor: ClassVar[str] = "ndcg@10"
    dislikes: int = 1

    def read(self, files: dict[str, Path], data_seed: int) -> Tables:
        rows = _LIKES + self.dislikes
        users, times = np.repeat(np.arange(_USERS), rows), np.tile(np.arange(rows), _USERS)
        orders = numpy_stream(data_seed).random((_USERS, _CLUSTER_SIZE)).argsort(1)
        disliked = times < self.dislikes
        clusters = (users + disliked * (1 + times % (_CLUSTERS - 1))) % _CLUSTERS
        items = clusters * _CLUSTER_SIZE + orders[users, times % _CLUSTER_SIZE]
        # Dislikes come first, or if there are many, between the likes.
        times = np.where(disliked, 2 * times - 5, 2 * (times - self.dislikes))
        return Tables(numbered_rows(users, items, np.where(disliked, 1, 5)).assign(time=times))


def check_contract(*overrides: str) -> list[str]:
    """Train the pair that these settings name on planted data, and list the promises it breaks."""
    with tempfile.TemporaryDirectory() as folder:
        try:
            first = _train(Path(folder, "first"), overrides)
            again = _train(Path(folder, "second"), [*overrides, "trainer.max_epochs=2"])
        except RunError as error:
            return [str(error)]
        broken = list(_broken_promises(first.module))
        if not _measurements(again).equals(_measurements(first)[:2]):
            broken.append("The same seed must give the same losses and validation metrics.")
    if (hit := first.result["test"]["hit@5"]) < _LEARNED:
        broken.append(f"It did not learn a planted pattern: Hit@5 is {hit:.2f}, under {_LEARNED}.")
    return broken


def _measurements(run: Run) -> pd.DataFrame:
    return run.epochs().filter(regex="^(train|valid)/").sort_index(axis=1)


def _train(runs_dir: Path, overrides: Sequence[str]) -> Run:
    config = COMMAND.compose([*_SETTINGS, *overrides])
    # A pointwise loss learns what to rank low only from dislikes.
    dislikes = _CLUSTER_SIZE if config["loss"].get("name") == "bce" else 1
    dataset = {"name": "planted", "_target_": "ccfexp.contract.Planted", "dislikes": dislikes}
    config |= {"runs_dir": str(runs_dir), "dataset": dataset}
    job = COMMAND.plan(config)
    return Run(COMMAND.run(job).folder.path, components=job.components)


@torch.no_grad()
def _broken_promises(trained: Framework) -> Iterator[str]:
    model, generator = trained.model, torch_stream(0)
    length, n_items = model.history_length, model.sizes.n_items
    users, catalogue = torch.arange(6), torch.arange(n_items)[None]
    present = torch.arange(length, 0, -1) <= torch.tensor([0, 1, 2, 3, length, length])[:, None]
    items = torch.randint(n_items, present.shape, generator=generator)
    history = History(items * present, present & (items % 5 > 0), present)
    picks = torch.randint(n_items, (len(users), 7), generator=generator)

    def scores() -> Tensor:
        return trained.rank_scores(users, history, catalogue)

    def alone(row: Tensor) -> Tensor:
        return trained.rank_scores(row, history.take(row), catalogue)

    def noise_matters() -> bool:
        state, noisy = model.encode(users, history), add_noise(history, 1, model.width, generator)
        moved = model.encode_counterfactual(users, noisy, history, state)
        same = torch.equal(model.score(state, catalogue), model.score(moved, catalogue))
        return not (same and model.learns)

    promises: dict[str, Callable[[], Any]] = {
        "An empty history must give finite scores.": lambda: scores().isfinite().all(),
        "Scores of each row's own items must equal those of shared items.": lambda: _close(
            trained.rank_scores(users, history, picks), scores().gather(1, picks)
        ),
        "A row's scores must not depend on the rest of its batch.": lambda: _close(
            torch.cat([alone(row) for row in users[:, None]]), scores()
        ),
        "Padding must not affect scores; mask it with history.present.": lambda: _close(
            trained.rank_scores(users, replace(history, items=items), catalogue), scores()
        ),
        "Counterfactuals must reach the score; read the history through embed().": noise_matters,
    }
    for promise, holds in promises.items():
        try:
            if not holds():
                yield promise
        except Exception as error:
            yield f"{promise} It raised {type(error).__name__}: {error}"


def _close(one: Tensor, other: Tensor) -> bool:
    return one.shape == other.shape and torch.allclose(one, other, rtol=1e-3, atol=1e-4)


def main() -> None:
    overrides = sys.argv[1:]
    answer_help(__doc__)
    named = any(setting.startswith(("framework=", "framework._target_=")) for setting in overrides)
    cases = [[]] if named else [[f"framework={name}"] for name in options_of("framework")]
    failed = False
    with short_errors():
        show_log(logging.WARNING)
        for case in cases:
            broken = check_contract(*overrides, *case)
            failed |= bool(broken)
            results.print(f"{'FAIL' if broken else 'ok  '} {' '.join(case or overrides)}")
            for promise in broken:
                results.print(f"     {promise}")
    raise SystemExit(failed)


if __name__ == "__main__":
    main()
