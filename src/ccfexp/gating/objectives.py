"""What the gate is trained on, and the policies that it is compared with."""

from typing import TYPE_CHECKING, ClassVar, Literal

import numpy as np

from ccfexp.constraints import UnitInterval, Weight
from ccfexp.gating.bounds import benefit_bounds
from ccfexp.gating.effect_model import EffectModel
from ccfexp.gating.log import Outcomes
from ccfexp.gating.membership import bound_members, paper_members
from ccfexp.gating.settings import GatingSettings
from ccfexp.seeds import numpy_stream

if TYPE_CHECKING:
    from ccfexp.gating.estimates import Estimates

_LEAST_COST = 1e-6  # a user who costs nothing comes first, with a finite score


class Naive:
    """Eq. 1 and 2: the label is t > 0 and the weight is |t|. Other objectives add a term to t."""

    learns: ClassVar[bool] = True
    keeps_budget: ClassVar[bool] = True
    is_reference: ClassVar[bool] = False  # true for a policy that is there only to compare with

    def __init__(self, settings: GatingSettings) -> None:
        self.settings = settings

    def utilities(self, outcomes: Outcomes, estimates: "Estimates") -> np.ndarray:
        utility = self.settings.utility
        cost = utility.price * outcomes.cost / outcomes.cost.mean()
        return np.asarray(
            utility.alpha * outcomes.clicks - cost + self.addition(outcomes, estimates)
        )

    def addition(self, outcomes: Outcomes, estimates: "Estimates") -> np.ndarray | float:
        return 0.0

    def scores(self, estimates: "Estimates") -> np.ndarray:
        """The ranking of a policy that trains no classifier."""
        raise NotImplementedError

    def pays(self, scores: np.ndarray) -> np.ndarray:
        """Whom it would show under no budget at all."""
        return (scores > 0) | self.is_reference


class Effect(Naive):
    """The estimated extra outcome for the user's cost, less the `least` that pays."""

    def __init__(
        self,
        settings: GatingSettings,
        *,
        least: float = 0.0,
        learner: Literal["auto", "linear", "trees"] = "auto",
    ) -> None:
        super().__init__(settings)
        self.least = least
        self.learner = learner

    def serve(
        self, model: EffectModel, features: np.ndarray, cost: np.ndarray | None
    ) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """The scores, and the further columns of the decisions."""
        effects = model.predict(features)
        costs = cost / model.mean_cost if cost is not None and model.mean_cost else np.ones(1)
        return self.ranked(effects, costs), {"effect": effects.astype(np.float32)}

    def ranked(self, effects: np.ndarray, costs: np.ndarray) -> np.ndarray:
        """`costs` are in units of the training users' mean."""
        return np.asarray(effects / costs.clip(_LEAST_COST) - self.least)


class CausalLogic(Naive):
    """Eq. 7: t + bonus * member, with the bonus in units of the mean cost."""

    def __init__(
        self,
        settings: GatingSettings,
        *,
        bonus: Weight = 2.0,
        membership: Literal["bound", "paper"] = "bound",
        member_share: UnitInterval = 0.15,
    ) -> None:
        super().__init__(settings)
        self.bonus = bonus * settings.utility.price
        self.membership = membership
        self.member_share = member_share

    def addition(self, outcomes: Outcomes, estimates: "Estimates") -> np.ndarray:
        if self.membership == "bound":
            return self.bonus * bound_members(estimates.p1, estimates.active, self.member_share)
        rng = numpy_stream(self.settings.seed, "members")
        return self.bonus * paper_members(outcomes.clicked, outcomes.shown, outcomes.active, rng)


class UnitSelection(Naive):
    """Eq. 4: t + the expected payoff over the four response types, as far as it can be bounded."""

    def __init__(
        self, settings: GatingSettings, *, bound: Literal["midpoint", "lower"] = "midpoint"
    ) -> None:
        super().__init__(settings)
        self.bound = bound

    def addition(self, outcomes: Outcomes, estimates: "Estimates") -> np.ndarray:
        low, high = benefit_bounds(
            estimates.p1, estimates.p0, self.settings.payoffs, estimates.observed
        )
        return low if self.bound == "lower" else (low + high) / 2


class Uplift(Naive):
    """The two-model learner: the estimated chance of a click with the feature, minus without."""

    learns = False

    def scores(self, estimates: "Estimates") -> np.ndarray:
        return np.asarray(estimates.p1 - estimates.p0)


class LoggedRule(Naive):
    """Whom the log showed, as far as the features tell."""

    learns = False
    is_reference = True

    def scores(self, estimates: "Estimates") -> np.ndarray:
        return estimates.shown


class ShowAll(Naive):
    learns = False
    keeps_budget = False
    is_reference = True

    def scores(self, estimates: "Estimates") -> np.ndarray:
        return np.zeros(len(estimates.shown))
