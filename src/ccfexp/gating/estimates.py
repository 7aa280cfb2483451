"""Each user's click and exposure probabilities, from networks that never saw that user's row."""

import copy
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ccfexp.data.sampling import torch_stream
from ccfexp.gating.bounds import Observed, Payoffs, benefit_bounds, type_bounds
from ccfexp.gating.log import TYPES, Outcomes
from ccfexp.gating.network import batch_size, logits_of, make_network
from ccfexp.gating.settings import NetworkSettings

_HEADS = 6
_STEPS_PER_ROUND, _MOST_ROUNDS, _PATIENCE = 50, 30, 3
_LEARNING_RATE, _WEIGHT_DECAY = 0.005, 0.1


@dataclass(frozen=True)
class Estimates:
    p1: np.ndarray  # P(y_x): a click when the feature is forced on
    p0: np.ndarray
    shown: np.ndarray  # this and the rest describe the log as it arose
    click_if_shown: np.ndarray
    click_if_hidden: np.ndarray
    active: np.ndarray

    @staticmethod
    def of(probabilities: Tensor) -> "Estimates":
        return Estimates(*probabilities.T.cpu().double().numpy())

    @property
    def observed(self) -> Observed:
        hidden = 1 - self.shown
        return Observed(
            self.shown * self.click_if_shown,
            self.shown * (1 - self.click_if_shown),
            hidden * self.click_if_hidden,
            hidden * (1 - self.click_if_hidden),
        )

    def bounds(self, payoffs: Payoffs) -> dict[str, np.ndarray]:
        """The columns of a table of decisions."""
        observed = self.observed
        types = type_bounds(self.p1, self.p0, observed)
        intervals = {"benefit": benefit_bounds(self.p1, self.p0, payoffs, observed)}
        intervals |= {name: getattr(types, name) for name in TYPES}
        return {
            f"{name}_{end}": values.round(4).astype(np.float32) + 0
            for name, interval in intervals.items()
            for end, values in interval._asdict().items()
        } | {"crossed": types.crossed.astype(np.int8)}


class Estimator(nn.Module):
    """One network for each fold. Its six outputs share their hidden layers, so the large biased
    log finds the features that a small randomized slice then only has to weigh."""

    def __init__(self, inputs: int, folds: int, settings: NetworkSettings) -> None:
        super().__init__()
        self.folds = nn.ModuleList(make_network(inputs, _HEADS, settings) for _ in range(folds))
        self.requires_grad_(False)

    def predict(self, features: Tensor) -> Tensor:
        """[rows, 6], for users outside the training rows."""
        return torch.stack([logits_of(fold, features).sigmoid() for fold in self.folds]).mean(0)

    def predict_training_rows(self, features: Tensor) -> Tensor:
        """Training row r was held out of fold r modulo the number of folds."""
        probabilities, step = features.new_empty(len(features), _HEADS), len(self.folds)
        for number, fold in enumerate(self.folds):
            probabilities[number::step] = logits_of(fold, features[number::step]).sigmoid()
        return probabilities

    def fit(
        self,
        train: tuple[Tensor, Outcomes],
        valid: tuple[Tensor, Outcomes],
        ignorable: bool,
        seed: int,
    ) -> None:
        features, device = train[0], train[0].device
        has_biased_rows = not train[1].randomized.all()
        targets, valid_targets = (
            _targets(part[1], ignorable, has_biased_rows).to(device) for part in (train, valid)
        )
        everyone = torch.arange(len(features), device=device)
        for number, fold in enumerate(self.folds):
            rows = everyone[everyone % len(self.folds) != number]
            generator = torch_stream(seed, "estimates", number, device=device)
            _fit_fold(fold, features, targets, rows, (valid[0], valid_targets), generator)


def _targets(outcomes: Outcomes, ignorable: bool, has_biased_rows: bool) -> Tensor:
    """[rows, 2, 6]: each output's label, and whether the row informs that output."""
    shown, clicked = outcomes.shown, outcomes.clicked
    causal = outcomes.randomized | ignorable
    logged = ~outcomes.randomized | (not has_biased_rows)
    labels = [clicked, clicked, shown, clicked, clicked, outcomes.active]
    informs = [causal & shown, causal & ~shown, logged, logged & shown, logged & ~shown, logged]
    return torch.as_tensor(np.stack([labels, informs]).transpose(2, 0, 1).copy())


def _loss(logits: Tensor, targets: Tensor) -> Tensor:
    labels, informs = targets.to(logits).unbind(1)
    return functional.binary_cross_entropy_with_logits(logits, labels, informs)


def _fit_fold(
    network: nn.Module,
    features: Tensor,
    targets: Tensor,
    rows: Tensor,
    valid: tuple[Tensor, Tensor],
    generator: torch.Generator,
) -> None:
    network.requires_grad_(True)
    optimizer = torch.optim.AdamW(
        network.parameters(), _LEARNING_RATE, weight_decay=_WEIGHT_DECAY, fused=True
    )
    size = batch_size(len(rows), _STEPS_PER_ROUND)
    best, best_round, best_weights = np.inf, 0, copy.deepcopy(network.state_dict())
    for number in range(_MOST_ROUNDS):
        draws = torch.randint(
            len(rows), (_STEPS_PER_ROUND, size), generator=generator, device=rows.device
        )
        for batch in rows[draws]:
            optimizer.zero_grad()
            _loss(network(features[batch]), targets[batch]).backward()
            optimizer.step()
        if (loss := _loss(logits_of(network, valid[0]), valid[1]).item()) < best:
            best, best_round, best_weights = loss, number, copy.deepcopy(network.state_dict())
        elif number - best_round >= _PATIENCE:
            break
    network.load_state_dict(best_weights)
    network.requires_grad_(False).zero_grad()
