"""The mathematics behind questions, corrections and estimates."""

import numpy as np
import pytest

from sweepd_trainers.active import correction, estimate, questions
from sweepd_trainers.active.correction import Correction, Scaling
from sweepd_trainers.calibration import softmax


def test_the_mode_and_the_evidence_are_those_of_the_dense_equations():
    rng = np.random.default_rng(0)
    z, offset, y = rng.normal(size=(7, 2)), rng.normal(size=(7, 3)), rng.integers(3, size=7)
    shared = correction.covariances(z, softmax(offset), z, softmax(offset))[0]
    found = correction._mode(shared, offset, y)
    p = softmax(offset + shared @ found)
    np.testing.assert_allclose(found, np.eye(3)[y] - p, atol=0.01)
    hessian = np.zeros((7, 3, 7, 3))
    for i, row in enumerate(p):
        hessian[i, :, i, :] = np.diag(row) - np.outer(row, row)
    volume = np.linalg.slogdet(np.eye(21) + hessian.reshape(21, 21) @ np.kron(shared, np.eye(3)))[1]
    dense = np.log(p[np.arange(7), y]).sum() - np.vdot(found, shared @ found) / 2 - volume / 2
    assert correction._evidence(shared, offset, y, found) == pytest.approx(dense)


@pytest.mark.parametrize(("sign", "rows"), [(1, 20), (-1, 20), (-1, 700)])
def test_labels_keep_a_right_model_and_overturn_one_that_is_sure_and_wrong(sign, rows):
    x = np.random.default_rng(0).normal(size=(1000, 3))
    z, y = Scaling.fit(x)(x), (x[:, 0] > 0).astype(int)
    p = softmax(sign * 5 * x[:, :1] * [-1, 1])
    corrected = Correction.fit(z[:rows], p[:rows], y[:rows])(z[rows:], p[rows:])
    assert (corrected.argmax(axis=1) == y[rows:]).mean() > (0.96 if sign > 0 else 0.8)


@pytest.mark.parametrize("x", [np.ones((5, 3)), np.eye(300)[:1], 1e30 * np.eye(300), np.eye(2)])
def test_scaling_takes_degenerate_rows(x):
    x = x.astype(np.float32)
    assert np.isfinite(Scaling.fit(x)(np.concatenate([x, 0 * x, -x]))).all()


def test_a_batch_covers_the_clusters_largest_first_and_passes_over_a_known_one():
    cluster = np.repeat([0, 1, 2, 3], [40, 10, 30, 20])
    shared, noise = 1.0 * (cluster[:, None] == cluster), np.full(100, 0.1)
    assert cluster[questions._greedy(shared, noise, 0, 4)].tolist() == [0, 2, 3, 1]
    assert cluster[1:][questions._greedy(shared, noise, 1, 3)].tolist() == [2, 3, 1]


@pytest.mark.parametrize("labels", [20, 300])
def test_the_interval_covers_though_doubtful_rows_are_asked_more(labels):
    rng, covered, plain = np.random.default_rng(0), [], []
    for _ in range(40):
        odds = rng.gamma(2, 0.9, 1000)
        right = rng.logistic(size=1000) < odds + rng.normal(0, 0.7)
        given = np.argsort(odds + rng.gumbel(size=1000))[:labels]
        checked = estimate.Checked(1 / (1 + np.exp(-odds)), given, right[given], given)
        accuracy, low, high = estimate.accuracy([checked])
        covered.append(low <= right.mean() <= high)
        assert high - low < 4 / np.sqrt(labels)
        plain.append(abs(right[given].mean() - right.mean()) - abs(accuracy - right.mean()))
    assert np.mean(covered) >= 0.9 and np.mean(plain) > 0.02
