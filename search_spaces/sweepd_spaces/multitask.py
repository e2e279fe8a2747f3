"""The neural trainers' parameters and declarations: Epi-ConMTL, its baselines, and RTN."""

from collections.abc import Mapping
from typing import Literal

from sweepd_spaces import multitask_cost as cost
from sweepd_spaces.adaptation_params import MIXED_SCALES, WIDE
from sweepd_spaces.declaration import Declaration, Family
from sweepd_spaces.multitask_networks import NetworkParams, off_or
from sweepd_spaces.multitask_recipes import tuned_network
from sweepd_spaces.params import hyper
from sweepd_spaces.profile import DataProfile
from sweepd_spaces.ranges import Choices, Dimension, Range, Value
from sweepd_spaces.strict import FieldError

CRITIC_WIDTH = 64


class EpiConMTLParams(NetworkParams):
    alpha: float = hyper(
        1e-3,
        "The size of the inner step on the meta-train rows.",
        search=Range(low=1e-4, high=0.1, log=True),
        ge=0,
        le=1,
    )
    beta: float = hyper(
        1.0, "The weight of the meta-test loss.", search=off_or(0.3, 3), ge=0, le=100
    )
    gamma: float = hyper(
        0.1, "The weight of the contrastive loss.", search=off_or(0.01, 1), ge=0, le=100
    )
    temperature: float = hyper(
        0.1, "Of the contrastive loss.", search=Range(low=0.05, high=0.9, log=True), ge=0.01, le=10
    )
    meta_test_share: float = hyper(0.5, "The meta-test share of each batch.", ge=0.1, le=0.9)
    second_order: bool = hyper(True, "Differentiate through the inner step.")
    contrast: Literal["batch", "meta-test"] = hyper(
        "batch",
        "Contrast the whole `batch` before the inner step, or the `meta-test` rows after it, "
        "which takes no further pass through the network.",
    )

    @classmethod
    def defaults(cls, given: Mapping[str, Value], data: DataProfile | None) -> dict[str, Value]:
        values = super().defaults(given, data)
        if given.get("recipe") != "paper":
            values |= {"second_order": False, "contrast": "meta-test"}
        return values

    @classmethod
    def default_space(
        cls, given: Mapping[str, Value], data: DataProfile | None
    ) -> dict[str, Dimension]:
        space = super().default_space(given, data)
        if cls.starts(given, data):
            space["task_input"] = Choices(choices=[False, True])
        return space

    @classmethod
    def starts(cls, given: Mapping[str, Value], data: DataProfile | None) -> list[dict[str, Value]]:
        """The method needs no task, but a table's tasks often differ in what no column says."""
        tasks = data is not None and data.tasks > 1 and data.task_known and data.kind == "features"
        return [{"task_input": True}] if tasks and given.get("recipe") != "paper" else []

    def check(self, data: DataProfile | None) -> None:
        super().check(data)
        if data is not None and data.rows < 2:
            raise FieldError("trainer", "epi-conmtl", "an episode needs 2 training rows or more")

    def passes(self) -> float:
        return 1 + self.second_order + (self.contrast == "batch") / 2

    def method_bytes(self, data: DataProfile) -> int:
        contrasted = cost.batch_rows(self, data) // (1 if self.contrast == "batch" else 2)
        return 24 * contrasted**2


class MGDAParams(NetworkParams):
    def method_bytes(self, data: DataProfile) -> int:
        return 3 * data.tasks * cost.weight_bytes(self, data)


class WeightedParams(NetworkParams):
    temperature: float = hyper(
        1.0,
        "Low values make each head learn only from the tasks on which its loss is least.",
        search=Range(low=0.1, high=10, log=True),
        ge=0.01,
        le=100,
    )


class AdvHParams(NetworkParams):
    alignment: float = hyper(
        0.1, "The weight of the task discriminator.", search=off_or(0.01, 1), ge=0, le=100
    )


class AdvWParams(NetworkParams):
    alignment: float = hyper(
        0.1, "The weight of the Wasserstein distances.", search=off_or(0.01, 1), ge=0, le=100
    )
    gradient_penalty: float = hyper(10.0, "Holds each critic's slope near 1.", ge=0.1, le=100)

    def method_bytes(self, data: DataProfile) -> int:
        critic = 16 * (self.hidden + CRITIC_WIDTH) * (cost.batch_rows(self, data) + CRITIC_WIDTH)
        return data.tasks * (data.tasks - 1) // 2 * critic


class RelationParams(NetworkParams):
    distance_weight: float = hyper(
        0.5,
        "How much the distance to a task counts against learning from it.",
        search=Range(low=0.05, high=5, log=True),
        ge=0,
        le=100,
    )


class AMTNNParams(RelationParams, AdvWParams):
    @classmethod
    def defaults(cls, given: Mapping[str, Value], data: DataProfile | None) -> dict[str, Value]:
        paper = given.get("recipe") == "paper"
        return super().defaults(given, data) | ({"alignment": 1.0} if paper else {})


class SMTLParams(RelationParams):
    alignment: float = hyper(
        0.1, "The weight of the centroid distances.", search=off_or(0.01, 1), ge=0, le=100
    )
    centroid_momentum: float = hyper(0.7, "The share of a centroid kept a step.", ge=0, le=0.99)

    def method_bytes(self, data: DataProfile) -> int:
        return 24 * data.tasks**2 * data.classes * self.hidden


class RTNParams(NetworkParams):
    mmd_weight: float = hyper(
        0.3, "The weight of the MMD between the domains.", search=off_or(0.03, 3), ge=0, le=100
    )
    entropy_weight: float = hyper(
        0.1, "The weight of the target's entropy.", search=off_or(0.01, 1), ge=0, le=100
    )
    adapt: Literal["always", "auto"] = hyper(
        "always",
        "`auto` learns from the source alone unless the domains seem to be measured differently. "
        "It is the `tuned` recipe's default while both weights are at theirs.",
    )

    @classmethod
    def defaults(cls, given: Mapping[str, Value], data: DataProfile | None) -> dict[str, Value]:
        values = super().defaults(given, data) | {"layers": 1, "hidden": 128}
        usual = {name: cls.model_fields[name].default for name in ("mmd_weight", "entropy_weight")}
        if given.get("recipe") == "paper":
            values |= {"backbone": "alexnet", "backbone_lr": 0.1}
        elif all(given.get(name, value) == value for name, value in usual.items()):
            values["adapt"] = "auto"
        return values

    @classmethod
    def tuned(cls, network: Value, data: DataProfile | None) -> dict[str, Value]:
        values = tuned_network(network, data)
        if network == "mlp":
            values["scaling"] = cls.scalings(data)[0]
        return values

    @classmethod
    def scalings(cls, data: DataProfile | None) -> list[Value]:
        """A column that hardly varies in the source must not be magnified in the target."""
        usual = super().scalings(data)
        alike = data and data.shape[0] >= WIDE and data.scale_spread < MIXED_SCALES
        return ["l2", "sqrt-l2", "center"] if alike and usual[0] == "robust" else usual

    @classmethod
    def starts(cls, given: Mapping[str, Value], data: DataProfile | None) -> list[dict[str, Value]]:
        return [{"mmd_weight": 0.0, "entropy_weight": 0.0}]

    def passes(self) -> float:
        return 2

    def method_bytes(self, data: DataProfile) -> int:
        return 64 * (2 * cost.batch_rows(self, data)) ** 2


def _declare(
    name: str,
    params: type[NetworkParams],
    implementation: str,
    summary: str,
    citation: str = "",
    family: Family = "multitask",
) -> Declaration:
    return Declaration(
        name=name,
        summary=summary,
        family=family,
        params=params,
        implementation=f"sweepd_trainers.{family}.{implementation}",
        stochastic=True,
        metrics={"loss": "The training objective, averaged over the epoch."},
        gpu_share=0.25,
        citation=citation,
    )


TRAINERS: tuple[Declaration, ...] = (
    _declare(
        "epi-conmtl",
        EpiConMTLParams,
        "episodic:EpiConMTL",
        "Episodic training with a supervised contrastive loss; needs no task index.",
        "Zhou et al., Neural Networks, 2023",
    ),
    _declare(
        "pooled",
        NetworkParams,
        "episodic:Pooled",
        "One classifier trained on all tasks' rows together; needs no task index.",
    ),
    _declare(
        "mtl-uniform",
        NetworkParams,
        "heads:Uniform",
        "Shared features and one head a task, all tasks weighted alike.",
    ),
    _declare(
        "mtl-weighted",
        WeightedParams,
        "relations:Weighted",
        "Each head also learns from the tasks on which it does well.",
        "Murugesan et al., 2016",
    ),
    _declare(
        "adv-h",
        AdvHParams,
        "adversarial:AdvH",
        "One head a task, on features that a task discriminator cannot tell apart.",
        "Liu, Qiu and Huang, 2017",
    ),
    _declare(
        "adv-w",
        AdvWParams,
        "adversarial:AdvW",
        "One head a task, on features drawn together in Wasserstein distance.",
        "Shen, Qu, Zhang and Yu, 2018",
    ),
    _declare(
        "mgda",
        MGDAParams,
        "heads:MGDA",
        "One head a task; the shared layers follow a direction that helps every task.",
        "Sener and Koltun, 2018",
    ),
    _declare(
        "amtnn",
        AMTNNParams,
        "relations:AMTNN",
        "Learns task relations from losses and Wasserstein distances.",
        "Zhou, Shui et al., 2021",
    ),
    _declare(
        "smtl",
        SMTLParams,
        "relations:SMTL",
        "Learns task relations from losses and the distances between class centroids.",
        "Zhou, Chaib-draa and Wang, 2021",
    ),
    _declare(
        "rtn",
        RTNParams,
        "rtn:RTN",
        "A residual transfer network: MMD, target entropy and a residual source classifier.",
        "Long, Zhu, Wang and Jordan, 2016",
        family="adaptation",
    ),
)
