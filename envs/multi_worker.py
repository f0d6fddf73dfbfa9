"""MultiWorkerBandit-v0 and MultiFidelityWorkerBandit-v0"""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from banditarium import checks, pools, spaces
from banditarium.arrays import Action, Array, Info, Observation, Point
from banditarium.envs.base import Step, checked_horizon
from banditarium.envs.cost_budget import CostBudget, with_budget
from banditarium.envs.evaluation_log import EvaluationLog
from banditarium.envs.objective import ObjectiveEnv
from banditarium.envs.problems.source import ProblemSource
from banditarium.envs.scoreboard import shown
from banditarium.envs.workers.base import Finished, Job, Workers
from banditarium.envs.workers.durations import Durations
from banditarium.envs.workers.encoding import WorkerEncoding
from banditarium.envs.workers.executors import OwnProcesses, UsersExecutor
from banditarium.envs.workers.first_jobs import FirstJobs
from banditarium.envs.workers.real import RealWorkers
from banditarium.envs.workers.simulated import SimulatedWorkers
from banditarium.errors import ObjectiveError
from banditarium.problem import Problem
from banditarium.tasks import Fidelity, Schedule

MAX_WORKERS = 100_000
MAX_TIME = 1e10
DEFAULT_TIME = 30


class MultiWorkerBandit(ObjectiveEnv):
    """Optimise a function with several workers, whose jobs take uneven times.

    A step gives the idle worker a point. It returns at once while another worker is idle, and
    otherwise waits for the next job to end; for all jobs, if synchronous.

    Action: a point in `Box(-1, 1, (d,))`.
    Observation: `worker`, the idle one; for each worker `busy`, and `finished`, `failed` and
    `value` for the job that this step brought back; all workers' `points`, flat; with a
    deadline `time_left`, and with a horizon `jobs_left`; with constraints, all workers'
    `constraints`, flat.
    Reward: the sum of the values brought back, each raised so that it beats 0.
    Info: `x`, `time`, when each worker's last job `ended_at`, `completed`, `failures` among those,
    the latest `error`, `best_value`, `best_point` and, where the optimum is known, `simple_regret`
    and `cumulative_regret`. With constraints, `violations`.

    Args:
        problem: A name or a `Problem`. One with fidelities is evaluated at its target.
        noise: A standard deviation. By default a named problem's usual noise, else none.
        durations: Of simulated jobs: "exponential" by default, "constant", "uniform", "half-normal"
            or "pareto", each with mean 1; a frozen SciPy distribution; or a function of the point.
            A tuning table's jobs last their recorded seconds.
        time_budget: The deadline: 30, times a table's mean seconds; or none with a horizon. Jobs
            unfinished by then count for nothing.
        horizon: A number of jobs. The step that starts the last one waits for all of them.
        budget: With fidelities, a total cost, in the place of the deadline and the horizon. A job
            is charged as it starts, and is the last if the rest cannot pay for a target job.
        executor: For real workers, and a clock in seconds: "processes", or a function that returns
            a `concurrent.futures.Executor`, which we never shut down.
        job_timeout: A job that takes longer fails.
        randomize: Flip and permute the objective's coordinates at each reset.
        dim: The dimension of `problem="gp-sample"` or of a BBOB function; 2 by default.
    """

    scene = "objective:WorkersScene"

    def __init__(
        self,
        problem: str | Problem = "hartmann6",
        *,
        noise: float | None = None,
        workers: int = 4,
        synchronous: bool = False,
        durations: Any = None,
        time_budget: float | None = None,
        horizon: int | None = None,
        budget: float | None = None,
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
        if budget is not None:
            checks.unused("beside a budget of cost", time_budget=time_budget, horizon=horizon)
        elif time_budget is None and horizon is None:
            time_budget = DEFAULT_TIME * (source.table.mean_seconds() if source.table else 1)
        deadline = _limit("time_budget", time_budget, MAX_TIME)
        timeout = _limit("job_timeout", job_timeout, math.inf)
        schedule = Schedule(
            horizon=None if horizon is None else checked_horizon(horizon),
            time_budget=None if time_budget is None else deadline,
            workers=checks.integer("workers", workers, high=most),
            synchronous=checks.flag("synchronous", synchronous),
            delayed=True,
        )
        self.is_real = pools.checked_executor(executor) is not None
        self._workers: Workers
        if self.is_real:
            checks.unused("on real workers, whose jobs take their own time", durations=durations)
            own = OwnProcesses(schedule.workers)
            executors = UsersExecutor(executor) if callable(executor) else own
            self._workers = RealWorkers(executors, deadline, timeout)
        else:
            usual = source.table.seconds if source.table else "exponential"
            rule = Durations(usual if durations is None else durations, source.bounds)
            self._workers = SimulatedWorkers(rule, deadline, timeout)
        self._deadline, fidelity = deadline, self._fidelity_part(budget)
        self._set_search_task(
            family="multi-fidelity multi-worker" if fidelity else "multi-worker",
            encoding=WorkerEncoding.of(schedule, len(source.bounds), fidelity, source.constraints),
            fidelity=fidelity,
            schedule=schedule,
            axis="time" if budget is None else "spent",
        )

    def close(self) -> None:
        self._running = False
        self._workers.close()
        super().close()

    def salvage(self) -> None:
        if self._running and isinstance(self._workers, RealWorkers):
            self._take_in(self._workers.leftovers())

    def _fidelity_part(self, budget: float | None) -> Fidelity | None:
        checks.unused("without fidelities: pass horizon=, a number of jobs", budget=budget)
        return None

    def _begin(self, instance_rng: np.random.Generator) -> tuple[Observation, Info]:
        if self.is_real and self.spec is not None:
            self.spec.nondeterministic = True
        task = self.task
        self._draw_problem(instance_rng)
        self._workers.begin(self.problem, self._seed)
        self._busy = np.zeros(task.workers, np.int8)
        self._inputs = np.zeros((task.workers, task.dim + task.fidelity_dim))
        self._ended_at = np.zeros(task.workers)
        self._jobs: dict[int, Job] = {}
        self._first_jobs = FirstJobs(task.workers)
        self._completed = self._failures = 0
        self._error, self._spent = "", 0.0
        self._budget = CostBudget(task.fidelity) if task.fidelity and task.fidelity.budget else None
        return self._opening()

    def _count_earlier(self, earlier: EvaluationLog) -> bool:
        self._completed, self._failures = len(earlier), int(np.isnan(earlier.values).sum())
        for cost in earlier.costs.tolist():
            self._spent += cost
            if self._budget is not None:
                self._budget.charge(cost)
        return self._has_no_jobs_left()

    def _opening(self) -> tuple[Observation, Info]:
        z = None if self.task.fidelity is None else self.task.fidelity.ranges.low
        return self._take_in([])[0], self._info(Job(self._centre(), z))

    def _step(self, action: Action) -> Step:
        task, worker = self.task, int(self._busy.argmin())
        point, fidelity = task.query(spaces.checked_point(action, task.dim + task.fidelity_dim))
        job = self._job(point, fidelity)
        self._workers.submit(worker, job)
        self._first_jobs.start(worker)
        self._busy[worker], self._jobs[worker] = 1, job
        self._inputs[worker] = point if fidelity is None else np.concatenate([point, fidelity])
        if self._budget is not None:
            self._budget.charge(job.cost)
        running, is_synchronous = len(self._jobs), task.schedule.synchronous
        is_last = self._has_no_jobs_left()
        finished: Iterable[Finished]
        if is_last or running == task.workers:
            finished = self._workers.collect(running if is_last or is_synchronous else 1)
        else:
            finished = [] if is_synchronous else self._workers.collect(0)
        obs, reward = self._take_in(finished)
        done = is_last or self._workers.now >= self._deadline
        if self._first_jobs.have_all_failed(done):
            self.close()
            errors = self._first_jobs.errors
            raise ObjectiveError(f"all of the first {len(errors)} jobs failed:\n{errors[-1]}")
        return obs, reward, done, False, self._info(job)

    def _has_no_jobs_left(self) -> bool:
        if self._budget is not None:
            return self._budget.is_used_up
        return self._completed + len(self._jobs) == self.task.horizon

    def _job(self, point: Point, fidelity: Array | None) -> Job:
        x, part, now = self.locate(point), self.task.fidelity, self._workers.clock()
        if part is None or fidelity is None:
            return Job(x, started_at=now)
        z = part.ranges.decode(fidelity)
        cost = part.cost_at(z)
        return Job(x, z, bool(fidelity.min() == 1), cost, cost / part.target_cost, now)

    def _take_in(self, ended: Iterable[Finished]) -> tuple[Observation, float]:
        task = self.task
        finished, failed = np.zeros(task.workers, np.int8), np.zeros(task.workers, np.int8)
        values, reward = np.zeros(task.workers), 0.0
        count = task.n_constraints
        limits = {"constraints": np.zeros(task.workers * count)} if count else {}
        for end in ended:
            worker, job = end.worker, self._jobs.pop(end.worker)
            self._busy[worker], self._ended_at[worker], finished[worker] = 0, end.ended_at, 1
            columns: dict[str, Any] = {} if job.z is None else {"z": job.z, "cost": job.cost}
            columns["started_at"], columns["ended_at"] = job.started_at, end.ended_at
            returned = end.value, end.constraints or (math.nan,) * count
            outcome = self.scoreboard.record(job.x, *returned, job.at_target, job.share, **columns)
            if count:
                limits["constraints"][worker * count : (worker + 1) * count] = outcome.constraints
            values[worker], failed[worker] = outcome.value, outcome.failed
            reward += self.scoreboard.credit(outcome) if job.at_target else 0.0
            self._first_jobs.end(end)
            self._completed += 1
            self._failures += outcome.failed
            self._spent += job.cost
            self._error = end.error or self._error
        obs = {
            "worker": int(self._busy.argmin()),
            "busy": self._busy.copy(),
            "finished": finished,
            "failed": failed,
            "value": values,
            "points": self._inputs[:, : task.dim].flatten(),
            **limits,
        }
        if task.fidelity_dim:
            obs["fidelities"] = self._inputs[:, task.dim :].flatten()
        if self._budget is not None:
            obs |= self._budget.fields()
        if task.schedule.time_budget:
            obs["time_left"] = np.array([1 - self._workers.now / self._deadline])
        if task.horizon:
            obs["jobs_left"] = np.array([1 - (self._completed + len(self._jobs)) / task.horizon])
        return obs, reward

    def _info(self, job: Job) -> Info:
        info = {
            "x": shown(self.problem.bounds, job.x),
            "time": self._workers.now,
            "ended_at": self._ended_at.copy(),
            "completed": self._completed,
            "failures": self._failures,
            "error": self._error,
        }
        if job.z is not None:
            spent = self._spent if self._budget is None else min(self._spent, self._budget.spent)
            info |= {"z": shown(self.problem.fidelities, job.z), "spent": spent}
        # A cheap job's cumulative regret is that of the worst value.
        return info | self.scoreboard.info(job.z is None or self.scoreboard.floor is not None)


class MultiFidelityWorkerBandit(MultiWorkerBandit):
    """Optimise a function with several workers, helped by cheap approximations of it.

    The keywords are those of `MultiWorkerBandit`. A simulated job lasts its duration times its
    share of the target's cost.

    Action: a point, then a fidelity, in `Box(-1, 1, (d + p,))`. The target fidelity is all ones.
    Observation: that of `MultiWorkerBandit`, and all workers' `fidelities`, flat. With a
    budget, `budget_left` and `queries_left`.
    Reward: the same, of the jobs at the target fidelity.
    Info: the same, and `z`, and `spent` on the completed jobs. The best value and simple regret
    count target jobs only.
    """

    def _fidelity_part(self, budget: float | None) -> Fidelity:
        part = self.source.fidelity()
        return part if budget is None else with_budget(part, budget, None)


def _limit(name: str, value: float | None, most: float) -> float:
    return math.inf if value is None else checks.positive(name, value, most)
