"""Prepared data, made once for all the runs that share it."""

from pathlib import Path

from filelock import FileLock

from ccfexp.data.dataset import Dataset
from ccfexp.data.prepare import prepare
from ccfexp.data.storage import load_dataset, save_dataset
from ccfexp.runner.identity import digest, package_fingerprint, source_fingerprint
from ccfexp.runner.plan import Experiment


def prepared_data(experiment: Experiment) -> tuple[Dataset, Path]:
    """The data set, and the cache entry that holds it."""
    settings, source = experiment.settings, experiment.source
    key = digest(
        [
            source_fingerprint(experiment.files, settings.dataset),
            settings.data_seed,
            package_fingerprint(settings.dataset),
        ]
    )
    path = settings.runs_path / ".cache" / f"{key}.npz"
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            tables = source.read(experiment.files, settings.data_seed)
            save_dataset(prepare(tables, source, settings.data_seed), path)
    return load_dataset(path), path
