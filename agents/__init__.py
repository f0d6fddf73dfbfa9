"""The built-in agents."""

from banditarium.agents.arm_agent import ArmAgent
from banditarium.agents.boca import BOCA
from banditarium.agents.epsilon_greedy import EpsilonGreedy
from banditarium.agents.exp3 import Exp3, Exp3P
from banditarium.agents.explore_then_commit import ExploreThenCommit
from banditarium.agents.gittins_index import GittinsIndex
from banditarium.agents.gp import GaussianProcess, GPAgent
from banditarium.agents.gp_ei import GPEI
from banditarium.agents.gp_mw import GPMW
from banditarium.agents.gp_ts import GPTS, AsyTS, SynTS
from banditarium.agents.gp_ucb import GPBUCB, GPUCB
from banditarium.agents.gradient_bandit import GradientBandit
from banditarium.agents.hedge import Hedge
from banditarium.agents.kl_ucb import KLUCB
from banditarium.agents.linear import LinTS, LinUCB
from banditarium.agents.mf_gp_ucb import MFGPUCB
from banditarium.agents.random_agent import RandomAgent
from banditarium.agents.sliding_window_ucb import SlidingWindowUCB
from banditarium.agents.successive_halving import SuccessiveHalving
from banditarium.agents.thompson_sampling import ThompsonSampling
from banditarium.agents.ucb import UCB

__all__ = [
    "BOCA",
    "GPBUCB",
    "GPEI",
    "GPMW",
    "GPTS",
    "GPUCB",
    "KLUCB",
    "MFGPUCB",
    "UCB",
    "ArmAgent",
    "AsyTS",
    "EpsilonGreedy",
    "Exp3",
    "Exp3P",
    "ExploreThenCommit",
    "GPAgent",
    "GaussianProcess",
    "GittinsIndex",
    "GradientBandit",
    "Hedge",
    "LinTS",
    "LinUCB",
    "RandomAgent",
    "SlidingWindowUCB",
    "SuccessiveHalving",
    "SynTS",
    "ThompsonSampling",
]
