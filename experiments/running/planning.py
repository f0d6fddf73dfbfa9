"""What a comparison will play, and what its manifest will say."""

from types import CodeType
from typing import NamedTuple

from banditarium import checks
from banditarium.agent import check_plays
from banditarium.experiments.running.entries import (
    AgentEntry,
    EnvEntry,
    describe,
)
from banditarium.experiments.running.jobs import Pairing, batch_size
from banditarium.experiments.running.seats import AllSeats
from banditarium.experiments.storage.manifest import AgentRecord, EnvRecord, Manifest, PairRecord
from banditarium.experiments.storage.settings import (
    Details,
    agent_details,
    agent_digests,
    env_details,
    env_digests,
    env_recipe,
)
from banditarium.labels import brief
from banditarium.tasks import task_of

MAX_ROWS = 4 * 10**8  # About 13 GB of curves.


class Plan(NamedTuple):
    """`code` is the user's, by label: that of the environments, then that of the agents."""

    manifest: Manifest
    pairings: list[Pairing]
    code: list[dict[str, set[CodeType]]]


def plan(
    envs: list[EnvEntry],
    agents: list[AgentEntry],
    runs: int,
    seed: int,
    dense: int,
    is_stored: bool,
) -> Plan:
    """Make each environment once, so that a bad setting or pairing fails before any run."""
    records, pairings, rows = {}, [], 0
    players, env_code, agent_code, no_details = {}, {}, {}, Details({}, set())
    for player in agents:
        agent, label = player.agent, player.label
        digests = agent_digests(agent) if is_stored else {}
        details, agent_code[label] = agent_details(agent) if is_stored else no_details
        players[label] = AgentRecord(describe(agent), player.swept, digests, details)
    for entry in envs:
        with entry.make() as env:
            resolved = entry.resolved(env)
            task, core = task_of(env), env.unwrapped
            is_real = getattr(core, "is_real", False)
            settings = ", ".join(f"{key}={brief(value)}" for key, value in entry.keywords.items())
            name = env.spec.id if env.spec else type(core).__name__
            has_bound = env.has_wrapper_attr("regret_bound")
            bound = env.get_wrapper_attr("regret_bound")() if has_bound else None
            digests = env_digests(env, entry.keywords) if is_stored else {}
            details, code = env_details(env, entry.keywords) if is_stored else no_details
            env_code[entry.label] = code
            records[entry.label] = EnvRecord(
                task.family,
                task.metric,
                task.axis,
                task.feedback.negated,
                bool(task.bounds and task.bounds.is_discrete.all()),
                f"{name}({settings})",
                bound,
                entry.swept,
                digests,
                details,
                env_recipe(env) if is_stored and not is_real else None,
            )
            rows += len(agents) * runs * min(task.horizon or 1, dense)
            checks.integer("agents * runs * recorded steps (lower dense=)", rows, high=MAX_ROWS)
            for player in agents:
                for seat in env.tasks if isinstance(env, AllSeats) else [task]:
                    check_plays(player.agent, seat)
                batch = batch_size(resolved, task, player.agent, runs)
                keeps = is_stored and not is_real, bool(details and players[player.label].details)
                pairings.append(Pairing(resolved, player, seed, dense, batch, is_real, *keeps))
    manifest = Manifest(
        seed,
        dense,
        records,
        players,
        [PairRecord(*pairing.key, runs, pairing.batch) for pairing in pairings],
        versions={},
    )
    return Plan(manifest, pairings, [env_code, agent_code])
