"""A search agent as an Optuna sampler."""

import threading
import time
from typing import Any, cast

import numpy as np
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution
from optuna.samplers import BaseSampler
from optuna.study import Study, StudyDirection
from optuna.trial import FrozenTrial

from banditarium import checks, seeding
from banditarium.agent import as_new, check_plays
from banditarium.errors import SettingError
from banditarium.search_agent import SearchAgent
from banditarium.search_space import SearchSpace
from banditarium.wrappers.optuna.distributions import is_searchable, nearest_value, to_range
from banditarium.wrappers.optuna.study_search import StudySearch, study_task
from banditarium.wrappers.optuna.trials import CLAIM, Space, constraint_names, space_of

LONGEST_PAUSE = 0.2  # Seconds: several of a database's writes, so that one process gets ahead.


class AgentSampler(BaseSampler):
    """The work of `OptunaSampler`, which adds the default agent that no wrapper may import."""

    def __init__(
        self, agent: SearchAgent, seed: int | None, n_trials: int | None, noisy: bool
    ) -> None:
        if not isinstance(agent, SearchAgent):
            raise checks.refusal("agent", agent, "an instance of a subclass of SearchAgent")
        self.n_trials = None if n_trials is None else checks.integer("n_trials", n_trials)
        check_plays(agent, study_task({"x": FloatDistribution(0, 1)}, True, self.n_trials))
        self.agent = cast(SearchAgent, as_new(agent))
        self.noisy = checks.flag("noisy", noisy)
        self.seed = seeding.resolve(seed)
        self._forget()

    def infer_relative_search_space(self, study: Study, trial: FrozenTrial) -> Space:
        _check_one_objective(study)
        return space_of(_other_trials(study, trial))

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: Space
    ) -> dict[str, Any]:
        _check_one_objective(study)
        space = {name: entry for name, entry in search_space.items() if is_searchable(entry)}
        if not space:
            return {}
        with self._lock:  # With n_jobs, Optuna's threads share this sampler.
            others = _other_trials(study, trial)
            search = self._search_of(study, trial, others, space)
            numbers = self._claim(study, trial, others, search)
        return {name: nearest_value(space[name], number) for name, number in numbers.items()}

    def sample_independent(
        self,
        study: Study,
        trial: FrozenTrial,
        param_name: str,
        param_distribution: BaseDistribution,
    ) -> Any:
        """Optuna asks for a parameter that is new, or whose suggestion is outside today's range."""
        _check_one_objective(study)
        number = trial.system_attrs.get(CLAIM, {}).get(param_name)
        if number is None:
            number = _draw(param_distribution, seeding.stream(self.seed, trial.number, param_name))
        return nearest_value(param_distribution, number)

    def __repr__(self) -> str:
        settings = f"seed={self.seed}, n_trials={self.n_trials}, noisy={self.noisy}"
        return f"{type(self).__name__}({self.agent!r}, {settings})"

    def __getstate__(self) -> dict[str, Any]:
        """Without the search, which copies in several processes would continue in the same way."""
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._forget()

    def _forget(self) -> None:
        self._lock = threading.Lock()
        self._searches: dict[object, StudySearch] = {}

    def _claim(
        self, study: Study, trial: FrozenTrial, others: list[FrozenTrial], search: StudySearch
    ) -> dict[str, float]:
        """Write, then look: of two processes that choose one point, at least one sees the other."""
        pauses = seeding.stream(self.seed, "pauses", trial.number)
        while True:
            numbers = search.suggest(others, may_repeat=self.noisy)
            study._storage.set_trial_system_attr(trial._trial_id, CLAIM, numbers)
            is_last_resort = search.is_taken(numbers, others)  # The space is used up.
            if is_last_resort or not search.is_taken(numbers, _other_trials(study, trial)):
                return numbers
            time.sleep(pauses.uniform(0, LONGEST_PAUSE))  # Or both would move on to the same point.
            others = _other_trials(study, trial)

    def _search_of(
        self, study: Study, trial: FrozenTrial, others: list[FrozenTrial], space: Space
    ) -> StudySearch:
        born = others[0].datetime_start if others else None  # A name can be used again.
        constraints = constraint_names(others)
        key = study.study_name, born, study.direction, repr(space), *constraints
        if key not in self._searches:
            # No other process starts at this trial, so none has the same random numbers.
            seed = seeding.derive(self.seed, trial.number)
            minimize = study.direction == StudyDirection.MINIMIZE
            task = study_task(space, minimize, self.n_trials, len(constraints))
            self._searches = {key: StudySearch(self.agent, task, space, constraints, seed)}
        return self._searches[key]


def _other_trials(study: Study, trial: FrozenTrial) -> list[FrozenTrial]:
    """From the storage, since under Hyperband `study.get_trials` gives one bracket's alone."""
    trials = study._storage.get_all_trials(study._study_id, deepcopy=False)
    return [other for other in trials if other.number != trial.number]


def _draw(distribution: BaseDistribution, rng: np.random.Generator) -> float:
    if isinstance(distribution, CategoricalDistribution):
        return float(rng.integers(len(distribution.choices)))
    axis = SearchSpace("parameters", [to_range(distribution)])
    return float(axis.decode(rng.uniform(-1, 1, 1))[0])


def _check_one_objective(study: Study) -> None:
    if (count := len(study.directions)) > 1:
        raise SettingError(
            f"OptunaSampler searches one objective, and this study has {count}: combine them into "
            "one number, or use a sampler such as optuna.samplers.NSGAIISampler"
        )
