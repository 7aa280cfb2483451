"""One recommendation run, from its data to its result."""

import logging
import shutil
import time
from pathlib import Path
from typing import Any

import pandas as pd

from ccfexp.caveats import Caveat, caveats_among
from ccfexp.config.code import code_digest
from ccfexp.data.dataset import Dataset, Holdout
from ccfexp.data.prepare import prepare
from ccfexp.data.storage import cached_dataset
from ccfexp.evaluation.callbacks import MetricsCallback, ParadoxCallback
from ccfexp.evaluation.split import SplitEvaluation
from ccfexp.files import atomic_path
from ccfexp.frameworks.idleness import changes_nothing
from ccfexp.recsys.memory import check_training_fits
from ccfexp.recsys.planning import DATA, ORIGINAL, PARADOX_CURVE, Settings
from ccfexp.recsys.reloading import Recipe, check_reloaded
from ccfexp.store.folder import PER_USER
from ccfexp.store.identity import digest
from ccfexp.store.job import Job
from ccfexp.store.running import Workspace, run_job
from ccfexp.training.averaging import WeightAverage
from ccfexp.training.fit import Fitting, torch_scope

_log = logging.getLogger(__name__)


def train_and_test(job: Job[Settings], workspace: Workspace) -> dict[str, Any]:
    """Fill the run folder, and return the result's own keys."""
    settings, training, folder = job.settings, job.settings.training, workspace.folder

    workspace.stage = "data preparation"
    started = time.perf_counter()
    dataset, cache_entry = prepared_data(job)
    with atomic_path(folder / DATA) as scratch:
        shutil.copyfile(cache_entry, scratch)  # a link would share the cache's damage
    data_seconds, counts, notes = time.perf_counter() - started, dataset.counts(), [*dataset.notes]
    split_note = "Split: {train:,} training likes, {valid_users:,} validation users, "
    for note in (*notes, (split_note + "{test_users:,} test users.").format_map(counts)):
        _log.info("%s", note)

    workspace.stage = "set-up"
    recipe = Recipe(job.components, job.config, dataset)
    with torch_scope(settings):
        metrics, paradox = MetricsCallback(), ParadoxCallback()
        callbacks = [metrics, paradox, *([WeightAverage()] if training.average_weights else [])]
        fitting = Fitting(
            workspace, settings, callbacks, job.monitor, training.patience, training.min_gain
        )
        module, original = fitting.place(recipe.build()), None
        if module.needs_original:
            _log.info("This framework uses the Original run, which is trained first if need be.")
            original = run_job(job.with_component(ORIGINAL), train_and_test).folder
        started = time.perf_counter()
        recipe.attach(module, original)
        prepare_seconds = time.perf_counter() - started
        check_training_fits(module, settings)
        own_code = recipe.keep_own_code(module, original, folder)

        def split(holdout: Holdout, final: bool) -> SplitEvaluation:
            length, seed = module.model.history_length, settings.data_seed
            return SplitEvaluation(
                dataset,
                holdout,
                settings.evaluation,
                length,
                seed,
                final,
                fitting.device,
                job.monitor,
            )

        fitting.train(module, split(dataset.valid, final=False), module.model.learns)
        test = fitting.test(module, split(dataset.test, final=True))
        summary = fitting.summary(data=data_seconds, prepare=prepare_seconds)

        workspace.stage = "the final checks"
        check_reloaded(module.to(fitting.device), recipe.load(folder), dataset)
        if changes_nothing(module, summary["best_epoch"] - 1):
            text = "The framework changed nothing: its loss and scores are the Original's."
            notes.append(Caveat(text))

    for note in paradox.curve.notes:
        _log.info("%s", note)
    tables = {PER_USER: {"user": dataset.user_ids[dataset.test.users], **metrics.per_user}}
    for name, table in (tables | {PARADOX_CURVE: paradox.curve.rows()}).items():
        if table:
            with atomic_path(folder / name) as scratch:
                pd.DataFrame(table).to_parquet(scratch)
    return {
        "counts": counts,
        **summary,
        "test": test,
        "test_rows": _test_rows(dataset, job),
        "notes": [*notes, *paradox.curve.notes],
        "caveats": caveats_among(notes),
        "own_code": own_code,
    }


def _test_rows(dataset: Dataset, job: Job[Settings]) -> str:
    """Where they come from, which decides what the test can show."""
    if dataset.log.randomized is not None:
        return "randomized"
    if "test" in job.data.files:
        return "given"
    return "intervened" if job.data.source.split == "intervened" else "logged"


def prepared_data(job: Job[Settings]) -> tuple[Dataset, Path]:
    """The data set, made once for all the runs that share it, and the file that holds it."""
    source, seed = job.data.source, job.settings.data_seed
    code = code_digest([prepare.__module__, f"ccfexp.data.splits.{source.split}"])
    key = digest([job.fingerprints["data"], code, job.data.component.code()])
    path = job.settings.runs_path / ".cache" / f"{key}.npz"
    return cached_dataset(
        path, lambda: prepare(source.read(job.data.files, seed), source, seed)
    ), path
