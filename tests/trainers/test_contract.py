import pytest

from sweepd_spaces import catalog
from sweepd_trainers.neural.trainer import NeuralTrainer
from sweepd_trainers.testing import TrainerContract
from sweepd_trainers.trial import TrialRun


class TestEveryTrainer(TrainerContract):
    resumes = True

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


@pytest.mark.parametrize(
    ("owner", "lost"),
    [
        (TrialRun, "checkpoint"),
        (TrialRun, "resume"),
        (NeuralTrainer, "progress"),
        (NeuralTrainer, "load_progress"),
    ],
)
def test_the_contract_fails_when_checkpoints_are_lost(monkeypatch, owner, lost):
    contract = TestEveryTrainer()
    contract.declaration, contract.brief = catalog.find("pooled"), {"epochs": 2, "hidden": 8}
    monkeypatch.setattr(owner, lost, lambda *_: None)
    with pytest.raises(AssertionError):
        contract.test_a_resumed_trial_ends_as_an_unbroken_one()
