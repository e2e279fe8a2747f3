"""A PyTorch adaptation trainer: Deep CORAL (Sun and Saenko, 2016) on rows of features."""

import torch
from sweepd_coral_params import CoralParams
from torch import nn

from sweepd_trainers import Array, Context, Shape, State, Trainer, TrainingData


class Coral(Trainer[CoralParams]):
    def __init__(self, params: CoralParams, shape: Shape, context: Context) -> None:
        super().__init__(params, shape, context)
        torch.manual_seed(context.seed)
        scale = nn.BatchNorm1d(shape.row[0], affine=False, momentum=None)
        self.body = nn.Sequential(scale, nn.Linear(shape.row[0], params.hidden), nn.Tanh())
        self.network = nn.Sequential(self.body, nn.Linear(params.hidden, shape.classes))
        self.network.to(context.device)

    def start(self, data: TrainingData) -> None:
        super().start(data)
        self.x, self.y, self.target = map(self._tensor, (data.x, data.y, data.target))
        self.optimizer = torch.optim.Adam(self.network.parameters(), self.params.lr)

    def step(self) -> dict[str, float]:
        self.network.train()
        for _ in range(10):
            features = self.body(torch.cat([self.x, self.target]))
            source, target = features[: len(self.x)], features[len(self.x) :]
            gap = (source.T.cov() - target.T.cov()).square().mean()
            loss = nn.functional.cross_entropy(self.network[1](source), self.y.long())
            self.optimizer.zero_grad()
            (loss + self.params.weight * gap).backward()
            self.optimizer.step()
        return {"loss": loss.item()}

    @torch.no_grad()
    def predict(self, x: Array, task: Array | None = None) -> Array:
        return self.network.eval()(self._tensor(x)).cpu().numpy()

    def weights(self) -> State:
        return {
            name: value.cpu().numpy().copy() for name, value in self.network.state_dict().items()
        }

    def load_weights(self, weights: State) -> None:
        self.network.load_state_dict({name: torch.tensor(a) for name, a in weights.items()})

    def _tensor(self, array: Array | None) -> torch.Tensor:
        return torch.tensor(array, device=self.context.device)
