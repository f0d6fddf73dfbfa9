"""Let ten drivers learn their routes at once, through the PettingZoo environment."""

import banditarium as bt
from banditarium.envs.parallel import ParallelGame

town = ParallelGame("RoutingGameBandit-v0", learners=10, feedback="full")
for agent in (bt.agents.Hedge(), bt.agents.GPMW(), bt.agents.Exp3P()):
    days = bt.play_together(town, agent, seed=0)
    regret = days.groupby("player").cumulative_regret.last().mean()
    print(f"{agent!r:6} mean regret after 100 days: {regret:,.0f}")
