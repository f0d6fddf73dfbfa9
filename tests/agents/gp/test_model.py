import numpy as np
import pytest
from scipy.optimize import approx_fprime, minimize
from scipy.stats import norm
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process import kernels as sk

from banditarium.agents import GaussianProcess
from banditarium.agents.gp.acquisition import (
    AtTarget,
    CappedBound,
    LogExpectedImprovement,
    Lowest,
    UpperBound,
)
from banditarium.agents.gp.dataset import Rows
from banditarium.agents.gp.failures import DISAPPOINTMENT
from banditarium.agents.gp.fitting import Hyperprior, evidence, maximise_posterior
from banditarium.agents.gp.learner import Learner
from banditarium.agents.gp.root import Root
from banditarium.agents.gp.sparse import SparseProcess
from banditarium.blas import one_thread
from banditarium.errors import BanditariumError, SettingError
from banditarium.kernels import Linear, Matern32, Matern52, Polynomial, SquaredExponential

LENGTHS = [0.5, 0.9, 1.4]
KERNELS = {
    "se": (SquaredExponential(LENGTHS, variance=2), 2 * sk.RBF(LENGTHS)),
    "matern32": (Matern32(0.7), sk.Matern(0.7, nu=1.5)),
    "matern52": (Matern52(LENGTHS, variance=0.5), 0.5 * sk.Matern(LENGTHS, nu=2.5)),
    "linear": (Linear(offset=0.25), sk.DotProduct(0.5)),
    "cubic": (Polynomial(3, variance=0.3), 0.3 * sk.DotProduct(1) ** 3),
    "product": (Linear() * Matern52(LENGTHS), sk.DotProduct(0) * sk.Matern(LENGTHS, nu=2.5)),
    "sum": (
        Linear(variance=2) + Matern52(LENGTHS, variance=0.3),
        2 * sk.DotProduct(0) + 0.3 * sk.Matern(LENGTHS, nu=2.5),
    ),
    "axes": (
        Matern52([0.5, 0.9], axes=[0, 1]) * SquaredExponential(1.4, variance=3, axes=[2]),
        3 * sk.Matern([0.5, 0.9, 1e12], nu=2.5) * sk.RBF([1e12, 1e12, 1.4]),
    ),
}
each_kernel = pytest.mark.parametrize("name", KERNELS)

RNG = np.random.default_rng(0)
X = RNG.uniform(-1, 1, (25, 3))[[*range(25), 0, 0, 3, 7, 7]]  # With repeats.
Y = np.sin(3 * X[:, 0]) + X[:, 1] * X[:, 2] + 0.1 * RNG.standard_normal(len(X))
PROBES = RNG.uniform(-1, 1, (6, 3))


def fitted(name):
    return GaussianProcess(KERNELS[name][0], noise=0.2).fit(X, Y)


def reference(name):
    return GaussianProcessRegressor(KERNELS[name][1], alpha=0.04, optimizer=None).fit(X, Y)


@each_kernel
@pytest.mark.filterwarnings("ignore:divide by zero")
def test_it_agrees_with_scikit_learn(name):
    ours, theirs = fitted(name), reference(name)
    mean, covariance = theirs.predict(PROBES, return_cov=True)
    assert ours.predict(PROBES)[0] == pytest.approx(mean, abs=1e-8)
    assert ours.predict(PROBES)[1] ** 2 == pytest.approx(covariance.diagonal(), abs=1e-8)
    assert ours.posterior.covariance(PROBES) == pytest.approx(covariance, abs=1e-8)
    assert ours.log_likelihood() == pytest.approx(theirs.log_marginal_likelihood_value_, abs=1e-8)


@each_kernel
def test_incremental_updates_equal_a_rebuild(name):
    gp = GaussianProcess(KERNELS[name][0], noise=0.2).fit(X[:1], Y[:1])
    posterior, rows = gp.posterior, {X[0].tobytes(): 0}
    for point, value in zip(X[1:], Y[1:], strict=True):
        gp.add(point, value)
        gp.predict(PROBES)
        posterior = posterior.observe(rows.setdefault(point.tobytes(), len(rows)), point, value)
    expected = np.array(fitted(name).predict(PROBES))
    assert np.array(posterior.predict(PROBES)) == pytest.approx(expected, abs=1e-9)
    assert np.array(gp.predict(PROBES)) == pytest.approx(expected, abs=1e-9)
    assert len(gp.posterior.points) == 25


@each_kernel
def test_the_likelihoods_gradient_matches_finite_differences(name):
    kernel = KERNELS[name][0]
    rows = Rows(X[:25], Y[:25], np.resize([1.0, 3, 2], 25), np.resize([0, 0.1, 0.05], 25))

    def at(theta):
        return evidence(kernel.with_log_parameters(theta[:-1]), np.exp(theta[-1]), rows, 1.0)

    theta = np.append(kernel.log_parameters, -2.0)
    numeric = approx_fprime(theta, lambda t: at(t).value, 1e-7)
    assert at(theta).derivatives()[0] == pytest.approx(numeric, rel=1e-4, abs=1e-4)


@each_kernel
@pytest.mark.parametrize(
    "kind", ["bound", "capped", "improvement", "sample", "lowest", "at target"]
)
def test_acquisition_gradients_match_finite_differences(name, kind):
    posterior = fitted(name).posterior
    bound = UpperBound(posterior, 2.0)
    acquisition = {
        "bound": bound,
        "capped": CappedBound(posterior, 3.0),
        "improvement": LogExpectedImprovement(posterior, 0.3, boldness=1.5),
        "sample": posterior.sample(np.random.default_rng(0)),
        "lowest": Lowest([bound, UpperBound(posterior, 0.0)], [0.0, 0.5]),
        "at target": AtTarget(bound, 1),
    }[kind]
    points = PROBES[:, :2] if kind == "at target" else PROBES
    step = 1e-3 if kind == "sample" else 1e-6  # A sample has seven digits.
    scores, gradients = acquisition.with_gradient(points)
    numeric = [
        (acquisition(points + shift) - acquisition(points - shift)) / (2 * step)
        for shift in step * np.eye(points.shape[1])
    ]
    assert scores == pytest.approx(acquisition(points))
    assert gradients == pytest.approx(np.array(numeric).T, rel=10 * step, abs=20 * step)


@each_kernel
def test_samples_have_the_posteriors_mean_and_covariance(name):
    posterior, rng, count = fitted(name).posterior, np.random.default_rng(1), 3_000
    draws = np.array([posterior.sample(rng)(PROBES) for _ in range(count)])
    mean, std = posterior.predict(PROBES)
    assert np.abs((draws.mean(axis=0) - mean) / std).max() < 4 / np.sqrt(count)
    error = (np.cov(draws.T) - posterior.covariance(PROBES)) / np.outer(std, std)
    assert np.abs(error).max() < 0.15


def test_log_expected_improvement_matches_the_formula_and_never_underflows():
    posterior = fitted("se").posterior
    mean, std = posterior.predict(PROBES)
    u = (mean - 0.3) / std
    expected = np.log(std * (norm.pdf(u) + u * norm.cdf(u)))
    assert LogExpectedImprovement(posterior, 0.3)(PROBES) == pytest.approx(expected)
    for incumbent in (1e3, 1e9):
        scores, gradients = LogExpectedImprovement(posterior, incumbent).with_gradient(PROBES)
        assert scores == pytest.approx(-(((mean - incumbent) / std) ** 2) / 2, rel=1e-3)
        step = 1e-6 * np.eye(PROBES.shape[1])[0]
        above, below = (
            LogExpectedImprovement(posterior, incumbent)(PROBES + s) for s in (step, -step)
        )
        assert gradients[:, 0] == pytest.approx((above - below) / 2e-6, rel=1e-3)
    assert LogExpectedImprovement(posterior, -1e3)(PROBES) == pytest.approx(np.log(mean + 1e3))


def test_hallucinating_keeps_the_mean_and_shrinks_the_variance_as_data_would():
    posterior = fitted("matern52").posterior
    mean, std = posterior.hallucinate(PROBES[:3]).predict(PROBES)
    with_data = GaussianProcess(posterior.kernel, noise=0.2).fit([*X, *PROBES[:3]], [*Y, 9, 9, 9])
    assert mean == pytest.approx(posterior.predict(PROBES)[0])
    assert std == pytest.approx(with_data.predict(PROBES)[1])


def test_newtons_method_gets_as_high_as_scipy():
    kernel, rows = Matern52([1.0] * 3), Rows(X[:25], Y[:25], np.ones(25), np.zeros(25))
    prior = Hyperprior(np.array([0, 0, 0, 0, -4.0]), np.ones(5), np.full(5, -12.0), np.full(5, 5.0))

    def at(theta):
        return evidence(kernel.with_log_parameters(theta[:-1]), np.exp(theta[-1]), rows)

    def loss(theta):
        return np.sum((theta - prior.centre) ** 2) / 2 - at(theta).value

    theta, _ = maximise_posterior(at, prior, [prior.centre])
    assert loss(theta) < minimize(loss, prior.centre).fun + 0.6 < loss(prior.centre)


def test_it_learns_the_noise_the_mean_and_which_axes_matter():
    rng = np.random.default_rng(2)
    x = rng.uniform(-1, 1, (150, 2))
    gp = GaussianProcess().fit(x, 1e6 + 50 * np.sin(6 * x[:, 0]) + 5 * rng.standard_normal(150))
    kernel, noise, mean = gp.posterior.prior
    assert noise == pytest.approx(5, rel=0.2)
    assert mean == pytest.approx(1e6, abs=50)
    assert kernel.lengthscale[1] > 5 * kernel.lengthscale[0]
    assert gp.sample(0)([[0.25, 0.0]]) == pytest.approx(1e6 + 50 * np.sin(1.5), abs=8)


@pytest.mark.parametrize("options", [{}, {"kernel": SquaredExponential(), "noise": 0}])
def test_a_hundred_noiseless_points_within_1e_10(options):
    rng = np.random.default_rng(3)
    gp = GaussianProcess(**options)
    for point in 0.5 + 1e-10 * rng.random((100, 2)):
        gp.add(point, point.sum())
        assert np.isfinite(gp.predict(PROBES[:, :2])).all()
    assert gp.predict([0.5, 0.5])[0] == pytest.approx(1.0, abs=1e-4)


def test_past_max_points_it_keeps_the_best_region():
    rng, gp = np.random.default_rng(4), GaussianProcess(max_points=40)
    for point in rng.uniform(-1, 1, (300, 2)):
        gp.add(point, -point @ point)
        assert len(gp.posterior.points) <= 40
    assert gp.predict([[0, 0], [0.8, 0.8]])[0] == pytest.approx([0, -1.28], abs=0.02)


@pytest.mark.parametrize("name", ["se", "matern52", "cubic"])
def test_the_sparse_model_equals_the_exact_one_while_its_basis_spans_the_data(name):
    sparse = SparseProcess(Learner(KERNELS[name][0], False, 0.2, 0.0), 3, max_points=100)
    for point, value in zip(X, Y, strict=True):
        sparse.add(sparse.predict(point[None]), 0, value)
    mean, std = reference(name).predict(PROBES, return_std=True)
    assert sparse.predict(PROBES).mean == pytest.approx(mean, abs=5e-3)
    assert sparse.predict(PROBES).std == pytest.approx(std, abs=5e-3)


@one_thread
def test_a_full_sparse_model_stops_growing_and_keeps_learning():
    rng = np.random.default_rng(5)
    sparse = SparseProcess(
        Learner(SquaredExponential(), True, 0.3, 0.0, scale=1.0), 1, max_points=8
    )
    for x in rng.uniform(-1, 1, (800, 1, 1)):
        sparse.add(sparse.predict(x), 0, np.sin(3 * x.item()) + 0.3 * rng.standard_normal())
    grid = np.linspace(-0.9, 0.9, 7)
    assert len(sparse) <= 8
    assert sparse.predict(grid[:, None]).mean == pytest.approx(np.sin(3 * grid), abs=0.1)


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda: GaussianProcess().fit(X, Y[:3]), "values must be one for each"),
        (lambda: GaussianProcess().fit(X, Y * np.nan), "finite"),
        (lambda: GaussianProcess(Matern52([1, 2])).fit(X, Y), "lengthscale"),
        (lambda: GaussianProcess(Matern52(axes=[3])).fit(X, Y), "axes"),
        (lambda: GaussianProcess().fit(np.arange(10_001), np.zeros(10_001)), "limit of 10,000"),
        (lambda: fitted("se").predict([[0, 0]]), r"\(n, 3\)"),
        (lambda: Matern52(-1), "lengthscale"),
    ],
)
def test_misuse_is_named(misuse, message):
    with pytest.raises(SettingError, match=message):
        misuse()


def test_predicting_needs_data():
    with pytest.raises(BanditariumError, match="no data"):
        GaussianProcess().predict([[0.0]])


@pytest.mark.parametrize("options", [{"kernel": Matern52(0.5), "noise": 0.1, "mean": 0.0}, {}])
def test_updates_with_failures_equal_a_rebuild(options):
    gp = GaussianProcess(**options).fit(np.tile(X, (3, 1)), np.tile(Y, 3))
    prior = gp.posterior.prior
    for point, value in [
        (X[0], None),  # It has succeeded before.
        (PROBES[0], None),
        (PROBES[0], None),
        (PROBES[1], Y.min() - 0.5),  # A new lowest value, which failures count as.
        (PROBES[0], 0.3),  # It has only failed before.
    ]:
        gp.add(point, value, failed=value is None)
        assert gp.posterior.prior is prior
        rebuilt = gp.under(prior).hallucinate(gp.sifted().accidents, -DISAPPOINTMENT)
        rebuilt = np.array(rebuilt.predict(PROBES))
        assert np.array(gp.posterior.predict(PROBES)) == pytest.approx(rebuilt, abs=1e-8)


def test_any_two_categories_are_equally_far_apart():
    kernel = SquaredExponential([0.5, 2.0], categories={1: 4})
    points = [[0, -0.75], [0, -0.25], [0, 0.75], [0, 0.6], [0.5, 1]]
    assert kernel(points[:1], points)[0] == pytest.approx(
        np.exp([0, -1 / 8, -1 / 8, -1 / 8, -5 / 8])
    )
    assert kernel(points[2:3], points[3:4]) == 1
    assert len(kernel.log_parameters) == 3


def test_a_categorical_kernels_gradients_and_samples():
    kernel = Matern52(LENGTHS, categories={0: 3, 2: 2})
    rows = Rows(X[:25], Y[:25], np.ones(25), np.zeros(25))

    def at(theta):
        return evidence(kernel.with_log_parameters(theta[:-1]), np.exp(theta[-1]), rows)

    theta = np.append(kernel.log_parameters, -2.0)
    numeric = approx_fprime(theta, lambda t: at(t).value, 1e-7)
    assert at(theta).derivatives()[0] == pytest.approx(numeric, rel=1e-4, abs=1e-4)
    posterior, rng = (
        GaussianProcess(kernel, noise=0.2).fit(X, Y).posterior,
        np.random.default_rng(0),
    )
    for acquisition in (UpperBound(posterior, 2.0), posterior.sample(rng)):
        shift, gradients = [0, 1e-3, 0], acquisition.with_gradient(PROBES)[1]
        slopes = (acquisition(PROBES + shift) - acquisition(PROBES - shift)) / 2e-3
        assert gradients == pytest.approx(np.outer(slopes, [0, 1, 0]), abs=0.02)
    draws = np.array([posterior.sample(rng)(PROBES) for _ in range(2_000)])
    assert np.cov(draws.T) == pytest.approx(posterior.covariance(PROBES), abs=0.06)


def test_running_points_survive_a_factor_with_rounding_errors():
    x = np.linspace(-1, 1, 9)[:, None]
    exact = GaussianProcess(SquaredExponential(1.0), noise=1e-5).fit(x, x[:, 0]).posterior
    root = Root.of(exact.root.matrix() * (1 + 1e-7))
    rounded = type(exact)(exact.prior, x, exact.residuals, exact.counts, root)
    mean, std = rounded.hallucinate(x[3:6] + 0.01).predict(x)
    assert mean == pytest.approx(x[:, 0], abs=1e-3)
    assert std.max() < 1e-2
