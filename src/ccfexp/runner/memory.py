"""An estimate of the memory that training needs, from the sizes and the settings alone."""

from ccfexp.data.dataset import Dataset
from ccfexp.limits import require_memory
from ccfexp.runner.plan import Experiment

_FLOAT = 4
_WEIGHT_COPIES = 6  # weights, gradients, two Adam moments, their mean and the best epoch
_EVENT_COPIES = 12  # gates and their gradients
_SCORE_COPIES = 6


def check_training_fits(experiment: Experiment, dataset: Dataset, n_targets: int) -> None:
    settings, sizes = experiment.settings, dataset.sizes
    training, model = settings.training, experiment.model.settings
    width, history = model.get("width", 64), model.get("history", 10)
    rows = min(training.rows_per_batch(n_targets, sizes.table_rows), n_targets)
    passes = 1 + experiment.framework.settings.get("n", 0)
    negatives = training.negatives * width
    if training.shared_negatives:
        negatives = min(training.negatives, sizes.n_items)
    listed = max(*settings.evaluation.cutoffs, settings.evaluation.paradox.k)
    parts = {
        "model.width": sizes.table_rows * width * _WEIGHT_COPIES,
        "training.batch_size or model.history": rows * history * width * passes * _EVENT_COPIES,
        "training.batch_size or training.negatives": rows * negatives * _SCORE_COPIES,
        "evaluation.batch_size": min(settings.evaluation.batch_size or 0, sizes.n_users)
        * sizes.n_items,
        "evaluation.cutoffs": sizes.n_users * listed * _SCORE_COPIES,
    }
    advice = f"Lower {max(parts, key=parts.__getitem__)}."
    require_memory(sum(parts.values()) * _FLOAT, "This configuration", advice)
