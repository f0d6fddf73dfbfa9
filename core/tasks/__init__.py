"""What an agent may know about its environment: one `Task`, made of parts."""

from banditarium.tasks.encoding import Encoding
from banditarium.tasks.fidelity import Fidelity
from banditarium.tasks.lookup import task_of
from banditarium.tasks.parts import Arms, Constraints, Feedback, Opponent, Prior, Schedule
from banditarium.tasks.records import Evaluation, Queries, Query
from banditarium.tasks.task import Task

__all__ = [
    "Arms",
    "Constraints",
    "Encoding",
    "Evaluation",
    "Feedback",
    "Fidelity",
    "Opponent",
    "Prior",
    "Queries",
    "Query",
    "Schedule",
    "Task",
    "task_of",
]
