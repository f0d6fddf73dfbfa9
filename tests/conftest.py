import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

os.environ["MPLBACKEND"] = "Agg"

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
def real_data():
    """The path of a real data file, which is not ours to ship."""

    def find(name):
        path = Path(os.environ.get("BANDITARIUM_DATA", "")) / name
        if not path.is_file():
            pytest.skip(f"{name} is not in the folder that BANDITARIUM_DATA names")
        return path

    return find


@pytest.fixture
def home(tmp_path, monkeypatch):
    """The empty folder that `~` stands for."""
    folder = tmp_path / "home"
    folder.mkdir()
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(folder))
    monkeypatch.chdir(tmp_path)
    return folder


@pytest.fixture
def steps():
    """The plain Gymnasium loop, yielding (action, obs, reward, info)."""

    def loop(env, agent, seed=0):
        obs, _ = env.reset(seed=seed)
        agent.reset(env.get_wrapper_attr("task"), seed=seed)
        done = False
        while not done:
            action = agent.act(obs)
            obs, reward, done, _, info = env.step(action)
            agent.update(action, reward, obs)
            yield action, obs, reward, info

    return loop


@pytest.fixture
def dask_client():
    from dask.distributed import Client, LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 100}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        yield client
