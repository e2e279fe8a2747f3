"""Trials are told how many others share their preparation."""

from sweepd.results.best import best_spec
from sweepd.store.files import OUTPUTS
from sweepd_trainers.adaptation import spectral

SPEC = {"trainer": "mtuda-rls", "data": {"dataset": "two-gaussians"}, "budget": {"trials": 100}}
WEIGHT = {"gamma_i": {"low": 0.1, "high": 10, "log": True}}


def spectral_trials(local, monkeypatch, space):
    made, real = [], spectral.SpectralSystem
    monkeypatch.setattr(spectral, "SpectralSystem", lambda *a: made.append(a) or real(*a))
    key = local.submit(**SPEC, space=space, search={"sampler": "random"})
    assert local.wait(key).counts == {"completed": 100}
    return len(made)


def test_a_sweep_of_weights_prepares_once_for_all(local, monkeypatch):
    assert spectral_trials(local, monkeypatch, WEIGHT) >= 97


def test_a_sweep_of_widths_prepares_nothing(local, monkeypatch):
    space = WEIGHT | {"kernel_width": {"low": 0.5, "high": 2}}
    assert spectral_trials(local, monkeypatch, space) == 0


def test_the_best_spec_repeats_a_prepared_trial_to_the_last_digit(local):
    data = {"dataset": "mini-digits", "source": "plain", "target": "noisy"}
    spec = SPEC | {"data": data, "budget": {"trials": 60}, "selection": "oracle"}
    key = local.run(**spec, space=WEIGHT, baselines=False)
    with local.database.read() as connection:
        again = best_spec(connection, local.experiment(key))
    assert again["params"]["precompute"] == "always"
    files = map(local.files, (key, local.run(**again, baselines=False)))
    first, second = (each.read_outputs(each.of_result(1, OUTPUTS)).test for each in files)
    assert first.scores.tobytes() == second.scores.tobytes()
