"""The items that held-out likes are ranked against. They depend on the data and its seed alone."""

import numpy as np
import torch

from ccfexp.data.ragged import Ragged
from ccfexp.data.sampling import PairSet, draw_distinct

_USERS_AT_ONCE = 2048


def sample_candidates(
    users: np.ndarray, likes: PairSet, count: int, generator: torch.Generator
) -> Ragged:
    """`count` distinct items outside `likes` for each of `users`, or all if there are fewer."""
    lengths = np.zeros(likes.sizes.n_users, np.int64)
    items = []
    for chunk in torch.as_tensor(users).split(_USERS_AT_ONCE):
        draws = draw_distinct(likes.n_absent(chunk), count, generator)
        lengths[chunk.numpy()] = (draws >= 0).sum(1).numpy()
        items.append(likes.nth_absent(chunk, draws)[draws >= 0].int())
    return Ragged(np.concatenate([[0], np.cumsum(lengths)]), torch.cat(items).numpy())
