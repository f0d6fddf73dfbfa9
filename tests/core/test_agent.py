import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import banditarium as bt
from banditarium import seeding
from banditarium.blas import one_thread


def test_equal_and_neighbouring_seeds_share_no_numbers():
    roles = ["instance", "noise", "durations", "opponent", "agent"]
    streams = [seeding.stream(seed, role) for seed in range(4) for role in roles]
    draws = np.concatenate([rng.random(100) for rng in [*streams, np.random.default_rng(0)]])
    assert len(set(draws)) == len(draws)


def test_an_agent_need_not_call_the_base_constructor():
    class Forgetful(bt.Agent):
        def __init__(self, arm):
            self.arm = arm

        def act(self, obs):
            return self.arm

    run = bt.play(gym.make("KArmedBandit-v0", means=[0, 1], horizon=5), Forgetful(0))
    assert run.info["cumulative_regret"] == 5
    assert repr(Forgetful(0)) == "Forgetful(arm=0)"


@pytest.mark.parametrize(
    ("agent", "text"),
    [
        (bt.agents.UCB(), "UCB"),
        (bt.agents.UCB(2), "UCB(c=2)"),
        (bt.agents.GPUCB(4, noise=0.1), "GPUCB(beta=4, noise=0.1)"),
        (bt.agents.EpsilonGreedy(lambda t: 1 / t), "EpsilonGreedy(epsilon=<lambda>)"),
    ],
)
def test_an_agent_shows_what_differs_from_its_defaults(agent, text):
    assert repr(agent) == text


def test_one_thread_gives_the_users_setting_back():
    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    with one_thread:
        pass
    with threadpool_limits(2, "blas"):
        before = threads()
        with one_thread:
            with one_thread:
                pass
            assert threads() == {1}
        assert threads() == before


def test_importing_loads_nothing_heavy_and_the_colon_form_needs_no_import():
    script = (
        "import sys, gymnasium\n"
        "gymnasium.make('banditarium:MultiFidelityBandit-v0').reset()\n"
        "print(sorted({'torch', 'matplotlib', 'pandas', 'scipy'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
