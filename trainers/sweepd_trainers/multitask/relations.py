"""Baselines in which each head learns from every task, by weights a that are updated each epoch."""

from typing import TypeVar

import torch
from torch import Tensor, nn

from sweepd_spaces.multitask import AMTNNParams, RelationParams, SMTLParams, WeightedParams
from sweepd_trainers.multitask.adversarial import Critics
from sweepd_trainers.multitask.heads import Uniform
from sweepd_trainers.neural.trainer import N

R = TypeVar("R", bound=RelationParams)


def sparse_weights(costs: Tensor) -> Tensor:
    """For each row u, the a on the simplex that minimises a·u + ‖a‖₂.

    That is a ∝ (ν − u)₊ with ‖(ν − u)₊‖₂ = 1, and ν is at most 1 above the least cost.
    """
    costs = costs - costs.amin(1, keepdim=True)
    level = torch.zeros_like(costs[:, :1])
    for bit in range(1, 24):
        higher = level + 0.5**bit
        within = (higher - costs).clamp(min=0).norm(dim=1, keepdim=True) <= 1
        level = torch.where(within, higher, level)
    weights = (level - costs).clamp(min=0)
    return weights / weights.sum(1, keepdim=True)


class Relations(nn.Module):
    """The weights a, and the epoch's running sums of the costs that will set them."""

    a: Tensor
    costs: Tensor
    batches: Tensor

    def __init__(self, tasks: int) -> None:
        super().__init__()
        others = torch.full((tasks, tasks), 0.1 / max(1, tasks - 1))
        self.register_buffer("a", others.fill_diagonal_(0.9 if tasks > 1 else 1))
        self.register_buffer("costs", torch.zeros(tasks, tasks))
        self.register_buffer("batches", torch.zeros(tasks))

    def note(self, costs: Tensor, shares: Tensor) -> None:
        present = shares.sum(1)
        self.costs += costs.detach() * present
        self.batches += present

    def take_costs(self) -> Tensor:
        """The means since the last call. A task with no rows costs too much to be chosen."""
        means = torch.where(self.batches > 0, self.costs / self.batches, 1e6)
        self.costs.zero_()
        self.batches.zero_()
        return means


class Related(Uniform[N]):
    def prepare(self) -> None:
        self.relations = self.extras.relations = Relations(self.shape.tasks)

    def weighted(self, risks: Tensor) -> Tensor:
        """The mean over t of Σ_i a_ti R_i(h_t)."""
        return (self.relations.a * risks).sum(1).mean()


class Weighted(Related[WeightedParams]):
    """a_ti ∝ exp(−R_i(h_t) / temperature). After Murugesan et al., 2016."""

    def objective(self, risks: Tensor, features: Tensor, y: Tensor, shares: Tensor) -> Tensor:
        self.relations.note(risks, shares)
        return self.weighted(risks)

    def end_epoch(self) -> None:
        self.relations.a = (-self.relations.take_costs() / self.params.temperature).softmax(1)


class AlignedTasks(Related[R]):
    """Adds (1/T) Σ_{t<k} (a_tk + a_kt) d_tk, for a distance d between tasks that also informs a."""

    def align(
        self, features: Tensor, y: Tensor, shares: Tensor, weights: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The (tasks, tasks) distances d, and the loss `alignment` · Σ_{t<k} weights·d."""
        raise NotImplementedError

    def objective(self, risks: Tensor, features: Tensor, y: Tensor, shares: Tensor) -> Tensor:
        a = self.relations.a
        distances, alignment = self.align(features, y, shares, (a + a.T) / len(a))
        self.relations.note(risks + self.params.distance_weight * distances, shares)
        return self.weighted(risks) + alignment

    def end_epoch(self) -> None:
        costs = self.relations.take_costs()
        # Else the head of a hard task turns to an easy one, and never learns its own again.
        costs.diagonal().copy_(costs.amin(1))
        self.relations.a = sparse_weights(costs)


class AMTNN(AlignedTasks[AMTNNParams]):
    """d is the pair's Wasserstein distance. Zhou, Shui et al., 2021."""

    def prepare(self) -> None:
        super().prepare()
        critics = Critics(self.shape.tasks, self.params.hidden, self.params.gradient_penalty)
        self.critics = self.extras.critics = critics

    def align(
        self, features: Tensor, y: Tensor, shares: Tensor, weights: Tensor
    ) -> tuple[Tensor, Tensor]:
        return self.critics(features, shares, self.params.alignment * weights)


class Centroids(nn.Module):
    """A moving average of each task's class means."""

    means: Tensor
    seen: Tensor

    def __init__(self, tasks: int, classes: int, width: int, momentum: float) -> None:
        super().__init__()
        self.momentum = momentum
        self.register_buffer("means", torch.zeros(tasks, classes, width))
        self.register_buffer("seen", torch.zeros(tasks, classes, dtype=torch.bool))

    def forward(self, features: Tensor, y: Tensor, shares: Tensor) -> Tensor:
        """(tasks, tasks): the mean squared gap, over the classes that both tasks have shown."""
        classes = torch.arange(self.seen.shape[1], device=y.device)[:, None]
        member = (shares[:, None] > 0) & (classes == y)
        counts = member.sum(2, keepdim=True)
        kept = torch.where(counts > 0, self.momentum * self.seen[:, :, None], 1)
        means = kept * self.means + (1 - kept) * (member / counts.clamp(min=1)) @ features
        self.means.copy_(means.detach())
        self.seen.logical_or_(member.any(2))
        common = self.seen[:, None] & self.seen
        gaps = (means[:, None] - means).square().mean(3)
        return (gaps * common).sum(2) / common.sum(2).clamp(min=1)


class SMTL(AlignedTasks[SMTLParams]):
    """d is the distance between the tasks' class centroids. Zhou, Chaib-draa and Wang, 2021."""

    def prepare(self) -> None:
        super().prepare()
        self.centroids = self.extras.centroids = Centroids(
            self.shape.tasks, self.shape.classes, self.params.hidden, self.params.centroid_momentum
        )

    def align(
        self, features: Tensor, y: Tensor, shares: Tensor, weights: Tensor
    ) -> tuple[Tensor, Tensor]:
        distances = self.centroids(features, y, shares)
        return distances, self.params.alignment * (weights * distances).triu(1).sum()
