"""The built-in agents."""

from banditarium.agents.arms.arm_agent import ArmAgent
from banditarium.agents.arms.double_thompson import DoubleThompson
from banditarium.agents.arms.duel_agent import DuelAgent
from banditarium.agents.arms.epsilon_greedy import EpsilonGreedy
from banditarium.agents.arms.exp3 import Exp3, Exp3P
from banditarium.agents.arms.explore_then_commit import ExploreThenCommit
from banditarium.agents.arms.gittins_index import GittinsIndex
from banditarium.agents.arms.glr_ucb import GLRUCB
from banditarium.agents.arms.gradient_bandit import GradientBandit
from banditarium.agents.arms.kl_ucb import KLUCB
from banditarium.agents.arms.linear import LinTS, LinUCB
from banditarium.agents.arms.moss import MOSS
from banditarium.agents.arms.rucb import RUCB
from banditarium.agents.arms.sliding_window_ucb import SlidingWindowUCB
from banditarium.agents.arms.stopping import StoppingAgent, UniformSampling
from banditarium.agents.arms.successive_halving import SuccessiveHalving
from banditarium.agents.arms.thompson_sampling import ThompsonSampling
from banditarium.agents.arms.top_two_thompson import TopTwoThompson
from banditarium.agents.arms.ucb import UCB
from banditarium.agents.games.gp_mw import GPMW
from banditarium.agents.games.hedge import Hedge
from banditarium.agents.gp import GaussianProcess
from banditarium.agents.random_agent import RandomAgent
from banditarium.agents.search.asha import ASHA
from banditarium.agents.search.auto_gp import AutoGP
from banditarium.agents.search.boca import BOCA
from banditarium.agents.search.gp_agent import GPAgent
from banditarium.agents.search.gp_ei import GPEI
from banditarium.agents.search.gp_ts import GPTS, AsyTS, SynTS
from banditarium.agents.search.gp_ucb import GPBUCB, GPUCB
from banditarium.agents.search.mf_gp_ucb import MFGPUCB
from banditarium.agents.search.safe_opt import SafeOpt
from banditarium.search_agent import SearchAgent

__all__ = [
    "ASHA",
    "BOCA",
    "GLRUCB",
    "GPBUCB",
    "GPEI",
    "GPMW",
    "GPTS",
    "GPUCB",
    "KLUCB",
    "MFGPUCB",
    "MOSS",
    "RUCB",
    "UCB",
    "ArmAgent",
    "AsyTS",
    "AutoGP",
    "DoubleThompson",
    "DuelAgent",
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
    "SafeOpt",
    "SearchAgent",
    "SlidingWindowUCB",
    "StoppingAgent",
    "SuccessiveHalving",
    "SynTS",
    "ThompsonSampling",
    "TopTwoThompson",
    "UniformSampling",
]
