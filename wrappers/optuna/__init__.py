"""Our agents inside Optuna, and its samplers as agents. Importing either loads Optuna."""

from banditarium import checks

checks.extra("optuna", "optuna", "OptunaSampler and OptunaAgent")
