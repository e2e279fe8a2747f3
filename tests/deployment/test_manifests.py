"""What can be said of docker/ without an engine. `test_cluster` runs its commands."""

import json
import os
import re
import resource
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from sweepd.ray_backend import nodes
from sweepd.ray_backend.start import QUIET
from tests.deployment.stack import DOCKER, SERVICES, localized

CLUSTER, *_ = YAML(typ="safe").load_all(DOCKER / "kuberay.yaml")


def test_compose_has_no_default_secret_and_publishes_on_loopback_only():
    settings = [item for s in SERVICES.values() for item in s["environment"].items()]
    secret = [value for name, value in settings if re.search("TOKEN|PASSWORD|DATABASE", name)]
    assert len(secret) > 5 and all(re.search(r"\$\{\w+:\?", value) for value in secret)
    published = [port for service in SERVICES.values() for port in service.get("ports", [])]
    assert sorted(published) == ["127.0.0.1:8265:8265", "127.0.0.1:8470:8470"]


def test_only_the_api_gets_the_owners_token_the_database_and_the_home():
    for name in ("head", "cpu-worker", "gpu-worker"):
        service = SERVICES[name]
        assert list(service["environment"]) == ["RAY_AUTH_TOKEN"] and service["networks"] == ["ray"]
        assert "home:/data" not in service.get("volumes", [])


def test_one_service_builds_each_image_and_none_is_pulled():
    ours = [service for service in SERVICES.values() if service["image"].startswith("sweepd:")]
    builders = [service for service in ours if "build" in service]
    assert sorted(service["image"] for service in builders) == ["sweepd:cpu", "sweepd:cuda"]
    assert "build" in SERVICES["head"] and "profiles" not in SERVICES["head"]
    assert {service["pull_policy"] for service in ours} == {"never"}


@pytest.mark.parametrize(("shared_gib", "stays"), [(8, True), (16, True), (1 / 16, False)])
def test_the_object_store_fits_in_shared_memory_on_a_large_host(monkeypatch, shared_gib, stays):
    from ray._private import utils

    monkeypatch.setattr(utils, "get_shared_memory_bytes", lambda: shared_gib * 2**30)
    monkeypatch.setattr(utils, "estimate_available_memory", lambda: 32 * 2**30)
    size = utils.resolve_object_store_memory(32 * 2**30, nodes.object_store_bytes())
    assert size > 2**30 and (size <= shared_gib * 2**30) == stays


def test_kuberay_asks_for_the_autoscaler_that_ray_runs():
    spec = CLUSTER["spec"]
    assert spec["autoscalerOptions"]["version"] == "v2"
    groups = [spec["headGroupSpec"], *spec["workerGroupSpecs"]]
    assert {group["template"]["spec"]["restartPolicy"] for group in groups} == {"Never"}


def test_each_image_ends_as_a_user_other_than_root():
    stages = re.split(r"^FROM \S+ AS ", (DOCKER / "Dockerfile").read_text(), flags=re.M)[1:]
    users = {stage.split()[0]: re.findall(r"^USER (\d+)", stage, re.M) for stage in stages}
    targets = {service["build"]["target"] for service in SERVICES.values() if "build" in service}
    assert {target: users[target] for target in targets} == {"cpu": ["10001"], "cuda": ["10001"]}


def test_kuberays_start_command_runs_in_the_quiet_environment():
    spec = CLUSTER["spec"]
    assert spec["rayVersion"].split(".")[:2] == version("ray").split(".")[:2]
    groups = [spec["headGroupSpec"], *spec["workerGroupSpecs"]]
    (command,) = {tuple(g["template"]["spec"]["containers"][0]["command"]) for g in groups}
    dump = "import json, os; print(json.dumps(dict(os.environ)))"
    show = f"OPEN_FILES=$(ulimit -n) {sys.executable} -c '{dump}'"
    env = os.environ | {"KUBERAY_GEN_RAY_START_CMD": show, "RAY_AUTH_TOKEN": "made-up"}
    limited = ["bash", "-c", 'ulimit -Sn 256; exec "$@"', "-", *localized(list(command), {})]
    seen = json.loads(subprocess.check_output(limited, env=env))
    assert int(seen["OPEN_FILES"]) == min(65_536, resource.getrlimit(resource.RLIMIT_NOFILE)[1])
    assert QUIET.items() <= seen.items() and seen["RAY_AUTH_TOKEN"] == "made-up"
    (Path(seen["HOME"]) / "ray_bootstrap_config.yaml").unlink()
    Path(seen["HOME"]).rmdir()


def test_a_node_without_a_token_does_not_start(tmp_path):
    env = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")}
    command = localized(["sweepd", "node", "head"], {})
    done = subprocess.run(
        command, env=env | {"HOME": str(tmp_path)}, capture_output=True, timeout=60
    )
    assert done.returncode == 2 and b"RAY_AUTH_TOKEN" in done.stderr
