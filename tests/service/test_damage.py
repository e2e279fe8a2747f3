"""Each kind of stored file is damaged in turn. Only what needs it suffers, and it is named."""

from contextlib import contextmanager

import numpy as np
import pytest

from sweepd.config.home import write_whole
from tests.support.server import until

DAMAGES = {
    "emptied": lambda path: path.write_bytes(b""),
    "truncated": lambda path: path.write_bytes(path.read_bytes()[: path.stat().st_size // 2]),
    "removed": lambda path: path.unlink(),
}
DATA = {"dataset": "fragile", "source": "source", "target": "target"}
SPEC = {"trainer": "arrls", "data": DATA, "selection": "validation", "baselines": False}
READS = "", "/best", "/results", "/trials", "/model", "/predictions", "/export", "/questions"
NEEDED = ["splits.npz", "0.outputs.safetensors"]
"""By an extension. A trial's model can be trained again, and a result's files are made anew."""


@pytest.fixture(scope="module")
def fragile(server, tmp_path_factory):
    folder, y = tmp_path_factory.mktemp("fragile"), np.arange(80) % 2
    for seed, domain in enumerate(("source", "target")):
        x = np.random.default_rng(seed).normal(size=(80, 3)) + 3 * y[:, None]
        np.savez(folder / f"{domain}.npz", X=x, y=y)
    server.upload("fragile", {domain: folder / f"{domain}.npz" for domain in ("source", "target")})
    return server


@contextmanager
def damaged(server, path, how):
    """Another experiment runs meanwhile, on the same dispatcher from start to end."""
    content, dispatcher = path.read_bytes(), server.processes("sweepd.ray_backend")
    other = server.submit(params={"sleep": 0.02}, budget={"trials": 5})
    DAMAGES[how](path)
    try:
        yield
    finally:
        write_whole(path, content)
    assert server.wait(other)["progress"]["trials"] == {"completed": 5}
    assert server.processes("sweepd.ray_backend") == dispatcher


def replies(server, key):
    path = f"/experiments/{key}"
    found = {read: server.http.get(path + read) for read in READS}
    found["predict"] = server.http.post(f"{path}/predict", json={"rows": [[0, 0, 0]]})
    found["dry-run"] = server.http.post("/experiments/dry-run", json=SPEC)
    found["data set"] = server.http.get("/datasets/fragile")
    assert all(reply.status_code < 500 for reply in found.values()), found
    for listing in ("/datasets", "/experiments", "/best"):
        server.get(listing)
    return found


@pytest.mark.parametrize("how", DAMAGES)
@pytest.mark.parametrize(
    "name", [*NEEDED, "0.model.zip", "results/1.model.zip", "results/1.outputs.safetensors"]
)
def test_a_damaged_file_of_an_experiment(fragile, name, how):
    key = fragile.run(**SPEC, budget={"trials": 1})
    result = fragile.best(key)
    with damaged(fragile, fragile.home / "experiments" / key / name, how):
        found = replies(fragile, key)
        if name.startswith("results"):
            refusal = found["/model" if "model" in name else "/predictions"]
            assert refusal.status_code == 409 and name.partition("/")[2] in refusal.text
        fragile.post(f"/experiments/{key}/extend", {"trials": 1})
        ended = fragile.wait(key)
        if name in NEEDED:
            assert ended["state"] == "failed" and name in ended["reason"]
            assert fragile.best(key) == result
        else:
            assert ended["state"] == "completed"
            assert replies(fragile, key)["predict"].status_code == 200
    assert fragile.http.delete(f"/experiments/{key}").status_code == 204


@pytest.mark.parametrize("how", DAMAGES)
@pytest.mark.parametrize("name", ["manifest.json", "inputs.npy", "labels.npy", "groups.npy"])
def test_a_damaged_file_of_a_data_set(fragile, name, how):
    key = fragile.run(**SPEC, budget={"trials": 1})
    with damaged(fragile, fragile.home / "datasets" / "fragile" / name, how):
        found = replies(fragile, key)
        assert found["/model"].status_code == 200
        assert found["dry-run"].is_client_error and "fragile" in found["dry-run"].text
        fragile.post(f"/experiments/{key}/extend", {"trials": 1})
        assert "fragile" in fragile.wait(key)["reason"]
    fragile.post(f"/experiments/{key}/resume")
    assert fragile.wait(key)["state"] == "completed"


@pytest.mark.parametrize("how", DAMAGES)
def test_a_trial_whose_checkpoint_is_damaged_starts_again(server, how):
    key = server.submit(params={"epochs": 4, "sleep": 0.4}, budget={"trials": 1})
    until(lambda: server.experiment(key)["state"] == "running")
    server.post(f"/experiments/{key}/pause")
    until(lambda: server.experiment(key)["progress"]["trials"] == {"queued": 1})
    DAMAGES[how](server.home / "experiments" / key / "0.checkpoint.safetensors")
    server.post(f"/experiments/{key}/resume")
    assert server.wait(key)["progress"]["trials"] == {"completed": 1}
    assert server.http.get(f"/experiments/{key}/trials/0/log").text.count("probing step 1") == 2
