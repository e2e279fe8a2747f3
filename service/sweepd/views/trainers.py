"""The catalog of trainers."""

import shlex
from typing import Any, Self

from sweepd.records.script import Script
from sweepd.views.base import View
from sweepd_spaces import Declaration, Dimension, code_version
from sweepd_spaces.declaration import MEAN_METRIC, Family


class TrainerInfo(View):
    name: str
    summary: str
    family: Family
    stochastic: bool
    citation: str
    code_version: str
    """A hash of its source files."""
    parameters: dict[str, dict[str, Any]]
    """The JSON Schema of each, with `when` for one that matters only under a condition."""
    default_space: dict[str, dict[str, Any]]
    """Defaults and the default space may follow the data; a dry run shows them resolved."""
    metrics: dict[str, str]

    @classmethod
    def of(cls, declaration: Declaration) -> Self:
        params = declaration.params
        parameters = params.model_json_schema().get("properties", {})
        for name, default in params.defaults({}, None).items():
            parameters[name]["default"] = default
        for name, how in params.tuning().items():
            parameters[name] |= {"when": how.when} if how.when else {}
        metrics = {"step": "The best step.", "seconds": "Time up to that step."}
        if declaration.family != "standalone":
            metrics |= {
                metric: f"The mean over tasks under {selection} selection."
                for selection, metric in MEAN_METRIC.items()
                if declaration.family != "multitask" or selection != "label-free"
            }
            metrics |= {"worst_task": "The lowest task's score.", "task:NAME": "One task's score."}
        return cls(
            name=declaration.name,
            summary=declaration.summary,
            family=declaration.family,
            stochastic=declaration.stochastic,
            citation=declaration.citation,
            code_version=code_version.of(declaration),
            parameters=parameters,
            default_space=plain(params.default_space({}, None)),
            metrics=metrics | dict(declaration.metrics),
        )

    @classmethod
    def of_script(cls, script: Script) -> Self:
        """With the parameters that its source shows. A spec may give it others."""
        types = {"int": "integer", "float": "number", "str": "string", None: "string"}
        return cls(
            name=script.name,
            summary=f"A script: {shlex.join(script.command)}",
            family="standalone",
            stochastic=script.seed_parameter is not None,
            citation="",
            code_version=script.version,
            parameters={
                a.flag: {
                    "type": types.get(a.kind, "boolean"),
                    "default": a.default,
                    "description": a.description,
                }
                | ({"enum": a.choices} if a.choices else {})
                for a in script.arguments
            },
            default_space={},
            metrics={},
        )


def plain(space: dict[str, Dimension]) -> dict[str, dict[str, Any]]:
    """A space as a spec would write it."""
    return {name: dimension.model_dump(exclude_defaults=True) for name, dimension in space.items()}
