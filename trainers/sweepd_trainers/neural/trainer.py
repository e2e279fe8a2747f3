"""The epoch that every neural trainer shares. A method supplies its loss."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from math import ceil
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from sweepd_spaces.multitask_networks import NetworkParams
from sweepd_trainers.contract import Array, State, Trainer, TrainingData
from sweepd_trainers.neural.augment import augment
from sweepd_trainers.neural.networks import Network, Scaling
from sweepd_trainers.neural.optimizer import Adam, Group, Muon, rate
from sweepd_trainers.neural.replay import replay_on_gpu

N = TypeVar("N", bound=NetworkParams)

HEAD_BATCH, HEAD_RATE = 128, 3e-3
HEAD_OPTIMIZER = {"optimizer": "adamw", "weight_decay": 1.0}


def native_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


class NeuralTrainer(Trainer[N]):
    network: Network
    extras: nn.Module
    """What a method trains or tracks beside the network, and does not need to predict."""

    def loss(self, x: Tensor, y: Tensor, task: Tensor) -> Tensor:
        """The objective on one shuffled, augmented batch."""
        raise NotImplementedError

    def backward(self, x: Tensor, y: Tensor, task: Tensor) -> Tensor:
        """Leave the step's gradients on the weights, and return the loss."""
        loss = self.loss(x, y, task)
        loss.backward()
        return loss

    def head_count(self) -> int:
        return 1

    def prepare(self) -> None:
        """Fill `extras`, on the CPU."""

    def end_epoch(self) -> None:
        """Update what changes once an epoch."""

    @property
    def device(self) -> torch.device:
        return torch.device(self.context.device)

    def start(self, data: TrainingData) -> None:
        super().start(data)
        self.epoch = 0
        self._x = self.on_device("x", data.x)
        self._y = torch.tensor(data.y, dtype=torch.long, device=self.device)
        self._task = torch.tensor(data.task, dtype=torch.long, device=self.device)
        self.extras = nn.Module()
        with self._seeded():
            self._build(pretrained=True)
            self.prepare()
        self.extras.to(self.device)
        if isinstance(self.network.trunk, Scaling):
            self.network.trunk.fit(self._x)
        if self.params.recipe == "tuned" and self.params.network in ("convnet", "finetune"):
            self.network.mixed_precision = native_bfloat16(self.device)
        self._groups = self._optimizer()
        self._progress = nn.ModuleList([self.extras, *self._groups])
        # Once it has freed a large block, glibc keeps a step's activations mapped between steps.
        torch.empty(31 * 2**20, dtype=torch.uint8)

    def step(self) -> Mapping[str, float]:
        if self.params.network == "finetune" and self.params.head_steps and not self.epoch:
            self._fit_head()
        self.epoch += 1
        self.network.train()
        if self.params.network == "finetune" and self.params.keep_statistics:
            self.network.trunk.eval()
        count = ceil(len(self._y) / self.params.batch_size)
        total = torch.zeros((), device=self.device)

        def train(rows: Tensor, lr: Tensor | float) -> None:
            x = self.augmented(self._x[rows])
            total.add_(self.backward(x, self._y[rows], self._task[rows]).detach())
            for group in self._groups:
                group.step(lr)

        with self._seeded(), torch.enable_grad():
            order = torch.randperm(len(self._y), device=self.device).tensor_split(count)
            rates = [rate(self.params, self.epoch - 1, i, count) for i in range(count)]
            batches = list(zip(order, rates, strict=True))
            if self.replays():
                replay_on_gpu(train, batches)
            else:
                for batch in batches:
                    train(*batch)
        self.end_epoch()
        return {"loss": total.item() / count}

    def replays(self) -> bool:
        """Whether steps run as CUDA graphs, under the rules in `replay`."""
        return self.device.type == "cuda" and self.params.network != "finetune"

    def augmented(self, rows: Tensor) -> Tensor:
        x, size = self.network.inputs(rows, whole=True), self.network.size
        return augment(x, self.params, size, self.epoch - 1) if size else x

    def cross_entropy(self, logits: Tensor, y: Tensor, reduction: str = "mean") -> Tensor:
        smoothing = self.params.label_smoothing
        return functional.cross_entropy(logits, y, reduction=reduction, label_smoothing=smoothing)

    def on_device(self, name: str, rows: Array) -> Tensor:
        def move() -> Tensor:
            return torch.from_numpy(np.require(rows, requirements=["C", "W"])).to(self.device)

        if self.device.type == "cpu":
            return move()
        return self.context.cache.get((self.data.key, name, self.context.device), move)

    def predict(self, x: Array, task: Array | None = None) -> Array:
        """Each row's own head, or the mean of the heads where the task is not known."""
        logits = self._evaluate(x, output=1)
        if task is None or self.network.heads == 1:
            return logits.mean(axis=1)
        return logits[np.arange(len(x)), task]

    def embed(self, x: Array, task: Array | None = None) -> Array:
        return self._evaluate(x, output=0)

    def weights(self) -> State:
        return _save(self.network)

    def load_weights(self, weights: State) -> None:
        if not hasattr(self, "network"):
            with torch.random.fork_rng(devices=[]):
                self._build(pretrained=False)
        _load(self.network, weights)

    def progress(self) -> State:
        return _save(self._progress) | {"epoch": np.array([self.epoch])}

    def load_progress(self, progress: State) -> None:
        self.epoch = int(progress["epoch"][0])
        _load(self._progress, {name: a for name, a in progress.items() if name != "epoch"})

    def notes(self) -> dict[str, str]:
        return {"precision": "trained in bfloat16"} if self.network.mixed_precision else {}

    def _fit_head(self) -> None:
        """The gradients of a random head would damage a backbone that has few rows to mend it."""
        network, steps = self.network.eval(), self.params.head_steps
        with torch.no_grad():
            features = torch.cat([network.trunk(network.inputs(x)) for x in self._x.split(32)])
        above = nn.Sequential(network.dense, network.head).train()
        optimizer = Adam(above.parameters(), self.params.model_copy(update=HEAD_OPTIMIZER))
        with self._seeded(), torch.enable_grad():
            for i in range(steps):
                rows = torch.randint(len(features), (HEAD_BATCH,), device=self.device)
                logits = above(features[rows]).view(-1, self.shape.classes)
                self.cross_entropy(
                    logits, self._y[rows].repeat_interleave(network.heads)
                ).backward()
                optimizer.step(HEAD_RATE * (1 - i / steps))

    def _build(self, pretrained: bool) -> None:
        folder = self.context.weights_folder
        self.network = Network(self.params, self.shape, self.head_count(), folder, pretrained)
        self.network.to(self.device)

    def _optimizer(self) -> list[Group]:
        params, network = self.params, self.network
        hidden = list(network.dense.parameters())
        groups: list[Group] = []
        if params.network == "finetune":
            groups.append(Adam(network.trunk.parameters(), params, params.backbone_lr))
        else:
            hidden += network.trunk.parameters()
        if params.optimizer == "muon":
            groups.append(Muon([weight for weight in hidden if weight.ndim > 1], params))
            hidden = [weight for weight in hidden if weight.ndim == 1]
        rest = [*hidden, *network.head.parameters(), *self.extras.parameters()]
        return [*groups, Adam(rest, params)]

    @contextmanager
    def _seeded(self) -> Iterator[None]:
        """Randomness that depends on the seed and the epoch alone, and leaves the process's be."""
        seed = int(np.random.SeedSequence([self.context.seed, self.epoch]).generate_state(1)[0])
        gpus = [self.device.index or 0] if self.device.type == "cuda" else []
        with torch.random.fork_rng(devices=gpus):
            torch.default_generator.manual_seed(seed)
            for gpu in gpus:
                torch.cuda.default_generators[gpu].manual_seed(seed)
            yield

    @torch.no_grad()
    def _evaluate(self, x: Array, output: int) -> Array:
        self.network.eval()
        if not len(x):
            return self._evaluate(np.zeros((1, *self.shape.row), x.dtype), output)[:0]
        size = {"finetune": 8, "lenet": 32, "convnet": 128}.get(self.params.network, 1024)
        size *= 1 if self.device.type == "cpu" else 8
        chunks = (
            torch.tensor(np.ascontiguousarray(x[i : i + size])) for i in range(0, len(x), size)
        )
        inputs = (self.network.inputs(chunk.to(self.device)) for chunk in chunks)
        return torch.cat([self.network(batch)[output] for batch in inputs]).cpu().numpy()


def _save(module: nn.Module) -> State:
    return {name: tensor.cpu().numpy().copy() for name, tensor in module.state_dict().items()}


def _load(module: nn.Module, state: State) -> None:
    module.load_state_dict({name: torch.tensor(array) for name, array in state.items()})
