"""The server itself: health, status, metrics, and the catalog of trainers."""

from collections import Counter, defaultdict
from statistics import fmean
from typing import Any, get_args

from fastapi import APIRouter, Response
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Gauge,
    ProcessCollector,
    generate_latest,
)

import sweepd
from sweepd.api import checkup
from sweepd.api.auth import Caller, Signed
from sweepd.api.context import Served
from sweepd.errors import NotFound, Unavailable
from sweepd.records import ExperimentState, TrialState
from sweepd.server.sessions import Credential
from sweepd.spec import Spec
from sweepd.store import experiments
from sweepd.store.trials import running_workers
from sweepd.views import Health, Page, SignInKey, Status, TrainerInfo
from sweepd_spaces import catalog
from sweepd_spaces.strict import FieldError

public = APIRouter(tags=["server"])
router = APIRouter(tags=["server"])
router.include_router(checkup.router)

USAGE = {
    "cpu_percent": "CPU use of the running trials, in percent of one core.",
    "peak_memory_mb": "The sum of the running trials' peak memory, in MiB.",
    "peak_gpu_memory_mb": "The sum of the running trials' peak GPU memory, in MiB.",
    "gpu_percent": "The mean use of the GPUs that running trials are on.",
}


@public.get("/health")
def health(service: Served) -> Health:
    """200 once work can be accepted. Needs no token."""
    with service.database.read():
        if service.supervisor.trouble:
            raise Unavailable("not ready; GET /status says why")
    return Health(version=sweepd.__version__)


@public.get("/spec-schema")
def spec_schema() -> dict[str, Any]:
    """The JSON Schema of a spec, for editors. Needs no token."""
    return Spec.model_json_schema()


@router.get("/status")
def status(service: Served, user: Caller) -> Status:
    supervisor = service.supervisor
    return Status(
        cluster=supervisor.cluster, trouble=supervisor.trouble, user=user.name, caps=user.caps
    )


@router.post("/sign-in-keys", status_code=201)
def new_sign_in_key(service: Served, credential: Signed) -> SignInKey:
    """A key that signs one browser in with the access of the token that asks for it."""
    return SignInKey(key=service.sessions.grant("sign-in", Credential(credential.token_digest)))


@router.get("/trainers")
def trainers(service: Served) -> Page[TrainerInfo]:
    """Each trainer with its parameters, default space and metrics."""
    items = [TrainerInfo.of(declaration) for declaration in catalog.trainers().values()]
    items += map(TrainerInfo.of_script, service.scripts.latest())
    return Page(items=items, total=len(items))


@router.get("/trainers/{name}")
def trainer(name: str, service: Served) -> TrainerInfo:
    if name not in catalog.trainers() and service.scripts.holds(name):
        return TrainerInfo.of_script(service.scripts.get(name))
    try:
        return TrainerInfo.of(catalog.find(name))
    except FieldError as error:
        raise NotFound(str(error)) from None


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def metrics(service: Served) -> Response:
    """For Prometheus."""
    with service.database.read() as connection:
        tallies = experiments.tallies(connection)
        workers = running_workers(connection)
    registry, cluster = CollectorRegistry(), service.supervisor.cluster
    ProcessCollector(registry=registry)

    def gauge(name: str, meaning: str, label: str, values: dict[str, Any]) -> None:
        family = Gauge(f"sweepd_{name}", meaning, [label], registry=registry)
        for key, value in values.items():
            family.labels(key).set(value)

    states = Counter(state for state, _ in tallies)
    gauge("experiments", "Experiments.", "state", {s: states[s] for s in get_args(ExperimentState)})
    trials = {s: sum(counts.get(s, 0) for _, counts in tallies) for s in get_args(TrialState)}
    gauge("trials", "Trials.", "state", trials)
    gauge(
        "cluster", "What the cluster has.", "resource", cluster.total().by_name() if cluster else {}
    )
    gauge("node_trials", "Running trials.", "node", Counter(worker["node"] for worker in workers))
    for name, meaning in USAGE.items():
        by_node = defaultdict(list)
        for worker in (worker for worker in workers if name in worker):
            by_node[worker["node"]].append(worker[name])
        total = fmean if name == "gpu_percent" else sum
        gauge(f"node_{name}", meaning, "node", {node: total(v) for node, v in by_node.items()})
    ready = Gauge("sweepd_ready", "1 while trials can start.", registry=registry)
    ready.set(service.supervisor.trouble is None)
    return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)
