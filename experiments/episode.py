"""The loop between an environment and an agent."""

from banditarium import seeding


def env_seed(seed: int, run: int) -> int:
    """The seed with which `compare(..., seed=seed)` resets the environment for a run."""
    return seeding.derive(seed, "env", run)
