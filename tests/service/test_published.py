"""mtUDA-RLS with nothing but its defaults, against Zhang, Li and Ogunbona's tables."""

import pytest

SURF = {
    "caltech->amazon": 55.1,
    "caltech->webcam": 56.3,
    "caltech->dslr": 50.3,
    "amazon->caltech": 40.0,
    "amazon->webcam": 50.2,
    "amazon->dslr": 49.0,
    "webcam->caltech": 32.8,
    "webcam->amazon": 40.6,
    "webcam->dslr": 86.0,
    "dslr->caltech": 30.5,
    "dslr->amazon": 35.5,
    "dslr->webcam": 90.9,
}
SURF_FILES = {
    domain: f"office_caltech_surf/{stem}_SURF_L10.mat"
    for domain, stem in {
        "amazon": "amazon",
        "caltech": "Caltech10",
        "dslr": "dslr",
        "webcam": "webcam",
    }.items()
}
DIGITS = {"source->target": 89.2, "target->source": 71.9}


@pytest.mark.parametrize(
    ("name", "files", "published"),
    [("surf", SURF_FILES, SURF), ("mnist-usps", {"file": "mnist_usps/MNIST_vs_USPS.mat"}, DIGITS)],
    ids=["surf", "digits"],
)
def test_the_defaults_give_every_published_cell(server, benchmark_data, name, files, published):
    server.upload(name, {field: benchmark_data / path for field, path in files.items()})
    key = server.run(
        trainer="mtuda-rls", data={"dataset": name, "pairs": "all"}, budget={"trials": 1}
    )
    ours = {pair: 100 * accuracy for pair, accuracy in server.best(key)["test"]["per_task"].items()}
    assert ours == pytest.approx(published, abs=0.3)
