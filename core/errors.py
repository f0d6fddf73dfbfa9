"""The errors that Banditarium raises on purpose. Each message names its cause."""

from gymnasium.error import ResetNeeded


class BanditariumError(Exception):
    """The base of all errors below."""


class SettingError(BanditariumError, ValueError):
    """A keyword has a value that cannot be used."""


class ActionError(BanditariumError, ValueError):
    """An action lies outside the action space."""


class EpisodeError(BanditariumError, ResetNeeded):
    """A step came before the first reset or after the end."""


class ObjectiveError(BanditariumError, ValueError):
    """A user's objective or cost function gave something unusable."""


class DataError(BanditariumError, ValueError):
    """A file is missing or malformed."""


class StorageError(BanditariumError, RuntimeError):
    """Results cannot be written or read, or would be mixed with others."""


class TaskError(BanditariumError, ValueError):
    """An agent was given a task that it cannot play."""


class AgentError(BanditariumError, RuntimeError):
    """An agent raised, or chose an illegal action, during a run."""
