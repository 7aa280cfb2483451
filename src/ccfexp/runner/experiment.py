"""Training and testing one recommender, and filling its run folder."""

import logging
import shutil
import time
from pathlib import Path
from typing import Any

import pandas as pd
import torch

from ccfexp.data.batches import TrainingData
from ccfexp.data.dataset import Dataset, Holdout, Sizes
from ccfexp.evaluation.callbacks import ParadoxCallback, RankingCallback
from ccfexp.evaluation.split import SplitEvaluation
from ccfexp.files import atomic_path
from ccfexp.frameworks.base import Framework
from ccfexp.runner.averaging import WeightAverage
from ccfexp.runner.cache import prepared_data
from ccfexp.runner.components import Component
from ccfexp.runner.fit import Fitting, torch_scope
from ccfexp.runner.folder import RunFolder
from ccfexp.runner.job import Workspace, run_job
from ccfexp.runner.memory import check_training_fits
from ccfexp.runner.plan import Experiment, resolve_method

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
    counts = dataset.counts()
    for note in dataset.notes:
        _log.info("%s", note)
    _log.info(
        "Split: {train:,} training likes, {valid_users:,} validation users, "
        "{test_users:,} test users.".format_map(counts)
    )

    workspace.stage = "set-up"
    check_training_fits(experiment, dataset, counts["train"])
    code_copies = _keep_inputs(experiment, cached, folder)
    with torch_scope(settings):
        ranking, paradox = RankingCallback(), ParadoxCallback()
        training = settings.training
        callbacks = [ranking, paradox, *([WeightAverage()] if training.average_weights else [])]
        fitting = Fitting(
            workspace, settings, callbacks, training.monitor, training.patience, training.min_gain
        )
        module = _trainable(experiment, dataset, fitting.device)

        def split(holdout: Holdout, final: bool) -> SplitEvaluation:
            length, seed = module.model.history_length, settings.data_seed
            return SplitEvaluation(
                dataset, holdout, settings.evaluation, length, seed, final, fitting.device
            )

        fitting.train(module, split(dataset.valid, final=False), module.model.learns)
        test = fitting.test(module, split(dataset.test, final=True))
        summary = fitting.summary(data_seconds)

    for note in paradox.curve.notes:
        _log.info("%s", note)
    per_user = pd.DataFrame({"user": dataset.user_ids[dataset.test.users], **ranking.per_user})
    with atomic_path(folder.per_user) as scratch:
        per_user.to_parquet(scratch)
    if rows := paradox.curve.rows():
        with atomic_path(folder.paradox_curve) as scratch:
            pd.DataFrame(rows).to_parquet(scratch)
    notes = [*dataset.notes, *paradox.curve.notes]
    return module, {
        "counts": counts,
        **summary,
        "test": test,
        "notes": notes,
        "code_copies": code_copies,
    }


def build_module(model: Component, framework: Component, sizes: Sizes) -> Framework:
    module: Framework = framework.build(model.build(sizes))
    return module


def load_module(config: dict[str, Any], folder: RunFolder, sizes: Sizes) -> Framework:
    """A finished run's best epoch, ready to score on the CPU."""
    with torch.random.fork_rng(devices=[]):
        module = build_module(*resolve_method(config), sizes)
    with folder.reading(folder.best_weights) as path:
        module.load_state_dict(torch.load(path, weights_only=True))
    return module.eval()


def _trainable(experiment: Experiment, dataset: Dataset, device: torch.device) -> Framework:
    settings = experiment.settings
    module = build_module(experiment.model, experiment.framework, dataset.sizes).to(device)
    if module.needs_original:
        _log.info("Selection uses the Original run, which is trained first if need be.")
        original = run_job(experiment.original_job())
        config = original.result["config"] | {"model": settings.model}
        module.use_original(load_module(config, original.folder, dataset.sizes).model)
    data = TrainingData(dataset.training_log(), dataset.sizes, module.model.history_length, device)
    module.attach(data, settings.training, settings.loss, settings.seed)
    return module


def _keep_inputs(experiment: Experiment, cached: Path, folder: RunFolder) -> dict[str, str]:
    """Copy in what recommending needs, and return the targets of any copied classes."""
    with atomic_path(folder.data) as scratch:
        try:
            scratch.hardlink_to(cached)  # a sweep's runs then share one copy on disk
        except OSError:
            shutil.copyfile(cached, scratch)
    copies: dict[str, str] = {}
    for key, component in (("model", experiment.model), ("framework", experiment.framework)):
        for file, source in component.sources.items():
            with atomic_path(folder / "code" / key / file.name) as scratch:
                scratch.write_bytes(source)
            copies.setdefault(key, f"code/{key}/{file.name}:{component.cls.__name__}")
    return copies
