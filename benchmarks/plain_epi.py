"""Epi-ConMTL's paper recipe for digits as one would first write it: eager float32 autograd.

It is the peer in speed comparisons and the reference in tests, and shares no code with sweepd.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn import functional


class LeNet(nn.Module):
    def __init__(self, side: int = 28, classes: int = 10) -> None:
        super().__init__()
        self.features = nn.Sequential(
            *(nn.Conv2d(1, 32, 5, padding=2), nn.ELU(), nn.MaxPool2d(3, 2)),
            *(nn.Conv2d(32, 64, 5, padding=2), nn.ELU(), nn.MaxPool2d(3, 2)),
            *(nn.Flatten(), nn.Linear(64 * ((side - 3) // 4) ** 2, 128), nn.ELU()),
        )
        self.head = nn.Linear(128, classes)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        features = self.features(x)
        return features, self.head(features)


def grey(images: np.ndarray) -> Tensor:
    """uint8 (rows, height, width, 3) to (rows, 1, height, width) in [0, 1]."""
    return (torch.tensor(images) / 255 @ torch.tensor([0.299, 0.587, 0.114]))[:, None]


def contrastive_loss(features: Tensor, y: Tensor, temperature: float) -> Tensor:
    z = functional.normalize(features)
    others = ~torch.eye(len(y), dtype=torch.bool, device=y.device)
    similarity = z @ z.T / temperature
    log_chance = similarity - (similarity.exp() * others).sum(1, keepdim=True).log()
    positive = (y[:, None] == y) & others
    anchors = positive.any(1)
    return -((log_chance * positive).sum(1)[anchors] / positive.sum(1)[anchors]).mean()


class PlainEpi:
    """`PlainEpi(images, labels)`, then `epoch()` and `predict(images)`."""

    def __init__(
        self,
        images: np.ndarray,
        labels: np.ndarray,
        *,
        lr: float = 1e-3,
        alpha: float = 1e-3,
        beta: float = 1.0,
        gamma: float = 0.1,
        temperature: float = 0.1,
        seed: int = 0,
        device: str = "cpu",
    ) -> None:
        torch.manual_seed(seed)
        self.alpha, self.beta, self.gamma, self.temperature = alpha, beta, gamma, temperature
        self.x, self.y = grey(images).to(device), torch.tensor(labels).long().to(device)
        self.model = LeNet(images.shape[1], int(labels.max()) + 1).to(device)
        self.optimizer = torch.optim.Adam(self.model.parameters(), lr, weight_decay=1e-5)
        self.schedule = torch.optim.lr_scheduler.StepLR(self.optimizer, 5, 0.95)

    def loss(self, x: Tensor, y: Tensor) -> Tensor:
        half, weights = len(y) // 2, dict(self.model.named_parameters())
        meta_train = functional.cross_entropy(self.model(x[:half])[1], y[:half])
        slopes = torch.autograd.grad(meta_train, list(weights.values()), create_graph=True)
        adapted = {
            name: weight - self.alpha * slope
            for (name, weight), slope in zip(weights.items(), slopes, strict=True)
        }
        logits = functional_call(self.model, adapted, (x[half:],))[1]
        meta_test = functional.cross_entropy(logits, y[half:])
        contrast = contrastive_loss(self.model(x)[0], y, self.temperature)
        return meta_train + self.beta * meta_test + self.gamma * contrast

    def epoch(self) -> float:
        losses = []
        for rows in torch.randperm(len(self.y)).split(64):
            loss = self.loss(self.x[rows], self.y[rows])
            self.optimizer.zero_grad()
            loss.backward()
            self.optimizer.step()
            losses.append(loss.item())
        self.schedule.step()
        return float(np.mean(losses))

    @torch.no_grad()
    def predict(self, images: np.ndarray) -> np.ndarray:
        batches = grey(images).to(self.x.device).split(256)
        return torch.cat([self.model(x)[1].argmax(1) for x in batches]).cpu().numpy()
