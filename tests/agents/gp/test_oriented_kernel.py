import numpy as np
import pytest
from scipy.linalg import expm
from scipy.optimize import approx_fprime
from sklearn.gaussian_process.kernels import Matern

from banditarium.agents.gp.dataset import Rows
from banditarium.agents.gp.fitting import evidence
from banditarium.kernels.oriented import OrientedMatern52

X = np.random.default_rng(0).uniform(-1, 1, (20, 4))
SHAPE = np.array([[0.1, 0.4, -0.3], [0.4, -0.5, 0.2], [-0.3, 0.2, 0.6]])
THETA = np.array([np.log(2), 0.1, -0.5, 0.6, 0.4, -0.3, 0.2])
KERNEL = OrientedMatern52([1.0] * 3, axes=[0, 1, 3])


def test_it_is_a_matern_kernel_of_turned_points():
    kernel = KERNEL.with_log_parameters(THETA)
    expected = 2 * Matern(nu=2.5)(X[:, [0, 1, 3]] @ expm(-SHAPE))
    assert kernel(X, X) == pytest.approx(expected)
    assert kernel.gram(X)[0] == pytest.approx(expected)
    one_length = 2 * Matern(nu=2.5)([[0]], [[1]])[0, 0]
    assert kernel(np.zeros((1, 4)), kernel.strides(4))[0] == pytest.approx([one_length] * 3)


@pytest.mark.parametrize("shape", [THETA, np.zeros(7)], ids=["turned", "round"])
@pytest.mark.parametrize("any_scale", [False, True])
def test_the_likelihoods_gradient_matches_finite_differences(shape, any_scale):
    rows = Rows(X, np.sin(X.sum(axis=1)), np.ones(20), np.zeros(20))

    def at(theta):
        kernel = KERNEL.with_log_parameters(theta[:-1])
        return evidence(kernel, np.exp(theta[-1]), rows, any_scale=any_scale)

    theta = np.append(shape, -3.0)
    numeric = approx_fprime(theta, lambda t: at(t).value, 1e-7)
    assert at(theta).derivatives()[0] == pytest.approx(numeric, rel=1e-4, abs=1e-4)
