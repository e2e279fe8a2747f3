"""The residual transfer network of Long, Zhu, Wang and Jordan (2016)."""

import torch
from torch import Tensor, nn

from sweepd_spaces.multitask import RTNParams
from sweepd_trainers.adaptation.diagnosis import examine
from sweepd_trainers.contract import TrainingData
from sweepd_trainers.neural.trainer import NeuralTrainer


def tensor_mmd(features: Tensor, logits: Tensor, sources: int) -> Tensor:
    """The squared MMD of features ⊗ logits between the first `sources` rows and the rest.

    The kernel is the sum of five Gaussians, an octave apart, around the mean squared distance.
    Inner products of the tensor products factorise, so these are never formed.
    """
    products = (features @ features.T) * (logits @ logits.T)
    distances = (products.diagonal()[:, None] + products.diagonal() - 2 * products).clamp(min=0)
    distances = distances / distances.detach().mean().clamp(min=1e-12)
    kernel = torch.stack([(-distances * 2.0**octave).exp() for octave in range(-2, 3)]).sum(0)
    source, target = slice(sources), slice(sources, None)
    within = kernel[source, source].mean() + kernel[target, target].mean()
    return within - 2 * kernel[source, target].mean()


class RTN(NeuralTrainer[RTNParams]):
    """The network is the target's classifier f_T; the source's is f_T plus a two-layer residual."""

    def start(self, data: TrainingData) -> None:
        assert data.target is not None
        super().start(data)
        self._target = self.on_device("target", data.target)
        self._adapts = bool(self.params.mmd_weight or self.params.entropy_weight)
        if self._adapts and self.params.adapt == "auto":
            found = examine(data, self.context)
            self._adapts, self._notes["shift"] = found.calls_for_adapting, found.sentence()
            if not self._adapts:
                self._notes["adapt"] = "RTN learned from the source alone; `adapt: always` adapts."

    def prepare(self) -> None:
        first, second = (nn.Linear(self.shape.classes, self.shape.classes) for _ in range(2))
        for weight in second.parameters():
            nn.init.zeros_(weight)  # so that the two classifiers start as one
        self.residual = self.extras.residual = nn.Sequential(first, nn.ReLU(), second)

    def loss(self, x: Tensor, y: Tensor, task: Tensor) -> Tensor:
        if not self._adapts:  # target rows would still move BatchNorm's statistics
            return self.cross_entropy(self.network(x)[1][:, 0], y)
        rows = torch.randint(len(self._target), (len(x),), device=self.device)
        features, logits = self.network(torch.cat([x, self.augmented(self._target[rows])]))
        source, target = logits[:, 0].split(len(x))
        entropy = -(target.softmax(1) * target.log_softmax(1)).sum(1).mean()
        return (
            self.cross_entropy(source + self.residual(source), y)
            + self.params.entropy_weight * entropy
            + self.params.mmd_weight * tensor_mmd(features, logits[:, 0], len(x))
        )
