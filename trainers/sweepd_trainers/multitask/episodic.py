"""The methods that never see a task index: Epi-ConMTL, and plain pooled training."""

from contextlib import nullcontext

import torch
from torch import Tensor
from torch.func import functional_call
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from sweepd_spaces.multitask import EpiConMTLParams
from sweepd_spaces.multitask_networks import NetworkParams
from sweepd_trainers.neural.trainer import NeuralTrainer


def supervised_contrastive(features: Tensor, y: Tensor, temperature: float) -> Tensor:
    """Khosla et al. (2020), on unit features, averaged over the anchors that have a positive."""
    unit = functional.normalize(features, eps=1e-6)
    itself = torch.eye(len(y), dtype=torch.bool, device=y.device)
    chances = (unit @ unit.T / temperature).masked_fill(itself, -1e9).log_softmax(1)
    positive = (y[:, None] == y) & ~itself
    counts = positive.sum(1)
    losses = -(chances * positive).sum(1) / counts.clamp(min=1)
    return losses.sum() / counts.count_nonzero().clamp(min=1)


class Pooled(NeuralTrainer[NetworkParams]):
    def loss(self, x: Tensor, y: Tensor, task: Tensor) -> Tensor:
        return self.cross_entropy(self.network(x)[1][:, 0], y)


class EpiConMTL(NeuralTrainer[EpiConMTLParams]):
    """CE(meta-train; w) + β CE(meta-test; w − α ∇CE(meta-train; w)) + γ SupCon.

    Zhou et al., Neural Networks, 2023. Batches come shuffled, so their first rows are a random
    meta-train set.
    """

    def backward(self, x: Tensor, y: Tensor, task: Tensor) -> Tensor:
        params = self.params
        cut = min(max(1, round(len(y) * (1 - params.meta_test_share))), len(y) - 1)
        whole = params.gamma > 0 and params.contrast == "batch"
        adapt = params.beta > 0 or (params.gamma > 0 and not whole)
        second_order = params.second_order and params.alpha > 0 and adapt
        weights: dict[str, Tensor] = {
            name: w for name, w in self.network.named_parameters() if w.requires_grad
        }

        # The fused attention kernels have no second derivative.
        with sdpa_kernel(SDPBackend.MATH) if second_order else nullcontext():
            features, logits = self.network(x[:cut])
        first = self.cross_entropy(logits[:, 0], y[:cut])
        rest = torch.zeros_like(first)
        if whole:
            features = torch.cat([features, self._forward(weights, x[cut:])[0]])
            rest = params.gamma * supervised_contrastive(features, y, params.temperature)
        if adapt:
            slopes = torch.autograd.grad(
                first,
                list(weights.values()),
                create_graph=second_order,
                retain_graph=second_order or whole,
                materialize_grads=True,
            )
            adapted = {
                name: weight.sub(slope, alpha=params.alpha)
                for (name, weight), slope in zip(weights.items(), slopes, strict=True)
            }
            features, logits = self._forward(adapted, x[cut:])
            rest = rest + params.beta * self.cross_entropy(logits[:, 0], y[cut:])
            if params.gamma and not whole:
                contrast = supervised_contrastive(features, y[cut:], params.temperature)
                rest = rest + params.gamma * contrast
            # The inner step's gradient is also the first term's: it needs no second pass.
            for weight, slope in zip(weights.values(), slopes, strict=True):
                weight.grad = torch.empty_like(weight).copy_(slope.detach())
            first = first.detach()
        loss = first + rest
        loss.backward()
        return loss

    def _forward(self, weights: dict[str, Tensor], x: Tensor) -> tuple[Tensor, Tensor]:
        """On copies of the buffers, so that BatchNorm's statistics move once a step."""
        buffers = {name: buffer.clone() for name, buffer in self.network.named_buffers()}
        return functional_call(self.network, weights | buffers, (x,))
