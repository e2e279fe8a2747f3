"""The declarations of mtUDA and its shallow baselines."""

from sweepd_spaces import adaptation_params as params
from sweepd_spaces.declaration import Declaration

MTUDA = (
    "Zhang, Li and Ogunbona, Unsupervised Domain Adaptation: A Multi-task Learning-based Method, "
    "arXiv:1803.09208"
)


def _declare(
    name: str, summary: str, declared: type[params.ShallowParams], where: str, citation: str
) -> Declaration:
    iterates = "rounds" in declared.model_fields
    return Declaration(
        name=name,
        summary=summary,
        family="adaptation",
        params=declared,
        implementation=f"sweepd_trainers.adaptation.{where}",
        metrics={"rounds_used": "Rounds until the pseudo-labels settled."} if iterates else {},
        citation=citation,
    )


TRAINERS: tuple[Declaration, ...] = (
    _declare(
        "mtuda-rls",
        "mtUDA with the squared loss: a source and a target classifier, learned together.",
        params.MtudaParams,
        "rls:LeastSquares",
        MTUDA,
    ),
)
