"""Baselines that align the tasks by training against a network that tells their features apart."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from sweepd_spaces.multitask import CRITIC_WIDTH, AdvHParams, AdvWParams
from sweepd_trainers.multitask.heads import Uniform


def reverse_gradient(x: Tensor, weight: Tensor | float) -> Tensor:
    """`x` itself, whose gradient is multiplied by −`weight`."""
    return x.detach() - weight * (x - x.detach())


class Critics(nn.Module):
    """One small network for each pair of tasks, all evaluated at once."""

    pairs: Tensor

    def __init__(self, tasks: int, width: int, penalty: float) -> None:
        super().__init__()
        self.tasks, self.penalty = tasks, penalty
        self.register_buffer("pairs", torch.triu_indices(tasks, tasks, 1))
        count = self.pairs.shape[1]
        self.hidden = nn.Parameter(torch.randn(count, width, CRITIC_WIDTH) / width**0.5)
        self.bias = nn.Parameter(torch.zeros(count, 1, CRITIC_WIDTH))
        self.output = nn.Parameter(torch.randn(count, CRITIC_WIDTH, 1) / CRITIC_WIDTH**0.5)

    def score(self, x: Tensor) -> Tensor:
        """(pairs, rows, width) to (pairs, rows)."""
        return (functional.elu(torch.baddbmm(self.bias, x, self.hidden)) * self.output.mT).sum(2)

    def forward(self, features: Tensor, shares: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
        """The (tasks, tasks) Wasserstein estimates d, and a loss worth Σ_{t<k} weights·d.

        Its gradient moves the features down that sum, and each critic up its own |d| less the
        gradient penalty. Taking |d| spares a critic that starts with the wrong sign from having
        to cross slope 0, which the penalty forbids.
        """
        first, second = self.pairs
        both = shares[first].sum(1) * shares[second].sum(1)
        weights = weights[first, second]
        scores = self.score(reverse_gradient(features[None], weights[:, None, None]))
        distances = ((shares[first] - shares[second]) * scores).sum(1).abs() * both

        draws = torch.rand(self.tasks, 16, len(features), device=features.device)
        rows = features.detach()[(draws * shares[:, None]).argmax(2)]
        along = torch.rand(len(first), 16, 1, device=features.device)
        between = rows[first].lerp(rows[second], along).requires_grad_()
        (slopes,) = torch.autograd.grad(self.score(between).sum(), between, create_graph=True)
        penalties = (slopes.norm(dim=2) - 1).square().mean(1) * both

        loss = (self.penalty * penalties - distances).sum()
        matrix = features.new_zeros(self.tasks, self.tasks)
        matrix[first, second] = distances.detach()
        return matrix + matrix.T, loss - loss.detach() + (weights * distances.detach()).sum()


class AdvH(Uniform[AdvHParams]):
    """Uniform, plus a task discriminator behind gradient reversal. Liu, Qiu and Huang, 2017."""

    def prepare(self) -> None:
        self.discriminator = self.extras.discriminator = nn.Sequential(
            nn.Linear(self.params.hidden, CRITIC_WIDTH),
            nn.ELU(),
            nn.Linear(CRITIC_WIDTH, self.shape.tasks),
        )

    def objective(self, risks: Tensor, features: Tensor, y: Tensor, shares: Tensor) -> Tensor:
        guesses = self.discriminator(reverse_gradient(features, self.params.alignment))
        confusion = -(shares * guesses.log_softmax(1).T).sum(1).mean()
        return risks.diagonal().mean() + confusion


class AdvW(Uniform[AdvWParams]):
    """Uniform, plus the mean Wasserstein distance over pairs of tasks. Shen et al., 2018."""

    def prepare(self) -> None:
        critics = Critics(self.shape.tasks, self.params.hidden, self.params.gradient_penalty)
        self.critics = self.extras.critics = critics

    def objective(self, risks: Tensor, features: Tensor, y: Tensor, shares: Tensor) -> Tensor:
        weight = self.params.alignment / max(1, self.critics.pairs.shape[1])
        _, alignment = self.critics(features, shares, torch.full_like(risks, weight))
        return risks.diagonal().mean() + alignment
