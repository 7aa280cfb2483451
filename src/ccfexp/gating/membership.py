"""Who belongs to the group that maximises P(y_x | y'), for the bonus of Eq. 7."""

from typing import NamedTuple

import numpy as np


class Group(NamedTuple):
    """The paper's a, b, c and n (section 3.3.3)."""

    clicked: int = 0
    shown: int = 0
    active: int = 0
    size: int = 0

    @property
    def bound(self) -> float:
        """a/b - c/n. Until a member has been shown there is no bound at all."""
        return self.clicked / self.shown - self.active / self.size if self.shown else -np.inf

    def admits_clicker(self, shown: bool) -> bool:
        """The two cases in which the paper proves that the bound cannot fall."""
        return not shown or self.active - self.clicked >= self.size - self.shown

    def with_clicker(self, shown: bool, active: bool) -> "Group":
        return Group(self.clicked + 1, self.shown + shown, self.active + active, self.size + 1)


def paper_members(
    clicked: np.ndarray, shown: np.ndarray, active: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """One pass over the users in a random order. Only those who clicked can join."""
    members, group = np.zeros(len(clicked), bool), Group()
    order = rng.permutation(np.flatnonzero(clicked))
    for user, was_shown, was_active in zip(
        order, shown[order].tolist(), active[order].tolist(), strict=True
    ):
        if group.admits_clicker(was_shown):
            members[user], group = True, group.with_clicker(was_shown, was_active)
    return members


def bound_members(p1: np.ndarray, active: np.ndarray, share: float) -> np.ndarray:
    """The `share` of users with the highest bound of Eq. 6, P(y_x) - P(w), where it is positive."""
    bound = p1 - active
    return bound > max(0, np.quantile(bound, 1 - share)) if share < 1 else bound > 0
