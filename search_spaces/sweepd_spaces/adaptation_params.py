"""The parameters of mtUDA and its shallow baselines."""

from collections.abc import Mapping
from typing import Any, Literal

from sweepd_spaces.adaptation_cost import SolverPlan, kernel_bytes, kernel_plan, subspace_bytes
from sweepd_spaces.backbones import BACKBONE_PATTERN, DEFAULT_BACKBONE, SMALL_IMAGE, photographs
from sweepd_spaces.baselines import FeatureParams
from sweepd_spaces.params import hyper
from sweepd_spaces.profile import DataProfile
from sweepd_spaces.ranges import Choices, Dimension, Range, Value
from sweepd_spaces.strict import FieldError

Preprocess = Literal[
    "none",
    "l2",
    "standardize",
    "standardize-l2",
    "pooled-standardize",
    "histogram",
    "sqrt-histogram",
    "sqrt-centered",
]

WIDE = 50
"""From this many features on, a row's direction says about as much as the row."""
MIXED_SCALES, MIXED_COUNTS = 20, 200
"""The `scale_spread` past which columns are taken to be in different units. Counts of common
and of rare things differ more than measurements do."""
RARE = 0.95
"""The share of zeros past which counts are like words. A z-score makes the rarest count most."""
TABLE_COLUMNS = 200
"""Past so many columns of one unit, rows are like images or texts rather than a table's."""
SMOOTH: dict[str, Value] = {"neighbors": 2, "gamma_a": 0.03, "gamma_i": 2.0, "gamma_m": 10.0}
"""mtUDA that follows the target's graph far."""
COMMITTEE_ROWS = 2500
"""The most rows of a domain that the committee learns from."""
BACKBONE_FEATURES = 2048
"""Assumed in memory estimates, which are made before the network is loaded."""


def is_wide(data: DataProfile) -> bool:
    return data.kind == "images" or data.shape[0] > TABLE_COLUMNS


def few_components(classes: int) -> int:
    return min(max(32, 2 * classes), 1024)


def mixed_units(counts: bool, scale_spread: float) -> bool:
    return scale_spread >= (MIXED_COUNTS if counts else MIXED_SCALES)


def _preprocessing(data: DataProfile | None) -> list[Value]:
    """The forms that suit such data, the default first."""
    if data is not None and data.kind == "images":
        return ["l2", "standardize-l2"]
    if data is not None and data.shape[0] >= WIDE:
        if mixed_units(data.counts, data.scale_spread):
            return ["standardize", "standardize-l2", "pooled-standardize"]
        if not data.counts:
            return ["l2", "standardize-l2"]
        if data.zeros > RARE:
            return ["sqrt-centered", "sqrt-histogram", "histogram", "l2"]
        return ["histogram", "sqrt-histogram", "sqrt-centered", "l2"]
    return ["standardize", "pooled-standardize"]


NO_SETTINGS = ("backbone", "adapt", "precompute")
"""Giving these leaves a method at its defaults."""


def _weight(default: float, description: str, low: float, high: float, least: float = 0) -> Any:
    search = Range(low=low, high=high, log=True)
    return hyper(default, description, search=search, ge=least, le=1e4)


def _neighbors(default: int) -> Any:
    search = Choices(choices=[2, 3, 5, 10])
    return hyper(default, "Neighbours of each row in the graph.", search=search, ge=1, le=200)


def _dimensions(default: int) -> Any:
    return hyper(
        default,
        "Dimensions of the subspace; no more are used than the data has.",
        search=Range(low=10, high=150, step=10),
        ge=1,
        le=4096,
    )


def _rounds() -> Any:
    return hyper(10, "The most times that target pseudo-labels are replaced.", ge=1, le=100)


class FrozenFeatureParams(FeatureParams):
    """Of a trainer that takes images as features."""

    backbone: str | None = hyper(
        None,
        "The frozen network that turns images into features. Photographs get DINOv2 by default; "
        "without one, the pixels are the features.",
        pattern=BACKBONE_PATTERN,
    )

    def check(self, data: DataProfile | None) -> None:
        super().check(data)
        if photographs(data) and not self.backbone:
            message = f"images over {SMALL_IMAGE} pixels need one, such as {DEFAULT_BACKBONE}"
            raise FieldError("backbone", self.backbone, message)

    def memory(self, data: DataProfile | None) -> int:
        if data is None:
            return 0
        features = data.shape[0]
        if data.kind == "images":
            features = BACKBONE_FEATURES if self.backbone else 3 * data.shape[0] * data.shape[1]
        rows = data.rows + data.target_rows
        # The rows as given, preprocessed, and one working copy; then blocks of a neighbour search.
        shared = rows * (16 * features + 200 * data.classes) + min(16 * rows**2, 2**28)
        return shared + self._solver_bytes(data.rows, data.target_rows, features)

    def _solver_bytes(self, source: int, target: int, features: int) -> int:
        return 0


class CommitteeParams(FrozenFeatureParams):
    def _solver_bytes(self, source: int, target: int, features: int) -> int:
        source, target = min(source, COMMITTEE_ROWS), min(target, COMMITTEE_ROWS)
        return 16 * (source + target) * (source + target + features)


class ShallowParams(FrozenFeatureParams):
    """Whether to adapt, and how rows become features."""

    adapt: Literal["always", "auto", "shares", "never"] = hyper(
        "always",
        "`always` runs the method. `never` is logistic regression on the source, bent where the "
        "source has rows; `shares` corrects that to the target's estimated class shares. `auto` "
        "runs the method only if the domains seem to be measured differently. It is the default "
        "while the method's other parameters are at theirs.",
    )
    preprocess: Preprocess = hyper(
        "standardize",
        "`l2`: unit rows. `standardize`: z-scores within each domain; `standardize-l2`: then unit "
        "rows; `pooled-standardize`: z-scores over both domains. `histogram`: rows over their "
        "sums, then `standardize-l2`; `sqrt-histogram` takes square roots before the z-scores; "
        "`sqrt-centered` takes them and only centres the columns. The default follows the data.",
    )

    @classmethod
    def defaults(cls, given: Mapping[str, Value], data: DataProfile | None) -> dict[str, Value]:
        values = super().defaults(given, data) | cls._method_defaults(given, data)
        usual = {name: field.default for name, field in cls.model_fields.items()} | values
        # Trials must differ: one whose settings were drawn or typed runs them, and is then judged.
        chosen = any(usual.get(k) != v for k, v in given.items() if k not in NO_SETTINGS)
        return values | {"adapt": "always" if chosen else "auto"}

    @classmethod
    def _method_defaults(
        cls, given: Mapping[str, Value], data: DataProfile | None
    ) -> dict[str, Value]:
        return {"preprocess": _preprocessing(data)[0]}

    @classmethod
    def default_space(
        cls, given: Mapping[str, Value], data: DataProfile | None
    ) -> dict[str, Dimension]:
        if given.get("adapt") in ("never", "shares"):
            return {}
        preprocess = Choices(choices=_preprocessing(data))
        return {"preprocess": preprocess, **super().default_space(given, data)}

    @classmethod
    def starts(cls, given: Mapping[str, Value], data: DataProfile | None) -> list[dict[str, Value]]:
        by_default = cls.defaults(given, data)["adapt"] == "auto"
        return [{"adapt": "never"}] if by_default else [{"adapt": "never"}, {"adapt": "shares"}]

    def kept_components(self) -> int:
        return 0


class KernelParams(ShallowParams):
    """A kernel classifier under graph and MMD penalties."""

    components: int = hyper(
        0, "The principal components of both domains that are kept; 0 keeps all.", ge=0, le=1024
    )
    kernel: Literal["gaussian", "linear"] = hyper("gaussian", "The kernel.")
    kernel_width: float = hyper(
        1.0,
        "The Gaussian kernel's width, in units of the data's own scale (1 on unit rows).",
        search=Choices(choices=[0.7, 1.0, 1.4]),
        when={"kernel": "gaussian"},
        ge=0.01,
        le=100,
    )
    gamma_a: float = _weight(0.1, "The weight of the classifiers' norms.", 0.02, 0.5, least=1e-6)
    gamma_i: float = _weight(1.0, "The weight of smoothness along the graph.", 0.1, 5)
    gamma_d: float = _weight(1.0, "The weight of the MMD between the domains.", 0.1, 20)
    neighbors: int = _neighbors(5)
    rounds: int = _rounds()

    @classmethod
    def default_space(
        cls, given: Mapping[str, Value], data: DataProfile | None
    ) -> dict[str, Dimension]:
        space = super().default_space(given, data)
        if space and data is not None and is_wide(data):
            space["components"] = Choices(choices=[0, few_components(data.classes)])
        return space

    @classmethod
    def starts(cls, given: Mapping[str, Value], data: DataProfile | None) -> list[dict[str, Value]]:
        starts = super().starts(given, data)
        if data is None or not is_wide(data) or given.get("adapt") in ("never", "shares"):
            return starts
        reduced: dict[str, Value] = {"components": few_components(data.classes)}
        smooth = {name: value for name, value in SMOOTH.items() if name in cls.model_fields}
        forms = [reduced | {"preprocess": form} for form in _preprocessing(data)[:2]]
        return [*starts, *forms, reduced | smooth]

    def kept_components(self) -> int:
        return self.components

    def coupling(self) -> tuple[float, float]:
        """ρ, which multiplies the kernel between domains, and σ, the ridge."""
        return 1.0, self.gamma_a

    def joint_graph(self) -> bool:
        """Whether the graph spans both domains, rather than the target alone."""
        return True

    def plan(self, source: int, target: int, features: int) -> SolverPlan:
        stiffness = max((1 + self.gamma_i / 10) / self.coupling()[1], 1)
        linear, features = self.kernel == "linear", min(features, self.components or features)
        if not linear:
            # A narrow kernel magnifies the rounding in distances, and a wide one drowns in it.
            stiffness *= max(self.kernel_width**2, self.kernel_width**-2)
        return kernel_plan(source, target, features if linear else None, stiffness)

    def _solver_bytes(self, source: int, target: int, features: int) -> int:
        plan = self.plan(source, target, features)
        return kernel_bytes(plan, source, target, self.joint_graph())


class MtudaParams(KernelParams):
    shared = ("backbone", "preprocess", "components", "kernel", "kernel_width", "neighbors")
    noted = ("precompute",)

    gamma_m: float = _weight(1.0, "How closely the two classifiers are tied.", 0.5, 30)
    precompute: Literal["auto", "always", "never"] = hyper(
        "auto",
        "Decompose the kernel and the graph once for many trials; `auto` does where enough trials "
        "share them. It changes only speed and rounding.",
    )

    def coupling(self) -> tuple[float, float]:
        total = self.gamma_a + self.gamma_m
        return self.gamma_m / total, self.gamma_a * (total + self.gamma_m) / total

    def joint_graph(self) -> bool:
        return False


class HingeParams(KernelParams):
    box: float = _weight(5.0, "The SVM's box constraint C; 1 by default if linear.", 0.1, 50, 1e-4)

    @classmethod
    def _method_defaults(
        cls, given: Mapping[str, Value], data: DataProfile | None
    ) -> dict[str, Value]:
        # A linear SVM that may fit the source closely does so along axes that the target lacks.
        softer: dict[str, Value] = {"box": 1.0} if given.get("kernel") == "linear" else {}
        return super()._method_defaults(given, data) | softer


class MtudaSvmParams(HingeParams, MtudaParams):
    pass


class ArrlsParams(KernelParams):
    neighbors: int = _neighbors(10)


class ArsvmParams(HingeParams):
    neighbors: int = _neighbors(10)


class SubspaceParams(ShallowParams):
    dimensions: int = _dimensions(30)

    def _solver_bytes(self, source: int, target: int, features: int) -> int:
        return subspace_bytes(source + target, features)


class JdaParams(SubspaceParams):
    dimensions: int = _dimensions(100)
    ridge: float = _weight(1.0, "λ, the weight of the projection's norm.", 0.01, 10, least=1e-6)
    form: Literal["primal", "dual"] = hyper(
        "primal",
        "Project the features, or the columns of their linear kernel matrix.",
        search=Choices(choices=["primal", "dual"]),
    )
    rounds: int = _rounds()


class JgsaParams(SubspaceParams):
    alpha: float = _weight(1.0, "How closely the two projections are tied.", 0.1, 10, least=1e-4)
    beta: float = _weight(0.1, "The weight of the source's class scatter.", 0.001, 1)
    mu: float = _weight(1.0, "The weight of the target's variance.", 0.1, 10, least=1e-4)
    rounds: int = _rounds()
