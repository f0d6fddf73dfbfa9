"""MultiWorkerBandit-v0"""

import math
from typing import Any

import numpy as np
from gymnasium.spaces import Dict, Discrete, MultiBinary

from banditarium import checks, pools, spaces
from banditarium.arrays import Action, Array, Info, Observation
from banditarium.envs.base import Step
from banditarium.envs.objective import ObjectiveEnv
from banditarium.envs.problems.source import ProblemSource
from banditarium.envs.workers.crew import Crew, Finished
from banditarium.envs.workers.durations import Durations
from banditarium.envs.workers.executors import OwnProcesses, UsersExecutor
from banditarium.envs.workers.real import RealCrew
from banditarium.envs.workers.simulated import SimulatedCrew
from banditarium.errors import ObjectiveError
from banditarium.problem import Problem
from banditarium.tasks import WorkerTask

MAX_WORKERS = 100_000
MAX_TIME = 1e10
FIRST_JOBS = 8  # If this many raise before any succeeds, the objective is broken, not unlucky.


class MultiWorkerBandit(ObjectiveEnv):
    """Maximise a function with several workers, whose jobs take uneven times, before a deadline.

    A step gives the idle worker a point. It returns at once while another worker is idle, and
    otherwise waits for the next job to end; for all jobs, if synchronous.

    Action: a point in `Box(-1, 1, (d,))`.
    Observation: `worker`, the idle one; for each worker `busy`, and `finished`, `failed` and
    `value` for the job that this step brought back; all workers' `points`, flat; `time_left`.
    Reward: the sum of the values brought back, each raised so that it beats 0.
    Info: `x`, `time`, when each worker's last job `ended_at`, `completed`, `failures` among those,
    the latest `error`, `best_value`, `best_point` and, where the maximum is known, `simple_regret`
    and `cumulative_regret`.

    Args:
        problem: A name or a `Problem`. One with fidelities is evaluated at its target.
        noise: A standard deviation. By default a named problem's usual noise, else none.
        durations: Of simulated jobs: "constant", "uniform", "half-normal", "exponential" or
            "pareto", each with mean 1; a frozen SciPy distribution; or a function of the point.
        time_budget: The deadline. Jobs unfinished by then count for nothing.
        executor: For real workers, and a clock in seconds: "processes", or a function that returns
            a `concurrent.futures.Executor`, which we never shut down.
        job_timeout: A job that takes longer fails.
        randomize: Flip and permute the objective's coordinates at each reset.
        dim: The dimension of `problem="gp-sample"`; 2 by default.
    """

    scene = "objective:WorkersScene"
    task: WorkerTask

    def __init__(
        self,
        problem: str | Problem = "hartmann6",
        *,
        noise: float | None = None,
        workers: int = 4,
        synchronous: bool = False,
        durations: Any = "exponential",
        time_budget: float = 30,
        executor: pools.ExecutorSetting = None,
        job_timeout: float | None = None,
        randomize: bool = False,
        dim: int | None = None,
        instance_seed: int | None = None,
        render_mode: str | None = None,
    ) -> None:
        source = ProblemSource(problem, noise, randomize, dim, None)
        super().__init__(source, instance_seed, render_mode)
        most = pools.MAX_PROCESSES if executor == "processes" else MAX_WORKERS
        workers, dim = checks.integer("workers", workers, high=most), len(source.bounds)
        deadline = checks.positive("time_budget", time_budget, MAX_TIME)
        timeout = math.inf if job_timeout is None else checks.positive("job_timeout", job_timeout)
        self._crew: Crew = SimulatedCrew(Durations(durations), deadline, timeout)
        self.is_real = pools.checked_executor(executor) is not None
        if self.is_real:
            executors = UsersExecutor(executor) if callable(executor) else OwnProcesses(workers)
            self._crew = RealCrew(executors, deadline, timeout)
        self._set_task(
            WorkerTask(
                action_space=spaces.box_actions(dim),
                observation_space=Dict(
                    worker=Discrete(workers),
                    busy=MultiBinary(workers),
                    finished=MultiBinary(workers),
                    failed=MultiBinary(workers),
                    value=spaces.numbers(workers),
                    points=spaces.numbers(workers * dim, -1, 1),
                    time_left=spaces.fraction(),
                ),
                dim=dim,
                budget=deadline,
                workers=workers,
                delayed=True,
                synchronous=checks.flag("synchronous", synchronous),
                bounds=source.bounds,
                prior=source.prior,
            )
        )

    def close(self) -> None:
        self._running = False
        self._crew.close()
        super().close()

    def _begin(self, instance_rng: np.random.Generator) -> tuple[Observation, Info]:
        if self.is_real and self.spec is not None:
            self.spec.nondeterministic = True
        self._draw_problem(instance_rng)
        self._crew.begin(self.problem, self._seed)
        self._busy = np.zeros(self.task.workers, np.int8)
        self._points = np.zeros((self.task.workers, self.task.dim))
        self._ended_at = np.zeros(self.task.workers)
        self._xs: dict[int, Array] = {}
        self._first_jobs: set[int] = set()  # The workers still busy with one of them.
        self._completed = self._failures = self._errors = 0
        self._error = ""
        return self._take_in([])[0], self._info(self._centre())

    def _step(self, action: Action) -> Step:
        task, worker = self.task, int(self._busy.argmin())
        point = task.bounds.snap(spaces.checked_point(action, task.dim))
        x = task.bounds.decode(point)
        self._crew.submit(worker, x)
        first_jobs_left = max(FIRST_JOBS, task.workers) - self._completed - len(self._xs)
        if first_jobs_left > 0:
            self._first_jobs.add(worker)
        self._busy[worker], self._points[worker], self._xs[worker] = 1, point, x
        if len(self._xs) == task.workers:
            finished = self._crew.collect(task.workers if task.synchronous else 1)
        else:
            finished = [] if task.synchronous else self._crew.collect(0)
        obs, reward = self._take_in(finished)
        done = self._crew.now >= task.budget
        # Failures tend to end first, so the verdict waits for the first jobs that were started.
        are_first_in = first_jobs_left <= 1 and not self._first_jobs
        if 0 < self._errors == self._completed and (done or are_first_in):
            self.close()
            raise ObjectiveError(f"all of the first {self._errors} jobs failed:\n{self._error}")
        return obs, reward, done, False, self._info(x.copy())

    def _take_in(self, jobs: list[Finished]) -> tuple[Observation, float]:
        finished, failed = np.zeros_like(self._busy), np.zeros_like(self._busy)
        values, reward = np.zeros(len(self._busy)), 0.0
        for worker, ended_at, truth, error in jobs:
            self._ended_at[worker] = ended_at
            outcome = self._scoreboard.record(self._xs.pop(worker), truth)
            self._busy[worker], finished[worker] = 0, 1
            values[worker], failed[worker] = outcome.value, outcome.failed
            reward += self._scoreboard.credit(outcome)
            self._first_jobs.discard(worker)
            self._completed += 1
            self._failures += outcome.failed
            self._errors += bool(error)
            self._error = error or self._error
        obs = {
            "worker": int(self._busy.argmin()),
            "busy": self._busy.copy(),
            "finished": finished,
            "failed": failed,
            "value": values,
            "points": self._points.flatten(),
            "time_left": np.array([1 - self._crew.now / self.task.budget]),
        }
        return obs, reward

    def _info(self, x: Array) -> Info:
        return {
            "x": x,
            "time": self._crew.now,
            "ended_at": self._ended_at.copy(),
            "completed": self._completed,
            "failures": self._failures,
            "error": self._error,
        } | self._scoreboard.info()
