"""Gymnasium wrappers and Stable-Baselines3 adapters."""

from banditarium.wrappers.arm_statistics import ArmStatistics, VectorArmStatistics

__all__ = ["ArmStatistics", "VectorArmStatistics"]
