"""BPR (Rendle et al. 2009): the mean of -log sigmoid(s_i - s_j) over the negatives j."""

from torch import Tensor
from torch.nn import functional

from ccfexp.frameworks.losses import Loss


class BPR(Loss):
    def forward(self, target: Tensor, negatives: Tensor, exclusions: Tensor) -> Tensor:
        pairs = functional.softplus(negatives + exclusions - target[:, None])
        return pairs.sum(1) / (exclusions == 0).sum(1).clamp(min=1)
