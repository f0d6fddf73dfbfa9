import numpy as np
import pytest
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process import kernels as sk

from banditarium.agents import GaussianProcess
from banditarium.agents.gp.linalg import inverse_root
from banditarium.agents.gp.root import BAND_ROWS, Root
from banditarium.blas import one_thread
from banditarium.kernels import Matern52

SIZE = 2 * BAND_ROWS + 30
RNG = np.random.default_rng(0)
X = RNG.uniform(-1, 1, (SIZE, 3))
COVARIANCE = sk.Matern(0.5, nu=2.5)(X) + 0.04 * np.eye(SIZE)


def assert_inverts(root, covariance):
    vectors = np.random.default_rng(1).standard_normal((3, len(covariance)))
    expected = np.linalg.solve(covariance, vectors.T).T
    assert np.allclose(root.weigh(root.whiten(vectors)), expected)
    assert np.allclose(root.weigh(root.whiten(vectors[0])), expected[0])
    assert np.allclose(vectors @ root.matrix().T @ root.matrix(), expected)


@pytest.mark.parametrize("size", [0, 1, BAND_ROWS, BAND_ROWS + 1, SIZE])
@one_thread
def test_its_products_solve_the_system(size):
    covariance = COVARIANCE[:size, :size]
    assert_inverts(Root.of(inverse_root(covariance)), covariance)


@one_thread
def test_changes_in_any_band_add_up_and_leave_the_first_root_alone():
    first = root = Root.of(inverse_root(COVARIANCE))
    covariance = COVARIANCE.copy()
    for row in (SIZE - 1, 0, BAND_ROWS, BAND_ROWS - 1, 0):
        root = root.with_change(row, -0.01)
        covariance[row, row] -= 0.01
        assert_inverts(root, covariance)
    assert_inverts(first, COVARIANCE)


@one_thread
def test_a_long_run_with_repeats_and_running_jobs_agrees_with_scikit_learn():
    points = X[[row for new in range(SIZE - 40) for row in ([new] if new % 9 else [new, new // 2])]]
    values, running = np.sin(3 * points).sum(axis=1), X[-40:]
    gp = GaussianProcess(Matern52(0.5), noise=0.2).fit(points[:1], values[:1])
    posterior, rows = gp.posterior, {points[0].tobytes(): 0}
    for point, value in zip(points[1:], values[1:], strict=True):
        posterior = posterior.observe(rows.setdefault(point.tobytes(), len(rows)), point, value)
    theirs = GaussianProcessRegressor(sk.Matern(0.5, nu=2.5), alpha=0.04, optimizer=None)
    expected = theirs.fit(points, values).predict(running, return_std=True)
    with_running = theirs.fit([*points, *running], [*values, *expected[0]])
    assert np.allclose(
        posterior.hallucinate(running).predict(X), with_running.predict(X, return_std=True)
    )
    assert np.allclose(posterior.predict(running), expected)
