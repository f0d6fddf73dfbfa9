import numpy as np
import pytest

from banditarium.agents import GaussianProcess
from banditarium.agents.gp.warp import LogTail
from banditarium.kernels import Matern52

X = np.linspace(-1, 1, 30)
STEEP = -np.exp(12 * np.abs(np.sin(2 * X)))


def test_a_log_tail_by_hand():
    warp, values = LogTail(knee=1.0, scale=2.0), np.array([5.0, 1.0, -1.0, -13.0])
    assert warp(values) == pytest.approx([5, 1, 1 - 2 * np.log(2), 1 - 2 * np.log(8)])
    assert np.exp(warp.log_slopes(values)) == pytest.approx([1, 1, 1 / 2, 1 / 8])
    assert warp.restore(warp(values), np.zeros(4))[0] == pytest.approx(values)


def test_the_data_choose_a_tail_only_where_it_helps():
    smooth = np.sin(3 * X)
    assert GaussianProcess().fit(X, smooth).warp(smooth) == pytest.approx(smooth)
    assert np.ptp(GaussianProcess().fit(X, STEEP).warp(STEEP)) < np.ptp(STEEP) / 10


def test_predictions_are_in_the_values_own_units():
    assert GaussianProcess().fit(X, STEEP).predict(X)[0] == pytest.approx(STEEP, rel=0.1, abs=2)


def test_a_search_with_a_fixed_kernel_gets_the_textbook_posterior():
    points, values = np.tile(X, 5), np.tile(STEEP, 5)
    values[0] = -1e12
    kernel = Matern52(0.5)
    gp = GaussianProcess(kernel, noise=0.3, searching=True).fit(points, values)
    gram = kernel(points[:, None], points[:, None])
    expected = gram @ np.linalg.solve(gram + 0.09 * np.eye(150), values)
    assert gp.predict(points)[0] == pytest.approx(expected, rel=1e-6)


def test_only_a_search_takes_a_penalty_for_a_failure():
    values = np.where(X > 0.7, -1e10, np.sin(3 * X))
    regression, search = (GaussianProcess(searching=s).fit(X, values) for s in (False, True))
    assert len(regression.succeeded()) == 30
    assert len(search.succeeded()) == np.count_nonzero(X <= 0.7)
    assert search.predict([0.0, 0.9])[0] == pytest.approx([0, -1], abs=0.1)
