"""The sampler as users meet it. Importing this loads Optuna."""

from banditarium.agents import AutoGP
from banditarium.search_agent import SearchAgent
from banditarium.wrappers.optuna.sampler import AgentSampler


class OptunaSampler(AgentSampler):
    """Let a search agent choose the trials of an Optuna study with one objective.

    The study is the only record, so it may be stopped, loaded again, or shared by many processes.
    The agent searches all parameters that any trial has had. One that is new is drawn at random.
    It keeps to the constraints that trials give to `set_constraint`.

    Args:
        agent: A `SearchAgent` that needs no fidelities; `AutoGP()` by default. A copy plays.
        seed: Processes that share a study may share it too.
        n_trials: How many trials the whole study will have, for an agent that plans by that.
        noisy: Let the agent repeat a finished trial's point, which is how it measures noise.
    """

    def __init__(
        self,
        agent: SearchAgent | None = None,
        *,
        seed: int | None = None,
        n_trials: int | None = None,
        noisy: bool = False,
    ) -> None:
        super().__init__(AutoGP() if agent is None else agent, seed, n_trials, noisy)
