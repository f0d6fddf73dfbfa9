"""What an agent may know about its environment: one kind of `Task` for each family."""

from banditarium.tasks.arms import ArmTask, ContextTask
from banditarium.tasks.base import Evaluation, Prior, Task
from banditarium.tasks.box import BoxTask
from banditarium.tasks.fidelity import FidelityTask
from banditarium.tasks.games import BoxGameTask, GameTask, MatrixGameTask, RoutingTask
from banditarium.tasks.workers import WorkerTask

__all__ = [
    "ArmTask",
    "BoxGameTask",
    "BoxTask",
    "ContextTask",
    "Evaluation",
    "FidelityTask",
    "GameTask",
    "MatrixGameTask",
    "Prior",
    "RoutingTask",
    "Task",
    "WorkerTask",
]
