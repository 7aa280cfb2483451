"""Training and testing one recommender, and filling its run folder."""

import logging
import shutil
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd

from ccfexp.caveats import Caveat, caveats_among
from ccfexp.data.dataset import Holdout
from ccfexp.evaluation.callbacks import ParadoxCallback, RankingCallback
from ccfexp.evaluation.split import SplitEvaluation
from ccfexp.files import atomic_path
from ccfexp.frameworks.base import Framework
from ccfexp.frameworks.idleness import changes_nothing
from ccfexp.runner.averaging import WeightAverage
from ccfexp.runner.cache import prepared_data
from ccfexp.runner.fit import Fitting, torch_scope
from ccfexp.runner.folder import RunFolder
from ccfexp.runner.job import Workspace, run_job
from ccfexp.runner.memory import check_training_fits
from ccfexp.runner.plan import Experiment
from ccfexp.runner.reloading import Recipe, check_reloaded, keep_prepared

_log = logging.getLogger(__name__)


def train_and_test(
    experiment: Experiment, workspace: Workspace
) -> tuple[Framework, dict[str, Any]]:
    """The module with its best weights, and the result's own keys."""
    settings, folder = experiment.settings, workspace.folder
    workspace.stage = "data preparation"
    started = time.perf_counter()
    dataset, cached = prepared_data(experiment)
    data_seconds = time.perf_counter() - started
    counts, notes = dataset.counts(), list(dataset.notes)
    for note in notes:
        _log.info("%s", note)
    _log.info(
        "Split: {train:,} training likes, {valid_users:,} validation users, "
        "{test_users:,} test users.".format_map(counts)
    )

    workspace.stage = "set-up"
    check_training_fits(experiment, dataset, counts["train"])
    code_copies = _keep_inputs(experiment, cached, folder)
    recipe = Recipe(experiment.model, experiment.framework, asdict(settings), dataset)
    with torch_scope(settings):
        ranking, paradox = RankingCallback(), ParadoxCallback()
        training = settings.training
        callbacks = [ranking, paradox, *([WeightAverage()] if training.average_weights else [])]
        fitting = Fitting(
            workspace, settings, callbacks, training.monitor, training.patience, training.min_gain
        )
        module, original = recipe.build().to(fitting.device), None
        if module.needs_original:
            _log.info("This framework uses the Original run, which is trained first if need be.")
            original = run_job(experiment.original_job()).folder
        recipe.attach(module, recipe.load_original(original) if original else None)
        if recipe.has_own_code:
            keep_prepared(module, original, folder)

        def split(holdout: Holdout, final: bool) -> SplitEvaluation:
            length, seed = module.model.history_length, settings.data_seed
            return SplitEvaluation(
                dataset, holdout, settings.evaluation, length, seed, final, fitting.device
            )

        fitting.train(module, split(dataset.valid, final=False), module.model.learns)
        test = fitting.test(module, split(dataset.test, final=True))
        summary = fitting.summary(data_seconds)

        workspace.stage = "the final checks"
        check_reloaded(module.to(fitting.device), recipe.load(folder), dataset)
        if changes_nothing(module, summary["best_epoch"] - 1):
            notes.append(
                Caveat("The framework changed nothing: its loss and scores are the Original's.")
            )

    for note in paradox.curve.notes:
        _log.info("%s", note)
    per_user = pd.DataFrame({"user": dataset.user_ids[dataset.test.users], **ranking.per_user})
    with atomic_path(folder.per_user) as scratch:
        per_user.to_parquet(scratch)
    if rows := paradox.curve.rows():
        with atomic_path(folder.paradox_curve) as scratch:
            pd.DataFrame(rows).to_parquet(scratch)
    return module, {
        "counts": counts,
        **summary,
        "test": test,
        "notes": [*notes, *paradox.curve.notes],
        "caveats": caveats_among(notes),
        "code_copies": code_copies,
    }


def _keep_inputs(experiment: Experiment, cached: Path, folder: RunFolder) -> dict[str, str]:
    """Copy in what recommending needs, and return the targets of any copied classes."""
    with atomic_path(folder.data) as scratch:
        shutil.copyfile(cached, scratch)  # a link would share the cache's damage
    copies: dict[str, str] = {}
    for key, component in (("model", experiment.model), ("framework", experiment.framework)):
        for file, source in component.sources.items():
            with atomic_path(folder / "code" / key / file.name) as scratch:
                scratch.write_bytes(source)
            copies.setdefault(key, f"code/{key}/{file.name}:{component.cls.__name__}")
    return copies
