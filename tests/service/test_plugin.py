"""The example plug-in, which the test command installs."""

import pytest

from sweepd_spaces import catalog

pytestmark = pytest.mark.skipif(
    "softmax" not in catalog.trainers(), reason="install the example: pip install examples/plugin"
)


def test_a_plug_in_is_tuned_on_a_data_set_and_its_model_predicts(server):
    key = server.run(trainer="softmax", data={"dataset": "two-gaussians"}, budget={"trials": 8})
    assert server.best(key)["test"]["accuracy"] > 0.7
    answer = server.post(f"/experiments/{key}/predict", {"rows": [[0, 2], [2, 0]]})["predictions"]
    assert len(set(answer)) == 2


def test_a_plug_in_with_no_data_set_is_minimised(server):
    key = server.run(trainer="rosenbrock", budget={"trials": 40})
    heights = [trial["metrics"]["height"] for trial in server.trials(key)]
    assert server.best(key)["score"] == min(heights)
    assert server.http.get(f"/experiments/{key}/model").status_code == 409
