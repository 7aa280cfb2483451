"""Lists for an audience: by the model where it can serve a user, and else by popularity."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
import torch

from ccfexp.data.dataset import Dataset
from ccfexp.data.history import History
from ccfexp.evaluation.evaluator import Evaluator, Scorer
from ccfexp.frameworks.base import Framework
from ccfexp.recsys.audience import Audience

_log = logging.getLogger(__name__)
_PROBES = 8


def lists_for(
    audience: Audience,
    data: Dataset,
    module: Framework,
    reload: Callable[[], Framework],
    k: int,
    hide_seen: bool | None,
    marked: bool,
) -> Iterator[pd.DataFrame]:
    trained_as, log = torch.as_tensor(audience.trained_as), audience.log
    known = audience.trained_as >= 0
    served: list[tuple[str, Scorer, np.ndarray]] = [
        ("model", lambda users, *rest: module.rank_scores(trained_as[users], *rest), known)
    ]
    by_history = ~known & (np.diff(log.offsets) > 0)
    if by_history.any() and (average := _for_strangers(reload())):
        served.append(
            ("model", lambda users, *rest: average.rank_scores(0 * users, *rest), by_history)
        )
        known = known | by_history
    if not known.all():
        _log.warning("%d users get popular items, marked in the source column.", (~known).sum())
        trained = data.training_log()
        likes = torch.as_tensor(np.bincount(trained.items, trained.liked, data.sizes.n_items))
        served.append(
            ("popular", lambda users, _, items: likes[items].repeat(len(users), 1), ~known)
        )

    log = replace(log, hides=None) if hide_seen else log
    evaluator = Evaluator(log, log.offsets[1:], data.sizes.n_items, module.model.history_length)
    for source, scorer, chosen in served:
        if not chosen.any():
            continue
        for chunk, items, scores in evaluator.top_items(
            scorer, np.flatnonzero(chosen), k, hide_seen is not False
        ):
            owners, places = (items >= 0).nonzero()
            part = pd.DataFrame(
                {
                    "user": audience.ids[chunk[owners]],
                    "item": data.item_ids[items[owners, places]],
                    "rank": places + 1,
                    # A count of likes must not pass for the model's score.
                    "score": scores[owners, places] * (1 if source == "model" else np.nan),
                }
            )
            yield part.assign(source=source) if marked or len(served) > 1 else part


@torch.no_grad()
def _for_strangers(module: Framework) -> Framework | None:
    """The module without its users, if its scores then follow the history and nothing else."""
    module.forget_users()
    sizes = module.model.sizes
    users = torch.linspace(0, sizes.n_users - 1, _PROBES).long()
    events = torch.linspace(0, sizes.n_items - 1, _PROBES).long()
    catalogue = torch.arange(min(sizes.n_items, 1000))[None]

    def varies(users: torch.Tensor, events: torch.Tensor) -> bool:
        items = events[:, None].repeat(1, module.model.history_length)
        present = torch.zeros_like(items, dtype=torch.bool)
        present[:, -1] = True
        scores = module.rank_scores(users, History(items * present, present, present), catalogue)
        return not torch.allclose(scores, scores[0], 1e-4, 1e-5)

    return module if varies(0 * users, events) and not varies(users, 0 * events) else None
