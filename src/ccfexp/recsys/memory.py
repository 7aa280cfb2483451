"""An estimate of the memory that training needs, before its first step."""

from ccfexp.frameworks.base import Framework
from ccfexp.limits import require_memory
from ccfexp.models.layers import WEIGHT_COPIES
from ccfexp.recsys.planning import Settings

_FLOAT = 4
_EVENT_COPIES = 12  # gates and their gradients
_SCORE_COPIES = 6


def check_training_fits(module: Framework, settings: Settings) -> None:
    model, training, evaluation = module.model, settings.training, settings.evaluation
    n_users, n_items = model.sizes.n_users, model.sizes.n_items
    batching, n_targets = module.batching, len(module.data)
    rows = min(batching.size, n_targets)
    windows = rows if batching.stretch == 1 else rows / min(batching.stretch, n_targets / n_users)
    events = min(rows, windows) * model.history_length * model.width * module.passes
    negatives = training.negatives * model.width
    if training.shared_negatives:
        negatives = min(training.negatives, n_items)
    listed = max(*evaluation.cutoffs, evaluation.paradox.k)
    parts = {
        "the model's width": sum(p.numel() for p in module.parameters()) * WEIGHT_COPIES,
        "training.batch_size or the model's history": events * _EVENT_COPIES,
        "training.batch_size or training.negatives": rows * negatives * _SCORE_COPIES,
        "evaluation.batch_size": min(evaluation.batch_size or 0, n_users) * n_items,
        "evaluation.cutoffs": n_users * listed * _SCORE_COPIES,
    }
    advice = f"Lower {max(parts, key=parts.__getitem__)}."
    require_memory(sum(parts.values()) * _FLOAT, "This configuration", advice)
