"""The values that the `paper` and `tuned` recipes give the neural trainers' parameters."""

from sweepd_spaces.backbones import FINETUNED_BACKBONE, PAPER_BACKBONE, photographs
from sweepd_spaces.profile import DataProfile
from sweepd_spaces.ranges import Value

SMALLEST_IMAGE = 8
"""The shortest side that the convolutional networks can pool twice."""
CHECKED_AUGMENTATION = {"jitter": 1.0, "invert": 0.25, "shuffle_channels": 0.5}
"""The `tuned` recipe's for small images."""
WIDEST_TABLE = 500
"""Past this many columns, an ensemble's first layer costs more than it is likely to gain."""
OPTIMIZERS: dict[str, dict[str, Value]] = {
    "adam": {"lr": 2e-3, "weight_decay": 1e-5},
    "adamw": {"lr": 3e-3, "weight_decay": 0.05},
    "muon": {"lr": 1e-2, "weight_decay": 0.3},
}
_SCHEDULE: dict[str, Value] = {"schedule": "one-cycle", "label_smoothing": 0.1}


def rounded(value: float) -> float:
    return float(f"{value:.3g}")


def default_network(paper: bool, data: DataProfile | None) -> str:
    if photographs(data):
        return "finetune" if paper else "frozen"
    if data is None or data.kind == "features" or min(data.shape[:2]) < SMALLEST_IMAGE:
        return "mlp"
    return "lenet" if paper else "convnet"


def paper_recipe(network: Value) -> dict[str, Value]:
    """The fields' own defaults are the paper's for digits."""
    if network in ("frozen", "finetune"):
        head: dict[str, Value] = {"layers": 2, "hidden": 256, "scaling": "none"}
        return head | {
            "backbone": PAPER_BACKBONE,
            "crop": 0.08,
            "flip": True,
            "lr": 2e-4,
            "epochs": 120,
        }
    return {"grey": True}


def is_table(data: DataProfile) -> bool:
    """Whether each column is worth attention of its own, unlike a word's count or a pixel."""
    return data.kind == "features" and data.shape[0] <= WIDEST_TABLE and not _sparse_counts(data)


def scalings(data: DataProfile | None) -> list[Value]:
    """Those that suit such flat rows, the default first."""
    if data and data.kind == "images":
        return ["center", "standardize", "sqrt-l2"]
    if data and _sparse_counts(data):
        return ["sqrt-l2", "center", "robust"]
    return ["robust", "standardize"] if data and is_table(data) else ["robust", "center", "sqrt-l2"]


def tuned_ensemble(data: DataProfile) -> dict[str, Value]:
    rows = max(data.rows, 1)
    batch = 16 if rows < 1000 else 32 if rows < 4000 else 64 if rows < 20_000 else 128
    return _SCHEDULE | {
        "members": 8,
        "bins": 12,
        "scaling": scalings(data)[0],
        "layers": 2,
        "hidden": 96 if rows < 4000 else 128,
        "optimizer": "muon",
        "lr": 0.02,
        "weight_decay": rounded(300 / max(rows, 500)),
        "batch_size": batch,
        "epochs": min(max(6, 200 * batch // rows), 40),  # for about 200 steps, or more
    }


def tuned_network(network: Value, data: DataProfile | None) -> dict[str, Value]:
    rows = data.rows if data else 1000
    optimizer = "muon" if network in ("lenet", "convnet") else "adamw"
    values: dict[str, Value] = {"optimizer": optimizer, **OPTIMIZERS[optimizer], **_SCHEDULE}
    batch = 32 if rows < 1000 else 64 if rows < 4000 else 128
    epochs, enough = 20, min(100, 300 * batch // max(rows, 1))  # for about 300 steps
    if network == "finetune":
        values |= {"lr": 1e-3, "backbone_lr": 0.01, "hidden": 256, "dropout": 0.1}
        values |= {"backbone": FINETUNED_BACKBONE, "head_steps": 300, "keep_statistics": True}
        batch = 32
    elif optimizer == "muon":
        values |= {**CHECKED_AUGMENTATION, "check_augmentation": True}
        epochs = max(24, enough)
    elif network == "frozen":
        values |= {"hidden": 256, "dropout": 0.4, "scaling": "center"}
        values["weight_decay"] = rounded(600 / max(rows, 200))
    else:
        dropout = 0.4 if data and _sparse_counts(data) else 0.1
        values |= {"hidden": 256, "dropout": dropout, "scaling": scalings(data)[0]}
        epochs = max(20, enough)
    return values | {"batch_size": batch, "epochs": epochs}


def _sparse_counts(data: DataProfile) -> bool:
    return data.kind == "features" and data.counts and data.zeros > 0.5 and data.shape[0] >= 100
