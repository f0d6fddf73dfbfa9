"""The cases that Optuna publishes for samplers."""

import pytest

import banditarium as bt

cases = pytest.importorskip("optuna.testing.pytest_samplers", reason="this Optuna publishes none")


class TestOptunaSampler(
    cases.BasicSamplerTestCase, cases.RelativeSamplerTestCase, cases.SingleOnlySamplerTestCase
):
    @pytest.fixture(params=["default", "a design of one"])
    def sampler(self, request):
        """Most cases end before the default design does, and so would never reach the model."""
        agent = None if request.param == "default" else bt.agents.AutoGP(initial_points=1)
        return lambda: bt.OptunaSampler(agent, seed=0)
