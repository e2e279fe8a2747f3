"""The declarations of mtUDA and its shallow baselines."""

from sweepd_spaces import adaptation_params as params
from sweepd_spaces.declaration import Declaration

MTUDA = (
    "Zhang, Li and Ogunbona, Unsupervised Domain Adaptation: A Multi-task Learning-based Method, "
    "arXiv:1803.09208"
)
ARTL = (
    "Long, Wang, Ding, Pan and Yu, Adaptation Regularization: A General Framework for Transfer "
    "Learning, IEEE TKDE 2014"
)


def _declare(
    name: str, summary: str, declared: type[params.FrozenFeatureParams], where: str, citation: str
) -> Declaration:
    iterates = "rounds" in declared.model_fields
    return Declaration(
        name=name,
        summary=summary,
        family="adaptation",
        params=declared,
        implementation=f"sweepd_trainers.adaptation.{where}",
        metrics={"rounds_used": "Rounds until the pseudo-labels settled."} if iterates else {},
        gpu_share=0.25 if issubclass(declared, params.KernelParams) else 0.0,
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
    _declare("mtuda-svm", "mtUDA with the hinge loss.", params.MtudaSvmParams, "svm:Hinge", MTUDA),
    _declare(
        "committee",
        "Tells what kind of shift there is, and takes the vote of the classifiers that suit it.",
        params.CommitteeParams,
        "committee:Committee",
        "",
    ),
    _declare(
        "nearest-neighbor",
        "The label of the nearest source row.",
        params.ShallowParams,
        "subspace:NearestNeighbor",
        "",
    ),
    _declare(
        "sa",
        "Subspace alignment: the source's principal axes are turned onto the target's.",
        params.SubspaceParams,
        "subspace:SubspaceAlignment",
        "Fernando, Habrard, Sebban and Tuytelaars, Unsupervised Visual Domain Adaptation Using "
        "Subspace Alignment, ICCV 2013",
    ),
    _declare(
        "jda",
        "Joint distribution adaptation: one projection that brings the class means together.",
        params.JdaParams,
        "subspace:Jda",
        "Long, Wang, Ding, Sun and Yu, Transfer Feature Learning with Joint Distribution "
        "Adaptation, ICCV 2013",
    ),
    _declare(
        "jgsa",
        "Joint geometrical and statistical alignment: a coupled projection for each domain.",
        params.JgsaParams,
        "subspace:Jgsa",
        "Zhang, Li and Ogunbona, Joint Geometrical and Statistical Alignment for Visual Domain "
        "Adaptation, CVPR 2017",
    ),
    _declare(
        "arrls",
        "Adaptation regularisation with the squared loss: one classifier for both domains.",
        params.ArrlsParams,
        "rls:LeastSquares",
        ARTL,
    ),
    _declare(
        "arsvm",
        "Adaptation regularisation with the hinge loss.",
        params.ArsvmParams,
        "svm:Hinge",
        ARTL,
    ),
)
