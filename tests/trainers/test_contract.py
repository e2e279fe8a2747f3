import pytest

from sweepd_spaces import catalog
from sweepd_trainers.testing import TrainerContract


class TestEveryTrainer(TrainerContract):
    @pytest.fixture(autouse=True, params=catalog.BUILT_IN, ids=lambda declared: declared.name)
    def each(self, request):
        self.declaration = request.param
        if "epochs" in request.param.params.model_fields:
            self.fixed, self.brief = {"hidden": 32}, {"epochs": 2, "batch_size": 90}
        self.least_accuracy = 0.3 if request.param.name == "commonest" else 0.8


def test_the_catalog_has_both_papers_methods():
    assert {declared.name for declared in catalog.BUILT_IN} >= {
        *("mtuda-rls", "mtuda-svm", "nearest-neighbor", "sa", "jda", "jgsa", "arrls", "arsvm"),
        *("rtn", "epi-conmtl", "pooled", "mtl-uniform", "mtl-weighted", "adv-h", "adv-w"),
        *("mgda", "amtnn", "smtl"),
        *("logistic", "forest", "boosting", "commonest"),
    }
