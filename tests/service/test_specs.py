"""What is refused before anything is queued, and what a spec resolves to."""

import pytest

MTUDA = {"trainer": "mtuda-rls", "data": {"dataset": "two-gaussians"}}


def dry_run(server, **spec):
    return server.post("/experiments/dry-run", {"trainer": "probe", **spec})


def test_exponents_in_yaml_are_numbers(server):
    text = """
    trainer: mtuda-rls
    name: 2024-05-01
    data: {dataset: two-gaussians}
    params: {gamma_m: 1e-1}
    space:
      gamma_a: {low: 1e-4, high: 1e0, log: true}
      gamma_d: {choices: [1e-4, 2]}
    """
    resolved = server.http.post("/experiments/dry-run", content=text).json()
    assert resolved["space"]["gamma_a"] == {"low": 0.0001, "high": 1.0, "log": True}
    assert resolved["space"]["gamma_d"] == {"choices": [0.0001, 2.0]}
    assert resolved["defaults"]["gamma_m"] == 0.1


@pytest.mark.parametrize(
    ("change", "field", "fix"),
    [
        ({"space": {"gamma_d": {"low": -4, "high": 0, "log": True}}}, "space.gamma_d.low", "1e-4"),
        ({"space": {"gamma_d": {"low": 3, "high": 1}}}, "space.gamma_d.low", "swap"),
        ({"space": {"neighbors": {"low": -3, "high": 5}}}, "space.neighbors.low", "greater"),
        ({"space": {"neighbors": {"low": 1.5, "high": 5}}}, "space.neighbors.low", "integer"),
        ({"space": {"kernel": {"low": 0, "high": 1}}}, "space.kernel", "choices"),
        ({"space": {"gamma_d": 3}}, "space.gamma_d", "under params"),
        ({"space": {"gama_d": {"choices": [1]}}}, "space.gama_d", "'gamma_d'"),
        ({"space": {"gamma_d": {"low": 1, "hihg": 2}}}, "space.gamma_d.hihg", "'high'"),
        ({"trainer": "mtuda_rsl"}, "trainer", "'mtuda-rls'"),
        ({"params": {"gama_d": 1}}, "params.gama_d", "'gamma_d'"),
        ({"params": {"gamma_d": True}}, "params.gamma_d", "number"),
        ({"params": {"gamma_d": {"low": 1, "high": 2}}}, "params.gamma_d", "under space"),
        ({"params": {"kernel": "gausian"}}, "params.kernel", "'gaussian'"),
        ({"budgit": {}}, "budgit", "'budget'"),
        ({"budget": {"trails": 3}}, "budget.trails", "'trials'"),
        ({"budget": {"trials": 10**6}}, "budget.trials", "100000"),
        ({"search": {"sampler": "tep"}}, "search.sampler", "tpe"),
        ({"search": {"sampler": "grid"}}, "space.gamma", "step"),
        ({"search": {"warm_start": "nobody"}}, "search.warm_start", "no experiment"),
        ({"data": {"dataset": "two-gausians"}}, "data.dataset", "'two-gaussians'"),
        (
            {"data": {"dataset": "mini-digits", "source": "plane", "target": "noisy"}},
            "data.source",
            "'plain'",
        ),
        ({"data": None}, "data", "dataset"),
        ({"objectives": [{"metric": "task:targte"}]}, "objectives.0.metric", "'task:target'"),
        ({"objectives": [{"metric": "rounds_used"}]}, "objectives.0.goal", "minimize"),
        ({"resources": {"gpu": 1}}, "resources.gpu", "1 GPU, but no node has more than 2 CPU"),
        ({"resources": {"cpu": 64}}, "resources.cpu", "64 CPU"),
        ({"resources": {"memory_gb": 9000}}, "resources.memory_gb", "GiB"),
        (
            {"params": {"gamma_d": 1}, "space": {"gamma_d": {"choices": [2]}}},
            "space.gamma_d",
            "remove",
        ),
        (
            {"params": {"kernel": "linear"}, "space": {"kernel_width": {"choices": [2]}}},
            "space.kernel_width",
            "never",
        ),
        (
            {"constraints": [{"left": "gamma_a", "op": "<", "right": -1}]},
            "constraints",
            "no configuration",
        ),
        (
            {"constraints": [{"left": "gamma_a", "op": "<", "right": "__import__('os')"}]},
            "constraints.0.right",
            "unknown parameter",
        ),
    ],
)
def test_a_bad_spec_is_refused_with_its_field_and_fix(server, change, field, fix):
    before = server.get("/experiments", limit=0)["total"]
    response = server.http.post("/experiments", json=MTUDA | change)
    assert response.status_code == 422, response.text
    problem = response.json()["problems"][0]
    assert problem["field"].startswith(field)
    assert fix in problem["message"]
    assert server.get("/experiments", limit=0)["total"] == before


def test_a_huge_grid_is_refused(server):
    wide = {"low": 0, "high": 1, "step": 0.001}
    spec = {"trainer": "probe", "space": {"x": wide, "y": wide}, "search": {"sampler": "grid"}}
    assert "past the limit" in server.http.post("/experiments", json=spec).json()["detail"]


def test_a_huge_body_is_refused(server):
    assert server.http.post("/experiments", content=b" " * (2**20 + 1)).status_code == 413


def test_the_default_space_leaves_out_what_is_fixed(server):
    resolved = dry_run(server, **MTUDA, params={"gamma_d": 2})
    assert "gamma_a" in resolved["space"] and "gamma_d" not in resolved["space"]
    assert resolved["samples"][0] == resolved["defaults"]
    assert len(resolved["samples"]) == 10
    assert {sample["gamma_d"] for sample in resolved["samples"]} == {2}
    assert resolved["selection"] == "label-free"


def test_the_catalog_describes_every_trainer(server):
    trainers = {trainer["name"]: trainer for trainer in server.get("/trainers")["items"]}
    assert {"mtuda-rls", "epi-conmtl", "probe"} <= trainers.keys()
    assert trainers["mtuda-rls"]["parameters"]["gamma_a"]["default"] == 0.1
    assert "gamma_a" in trainers["mtuda-rls"]["default_space"]
    assert "val_accuracy" in trainers["epi-conmtl"]["metrics"]
