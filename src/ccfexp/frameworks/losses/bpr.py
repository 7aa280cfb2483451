"""BPR (Rendle et al. 2009): the mean of -log sigmoid(s_i - s_j) over the negatives j."""

from torch import Tensor

from ccfexp.frameworks.losses import Loss, mean_softplus


class BPR(Loss):
    def forward(self, target: Tensor, negatives: Tensor, exclusions: Tensor) -> Tensor:
        return mean_softplus(negatives + exclusions - target[:, None], exclusions)
