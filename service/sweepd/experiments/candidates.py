"""The trainers that a spec searches, each checked against the data and the cluster."""

import math
import random
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from sweepd import limits
from sweepd.experiments import scripts
from sweepd.experiments.resources import trial_resources
from sweepd.records import Candidate, Cluster
from sweepd.records.script import Script
from sweepd.spec import AUTO, Spec
from sweepd_spaces import (
    DataProfile,
    Declaration,
    adaptation_auto,
    catalog,
    code_version,
    multitask_auto,
)
from sweepd_spaces.declaration import Family
from sweepd_spaces.space import Config, Space, identity
from sweepd_spaces.space import count as size_of
from sweepd_spaces.space_check import DRAWS, build_space, check_values
from sweepd_spaces.strict import FieldError, unknown


def resolve_candidates(
    spec: Spec, family: Family, profile: DataProfile | None, cluster: Cluster
) -> list[Candidate]:
    if spec.trainer != AUTO:
        if spec.candidates:
            message = f"these are for `trainer: {AUTO}`; leave one of the two out"
            raise FieldError("candidates", spec.candidates, message)
        return [_candidate(spec, catalog.find(spec.trainer), profile, cluster)]
    assert profile is not None
    own = {"space": spec.space, "constraints": spec.constraints, "search.first": spec.search.first}
    for field in (field for field, given in own.items() if given):
        message = f"`{AUTO}` searches several trainers, each in its own space; name a `trainer`"
        raise FieldError(field, None, message)
    declarations = _named(spec, family) or [
        catalog.find(name)
        for name in (adaptation_auto if family == "adaptation" else multitask_auto).candidates(
            profile
        )
    ]
    known = dict.fromkeys(name for d in declarations for name in d.params.model_fields)
    for name in spec.params.keys() - known.keys():
        raise FieldError(f"params.{name}", spec.params[name], unknown("parameter", name, known))
    if spec.params.get("task_input") is False and profile.task_known and profile.tasks > 1:
        message = (
            "this reaches only the network, and other trainers would still be told the task; "
            "if new rows will not have it, give `data: {task_known: false}`"
        )
        raise FieldError("params.task_input", False, message)
    candidates, refusals = [], []
    for declaration in declarations:
        fixed = {k: v for k, v in spec.params.items() if k in declaration.params.model_fields}
        try:
            asked = spec.resources
            if not (declaration.gpu_share or spec.candidates):  # it would leave a GPU idle
                asked = asked.model_copy(update={"gpu": None, "gpu_type": None})
            own_spec = spec.model_copy(update={"params": fixed, "resources": asked})
            candidates.append(_candidate(own_spec, declaration, profile, cluster))
        except FieldError as error:
            # One that the user did not ask for, and that no node has room for, is left out.
            if spec.candidates or error.field != "resources.memory_gb":
                raise
            refusals.append(error)
    if not candidates:
        raise refusals[0]
    return candidates


def script_candidate(
    spec: Spec, script: Script, declaration: Declaration, cluster: Cluster
) -> Candidate:
    if spec.candidates:
        message = f"these are for `trainer: {AUTO}`; leave one of the two out"
        raise FieldError("candidates", spec.candidates, message)
    space = build_space(declaration.params, spec.params, spec.space, spec.constraints)
    defaults, first = space.defaults(), _first(spec, space)
    if not scripts.has_defaults(script, spec):
        first = [config for config in first if config != defaults]
    return Candidate(
        trainer=script.name,
        code_version=script.version,
        script=script,
        fixed=space.fixed,
        space=space.dimensions,
        defaults=defaults,
        first=first,
        points=_points(spec, space, first),
        steps=scripts.expected_steps(script, spec, defaults),
        stochastic=declaration.stochastic,
        resources=trial_resources(spec.resources, declaration, [], None, cluster)[0],
    )


def samples(space: Space, first: Sequence[Config]) -> Iterator[Config]:
    """What runs first, then other configurations at random, each once."""
    seen = set()
    for config in chain(first, space.sample(random.Random(0), 200)):
        if identity(config) not in seen:
            seen.add(identity(config))
            yield config


def _named(spec: Spec, family: Family) -> list[Declaration]:
    fitting = [name for name, d in catalog.trainers().items() if d.family in (family, "any")]
    for i, name in enumerate(spec.candidates or ()):
        if name not in fitting:
            raise FieldError(f"candidates.{i}", name, unknown(f"{family} trainer", name, fitting))
    return [catalog.find(name) for name in dict.fromkeys(spec.candidates or ())]


def _candidate(
    spec: Spec, declaration: Declaration, profile: DataProfile | None, cluster: Cluster
) -> Candidate:
    code_version.check(declaration)
    if (spec.resources.gpu or 0) > 1:
        message = f"{declaration.name} uses one GPU at most; only a script can hold several"
        raise FieldError("resources.gpu", spec.resources.gpu, message)
    space = build_space(declaration.params, spec.params, spec.space, spec.constraints, profile)
    defaults, first = space.defaults(), _first(spec, space)
    settings = [space.params.model_validate(config) for config in islice(samples(space, first), 50)]
    resources, note = trial_resources(spec.resources, declaration, settings, profile, cluster)
    return Candidate(
        trainer=declaration.name,
        code_version=code_version.of(declaration),
        fixed=space.fixed,
        space=space.dimensions,
        defaults=defaults,
        first=first,
        points=_points(spec, space, first),
        steps=declaration.params.model_validate(defaults).steps(),
        stochastic=declaration.stochastic,
        resources=resources,
        device_note=note,
    )


def _first(spec: Spec, space: Space) -> list[Config]:
    configs = [space.configure({})]
    for i, given in enumerate(spec.search.first):
        field = f"search.first.{i}"
        values = check_values(space.params, {**space.fixed, **given}, space.data, field)
        for name in (name for name, value in space.fixed.items() if values[name] != value):
            raise FieldError(f"{field}.{name}", given[name], "params fixes it at another value")
        if (config := space.configure(values)) is None:
            raise FieldError(field, given, "it breaks a constraint; change or remove it")
        configs.append(config)
    for start in space.params.starts(space.fixed, space.data) if spec.space is None else ():
        if all(space.fixed.get(name, value) == value for name, value in start.items()):
            configs.append(space.configure(start))
    return list({identity(config): config for config in configs if config is not None}.values())


def _points(spec: Spec, space: Space, first: list[Config]) -> int | None:
    bound = space.size_bound()
    if spec.search.sampler == "grid":
        for name in (name for name, span in space.dimensions.items() if size_of(span) == math.inf):
            message = "a grid cannot hold a continuous range; give it a step, or use choices"
            raise FieldError(f"space.{name}", None, message)
        if bound > limits.GRID_POINTS:
            message = f"{bound:.3g} grid points are past the limit of {limits.GRID_POINTS}"
            raise FieldError("space", None, f"{message}; shrink it or use another sampler")
    elif bound > DRAWS:
        return None
    return len({identity(config) for config in chain(first, space.grid())})
