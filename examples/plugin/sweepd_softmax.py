"""A trainer on sweepd's data sets: softmax regression by gradient descent."""

import numpy as np

from sweepd_spaces import Declaration, Params, Range, hyper
from sweepd_trainers import Array, State, Trainer


class SoftmaxParams(Params):
    lr: float = hyper(0.5, "Step size.", gt=0, search=Range(low=1e-3, high=10, log=True))
    epochs: int = hyper(16, "Passes over the data.", ge=1)

    def steps(self) -> int:
        return self.epochs


class Softmax(Trainer[SoftmaxParams]):
    w: Array | None = None

    def step(self) -> dict[str, float]:
        x, y = unit_rows(self.data.x), np.eye(self.shape.classes)[self.data.y]
        w = np.zeros((x.shape[1], y.shape[1])) if self.w is None else self.w
        p = np.exp(x @ w) / np.exp(x @ w).sum(axis=1, keepdims=True)
        self.w = w - self.params.lr * x.T @ (p - y) / len(x)
        return {"loss": -np.log(p[y == 1]).mean()}

    def predict(self, x: Array, task: Array | None = None) -> Array:
        return unit_rows(x) @ self.w

    def weights(self) -> State:
        return {"w": self.w}

    def load_weights(self, weights: State) -> None:
        self.w = weights["w"]


def unit_rows(x: Array) -> Array:
    x = x.reshape(len(x), -1).astype(float)
    return x / np.linalg.norm(x, axis=1, keepdims=True).clip(1e-12)


SOFTMAX = Declaration(
    name="softmax",
    summary="Softmax regression on all tasks pooled.",
    family="multitask",
    params=SoftmaxParams,
    implementation="sweepd_softmax:Softmax",
    metrics={"loss": "Cross-entropy on the training rows."},
)
