"""Prepared data, made once for all the runs that share it."""

from pathlib import Path

from filelock import FileLock

from ccfexp.data.dataset import Dataset
from ccfexp.data.prepare import prepare
from ccfexp.data.storage import load_dataset, save_dataset
from ccfexp.files import clear_leftovers, is_intact
from ccfexp.runner.identity import digest, package_fingerprint
from ccfexp.runner.plan import Experiment


def prepared_data(experiment: Experiment) -> tuple[Dataset, Path]:
    """The data set, and the cache entry that holds it."""
    settings, data = experiment.settings, experiment.data
    key = digest([data.fingerprint(), settings.data_seed, package_fingerprint(settings.dataset)])
    path = settings.runs_path / ".cache" / f"{key}.npz"
    path.parent.mkdir(parents=True, exist_ok=True)
    clear_leftovers(path.parent)
    with FileLock(path.with_suffix(".lock")):
        if not is_intact(path):
            tables = data.source.read(data.files, settings.data_seed)
            save_dataset(prepare(tables, data.source, settings.data_seed), path)
    return load_dataset(path), path
