"""The epoch that every neural trainer shares. A method supplies its loss."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from math import ceil
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from sweepd_spaces.multitask_networks import NetworkParams
from sweepd_spaces.multitask_recipes import CHECKED_AUGMENTATION
from sweepd_trainers.backbones import reporting_downloads
from sweepd_trainers.contract import Array, State, Trainer, TrainingData
from sweepd_trainers.devices import cause, native_bfloat16, use_built_kernels
from sweepd_trainers.neural.augment import augment
from sweepd_trainers.neural.augment_check import doubtful_augmentations
from sweepd_trainers.neural.networks import Network
from sweepd_trainers.neural.optimizer import Adam, Group, Muon, rate
from sweepd_trainers.neural.replay import replay_on_gpu
from sweepd_trainers.neural.tabular import Scaling

N = TypeVar("N", bound=NetworkParams)

HEAD_BATCH, HEAD_RATE = 128, 3e-3
HEAD_OPTIMIZER = {"optimizer": "adamw", "weight_decay": 1.0}
TASK_HIDDEN = 0.2
"""The share of rows trained without their task, so that the network can do without it."""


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
        self._absent = np.setdiff1d(np.arange(self.shape.tasks), data.task).tolist()
        self._class_weights = None
        if data.class_weights is not None:
            self._class_weights = torch.tensor(data.class_weights).float().to(self.device)
        self._notes: dict[str, str] = {}
        self._augmentation = self._checked_augmentation()
        self.extras = nn.Module()
        with self._seeded():
            self._build(pretrained=True)
            self.prepare()
        if isinstance(self.network.trunk, Scaling):
            self.network.trunk.fit(self._x if self._x.is_cpu else _tensor(data.x))
        self.network.to(self.device)
        self.extras.to(self.device)
        self._total = torch.zeros((), device=self.device)
        if self.params.recipe == "tuned" and self.params.network in ("convnet", "finetune"):
            self.network.mixed_precision = native_bfloat16(self.device)
        self._untried = self.network.mixed_precision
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
        self._total.zero_()
        with self._seeded(), torch.enable_grad():
            batches = self.batches()
            if not self.replays():
                for batch in batches:
                    self.train_batch(*batch)
            elif failure := replay_on_gpu(self.train_batch, batches):
                self._notes["graphs"] = f"CUDA graphs failed, so steps ran singly: {failure}"
        self.end_epoch()
        if self._absent:
            self.network.treat_as_unknown(self._absent)
        return {"loss": self._total.item() / len(batches)}

    def batches(self) -> list[tuple[Tensor, float]]:
        """This epoch's rows and rates. Each member of an ensemble has its own order of the rows."""
        rows, members = len(self._y), range(self.network.members)
        count = ceil(rows / self.params.batch_size)
        orders = torch.stack([torch.randperm(rows, device=self.device) for _ in members], 1)
        return [
            (batch.flatten(), rate(self.params, self.epoch - 1, i, count))
            for i, batch in enumerate(orders.tensor_split(count))
        ]

    def train_batch(self, rows: Tensor, lr: Tensor | float) -> None:
        y, task = self._y[rows], self._task[rows]
        x = self.augmented(self._x[rows], task)
        for group in self._groups:
            group.clear()
        untried, self._untried = self._untried, False
        try:
            loss = self.backward(x, y, task)
        except RuntimeError as error:
            if not untried or isinstance(error, torch.OutOfMemoryError):
                raise
            self.network.mixed_precision = False
            self._notes["precision"] = f"bfloat16 failed, so float32 was used: {cause(error)}"
            self.train_batch(rows, lr)
            return
        self._total.add_(loss.detach())
        for group in self._groups:
            group.step(lr)

    def replays(self) -> bool:
        """Whether steps run as CUDA graphs, under the rules in `replay`."""
        small = self.params.network != "finetune"
        return self.device.type == "cuda" and small and "graphs" not in self._notes

    def augmented(self, rows: Tensor, task: Tensor | None = None) -> Tensor:
        if task is not None and self.network.tasks:
            task = task.masked_fill(torch.rand(len(task), device=task.device) < TASK_HIDDEN, -1)
        x, size = self.network.inputs(rows, task, whole=True), self.network.size
        return augment(x, self._augmentation, size, self.epoch - 1) if size else x

    def cross_entropy(self, logits: Tensor, y: Tensor, reduction: str = "mean") -> Tensor:
        """With each row weighted by its class, where the data has class weights."""
        loss = partial(functional.cross_entropy, label_smoothing=self.params.label_smoothing)
        if self._class_weights is None:
            return loss(logits, y, reduction=reduction)
        losses = loss(logits, y, reduction="none") * self._class_weights[y]
        return losses.mean() if reduction == "mean" else losses

    def on_device(self, name: str, rows: Array) -> Tensor:
        def move() -> Tensor:
            return _tensor(rows).to(self.device)

        if self.device.type == "cpu":
            return move()
        return self.context.cache.get((self.data.key, name, self.context.device), move)

    def predict(self, x: Array, task: Array | None = None) -> Array:
        """Each row's own head, or the mean of the heads where the task is not known."""
        logits = self._evaluate(x, task, output=1)
        if task is None or self.network.heads == 1:
            return logits.mean(axis=1)
        return np.where(task[:, None] < 0, logits.mean(axis=1), logits[np.arange(len(x)), task])

    def embed(self, x: Array, task: Array | None = None) -> Array:
        return self._evaluate(x, task, output=0)

    def weights(self) -> State:
        return _save(self.network)

    def load_weights(self, weights: State) -> None:
        if not hasattr(self, "network"):
            with torch.random.fork_rng(devices=[]):
                self._build(pretrained=False)
            self.network.to(self.device)
        _load(self.network, weights)

    def progress(self) -> State:
        return _save(self._progress) | {"epoch": np.array([self.epoch])}

    def load_progress(self, progress: State) -> None:
        self.epoch = int(progress["epoch"][0])
        _load(self._progress, {name: a for name, a in progress.items() if name != "epoch"})

    def notes(self) -> dict[str, str]:
        notes = {"precision": "trained in bfloat16"} if self.network.mixed_precision else {}
        if self.network.tasks > 1 and self.network.heads == 1:
            notes["task_input"] = "the model predicts best when it is given each row's task"
        return notes | getattr(self, "_notes", {})

    def _checked_augmentation(self) -> NetworkParams:
        params, data = self.params, self.data
        usual = [n for n, value in CHECKED_AUGMENTATION.items() if getattr(params, n) == value]
        if not (usual and params.active().get("check_augmentation")):
            return params
        doubtful = self.context.cache.get(
            (data.key, "augmentation"), lambda: doubtful_augmentations(data.x, data.y)
        )
        if off := [name for name in usual if name in doubtful]:
            self._notes["augmentation"] = (
                f"left out {' and '.join(off)}: the training images do not show that the class "
                "stays the same (check_augmentation: false overrides this)"
            )
        return params.model_copy(update=dict.fromkeys(off, 0.0))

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
        with reporting_downloads(self.context.progress):
            self.network = Network(self.params, self.shape, self.head_count(), folder, pretrained)
        if self.device.type == "cuda":
            use_built_kernels()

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
    def _evaluate(self, x: Array, task: Array | None, output: int) -> Array:
        network = self.network.eval()
        if not len(x):
            return self._evaluate(np.zeros((1, *self.shape.row), x.dtype), None, output)[:0]
        size = self.params.prediction_batch(on_gpu=self.device.type != "cpu")

        def part(array: Array, start: int) -> Tensor:
            return torch.tensor(np.ascontiguousarray(array[start : start + size])).to(self.device)

        inputs = (
            network.inputs(part(x, i), None if task is None else part(task, i))
            for i in range(0, len(x), size)
        )
        return torch.cat([network(batch)[output] for batch in inputs]).cpu().numpy()


def _tensor(rows: Array) -> Tensor:
    return torch.from_numpy(np.require(rows, requirements=["C", "W"]))


def _save(module: nn.Module) -> State:
    return {name: tensor.cpu().numpy().copy() for name, tensor in module.state_dict().items()}


def _load(module: nn.Module, state: State) -> None:
    module.load_state_dict({name: torch.tensor(array) for name, array in state.items()})
