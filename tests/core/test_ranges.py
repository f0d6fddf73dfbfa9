import math

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import banditarium as bt
from banditarium.errors import ObjectiveError, SettingError
from banditarium.search_space import SearchSpace

MIXED = SearchSpace(
    "bounds", [(-5, 10), bt.Range(1e-5, 1e-1, log=True), bt.Range(1, 8, integer=True)]
)


def test_hand_computed_values():
    assert MIXED.decode(np.array([-1.0, -1, -1])).tolist() == [-5, 1e-5, 1]
    assert MIXED.decode(np.ones(3)).tolist() == [10, 1e-1, 8]
    assert MIXED.decode(np.array([0.0, 0, 0.1])) == pytest.approx([2.5, 1e-3, 5])


def test_every_integer_gets_an_equal_share():
    values = SearchSpace("bounds", [bt.Range(1, 4, integer=True)]).decode(
        np.linspace(-1, 1, 4000)[:, None]
    )
    assert np.unique(values, return_counts=True)[1].tolist() == [1000] * 4


@given(st.lists(st.floats(-1, 1), min_size=3, max_size=3))
def test_a_point_decodes_within_bounds_and_snapping_keeps_its_value(point):
    natural = MIXED.decode(np.array(point))
    assert (natural >= MIXED.low).all()
    assert (natural <= MIXED.high).all()
    assert MIXED.decode(MIXED.snap(np.array(point))).tolist() == natural.tolist()
    assert MIXED.encode(natural) == pytest.approx(MIXED.snap(np.array(point)), abs=1e-12)


@pytest.mark.parametrize("pair", [(1, 1), (2, 1), (0, math.inf), (math.nan, 1), ("a", "b")])
def test_bad_bounds_are_named(pair):
    with pytest.raises(SettingError, match=rf"bounds must be .* got \({pair[0]!r}"):
        bt.Problem(sum, [pair])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: bt.Range(0, 1, log=True), "positive"),
        (lambda: bt.Range(0.5, 3, integer=True), "whole"),
        (lambda: bt.Problem(sum, []), "at least one"),
        (lambda: bt.Problem(sum, (0, 1)), "list of"),
        (lambda: bt.Problem(sum, [(0, 1)] * 1001), "limit"),
        (lambda: bt.Problem(3, [(0, 1)]), "callable"),
        (lambda: bt.Problem(sum, [(0, 1)], fidelities=[(0, 1)]), "cost"),
        (lambda: bt.Problem(sum, [(0, 1)], fidelities=[(1, 0)], cost=sum), "fidelities"),
        (lambda: bt.Problem(sum, [(0, 1)], minimum=2, maximum=1), "minimum"),
    ],
)
def test_bad_problems_are_refused(make, message):
    with pytest.raises(SettingError, match=message):
        make()


@pytest.mark.parametrize("result", [None, "1.0", [1.0, 2.0], 1j])
def test_an_objective_must_return_one_number(result):
    with pytest.raises(ObjectiveError, match="one real number"):
        bt.Problem(lambda x: result, [(0, 1)]).evaluate([0.5])


def test_a_log_integer_scale_runs_from_half_below_to_half_above():
    seen = []
    problem = bt.Problem(lambda x: seen.append(x[0]) or 0, [bt.Range(1, 4, log=True, integer=True)])
    env = gym.make("ContinuousBandit-v0", problem=problem, horizon=1_001)
    env.reset(seed=0)
    for coordinate in np.linspace(-1, 1, 1_001):
        env.step([coordinate])
    shares = np.unique(seen, return_counts=True)[1] / 1_001
    assert shares == pytest.approx(np.diff(np.log([0.5, 1.5, 2.5, 3.5, 4.5])) / np.log(9), abs=2e-3)
