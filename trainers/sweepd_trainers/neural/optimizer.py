"""Adam, AdamW and Muon, with their schedules.

This calls torch's fused kernel through its functional interface, because the first
`torch.optim.Optimizer` that a process builds imports the compiler, which takes seconds.
"""

from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from sweepd_spaces.multitask_networks import NetworkParams

WARM_UP = 0.1
MOMENTUM = 0.9


def rate(params: NetworkParams, epoch: int, batch: int, batches: int) -> float:
    """The learning rate of one step; epochs and batches count from 0."""
    if params.schedule == "step":
        return params.lr * 0.95 ** (epoch // 5)
    done = (epoch + (batch + 0.5) / batches) / params.epochs
    return params.lr * max(0, min(done / WARM_UP, (1 - done) / (1 - WARM_UP)))


def orthogonalize(matrix: Tensor) -> Tensor:
    """The same singular vectors, with values near 1, by Newton-Schulz steps."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalize(matrix.T).T
    x = matrix / (matrix.norm() + 1e-12)
    for _ in range(4):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x


class Group(nn.Module):
    """Weights that share a rule. The state is in buffers, so `state_dict` saves it."""

    def __init__(self, weights: Iterable[Tensor], params: NetworkParams, scale: float = 1) -> None:
        super().__init__()
        self.weights, self.params, self.scale = list(weights), params, scale
        self.means = self._state("mean", map(torch.zeros_like, self.weights))

    def _state(self, name: str, tensors: Iterable[Tensor]) -> list[Tensor]:
        state = list(tensors)
        for i, tensor in enumerate(state):
            self.register_buffer(f"{name}{i}", tensor)
        return state

    def step(self, lr: Tensor | float) -> None:
        """Apply the gradients and clear them."""
        live = [i for i, weight in enumerate(self.weights) if weight.grad is not None]
        gradients = [weight.grad for weight in self.weights if weight.grad is not None]
        with torch.no_grad():
            self._update(live, gradients, lr * self.scale)
        self.clear()

    def clear(self) -> None:
        for weight in self.weights:
            weight.grad = None

    def _update(self, live: list[int], gradients: list[Tensor], lr: Tensor | float) -> None:
        raise NotImplementedError


class Adam(Group):
    def __init__(self, weights: Iterable[Tensor], params: NetworkParams, scale: float = 1) -> None:
        super().__init__(weights, params, scale)
        self.squares = self._state("square", map(torch.zeros_like, self.weights))
        self.steps = self._state("steps", (torch.zeros((), device=w.device) for w in self.weights))

    def _update(self, live: list[int], gradients: list[Tensor], lr: Tensor | float) -> None:
        weights, means, squares, steps = (
            [tensors[i] for i in live]
            for tensors in (self.weights, self.means, self.squares, self.steps)
        )
        adam(
            *(weights, gradients, means, squares, [], steps),
            fused=True,
            decoupled_weight_decay=self.params.optimizer != "adam",
            amsgrad=False,
            beta1=MOMENTUM,
            beta2=0.999,
            lr=lr,
            weight_decay=self.params.weight_decay,
            eps=1e-8,
            maximize=False,
        )


class Muon(Group):
    """Updates are scaled to the size of Adam's, so that one learning rate serves both."""

    def _update(self, live: list[int], gradients: list[Tensor], lr: Tensor | float) -> None:
        for i, gradient in zip(live, gradients, strict=True):
            ahead = gradient.lerp(self.means[i].lerp_(gradient, 1 - MOMENTUM), MOMENTUM)
            update = orthogonalize(ahead.flatten(1))
            update.mul_(0.2 * lr * max(update.shape) ** 0.5)
            self.weights[i].mul_(1 - lr * self.params.weight_decay).sub_(update.reshape_as(ahead))
