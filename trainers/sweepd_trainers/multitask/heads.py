"""Shared features with one head a task: the uniform objective, and MGDA."""

import torch
from torch import Tensor

from sweepd_spaces.multitask import MGDAParams
from sweepd_trainers.neural.trainer import N, NeuralTrainer


class Uniform(NeuralTrainer[N]):
    """The mean over tasks of R_t(h_t). A task with no row in a batch sits that step out."""

    def head_count(self) -> int:
        return self.shape.tasks

    def loss(self, x: Tensor, y: Tensor, task: Tensor) -> Tensor:
        features, logits = self.network(x)
        shares = self.shares(task)
        return self.objective(self.risks(logits, y, shares), features, y, shares)

    def objective(self, risks: Tensor, features: Tensor, y: Tensor, shares: Tensor) -> Tensor:
        return risks.diagonal().mean()

    def shares(self, task: Tensor) -> Tensor:
        """(tasks, rows): multiplying by it takes each task's mean."""
        member = torch.arange(self.shape.tasks, device=task.device)[:, None] == task
        return member / member.sum(1, keepdim=True).clamp(min=1)

    def risks(self, logits: Tensor, y: Tensor, shares: Tensor) -> Tensor:
        """Entry (t, i) is R_i(h_t), the loss of head t on task i."""
        labels = y[:, None].expand(logits.shape[:2])
        losses = self.cross_entropy(logits.flatten(0, 1), labels.flatten(), "none")
        return (shares @ losses.view_as(labels)).T


def min_norm_weights(gram: Tensor) -> Tensor:
    """The w on the simplex that minimises wᵀ·gram·w, leaving out gradients that are zero.

    It is proportional to the v ≥ 0 that minimises ½vᵀ·gram·v − Σv. Murty's pivoting finds that
    exactly, and a fixed number of pivots needs no answer from the device.
    """
    present = gram.diagonal() > 0
    identity = torch.eye(len(gram), dtype=torch.float64, device=gram.device)
    gram = gram.double() / gram.trace().clamp(min=1e-30)
    gram = gram + identity * (1e-6 * gram.diagonal() + ~present)
    free = present
    for _ in range(2 * len(gram)):
        v = torch.linalg.solve_ex(torch.where(free & free[:, None], gram, identity), free.double())[
            0
        ]
        wrong = present & torch.where(free, v < 0, gram @ v < 1)
        free = free ^ (wrong & (wrong.cumsum(0) == 1))
    v = v.clamp(min=0)
    return (v / v.sum().clamp(min=1e-30)).float()


class MGDA(Uniform[MGDAParams]):
    """The shared layers descend the shortest mixture of the tasks' gradients; a head, its own loss.

    Sener and Koltun, 2018.
    """

    def replays(self) -> bool:
        return False  # torch may solve its linear systems with a library that cannot be recorded

    def backward(self, x: Tensor, y: Tensor, task: Tensor) -> Tensor:
        network = self.network
        risks = self.risks(network(x)[1], y, self.shares(task)).diagonal()
        shared = [*network.trunk.parameters(), *network.dense.parameters()]
        by_task = [
            torch.autograd.grad(risk, shared, retain_graph=True, materialize_grads=True)
            for risk in risks
        ]
        gradients = torch.stack([torch.cat([g.flatten() for g in parts]) for parts in by_task])
        direction = min_norm_weights(gradients @ gradients.T) @ gradients
        for weight, part in zip(shared, direction.split([w.numel() for w in shared]), strict=True):
            weight.grad = torch.empty_like(weight).copy_(part.view(weight.shape))
        loss = risks.mean()
        loss.backward(inputs=list(network.head.parameters()))
        return loss
