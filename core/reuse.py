"""Making sure that an agent which has played before starts its next runs afresh."""

from __future__ import annotations

import copy
import hashlib
from typing import TYPE_CHECKING, Any

from banditarium.errors import SettingError

if TYPE_CHECKING:
    from banditarium.agent import Agent


class FirstStart:
    """An agent's attributes at its first reset, with a digest of those that `setup` left alone."""

    def __init__(self, agent: Agent, before: dict[str, Any], seed: int) -> None:
        self._task, self._seed = agent.task, seed
        self._settings = {"name", *before}  # People often name an agent after trying it.
        is_ours = type(agent).__module__.startswith("banditarium.")  # Its state is all in `setup`.
        self._digests = {
            name: _digest(value)
            for name, value in before.items()
            if not is_ours and name != "name" and vars(agent).get(name) is value
        }

    def rewound(self, agent: Agent) -> Agent:
        """A copy with the first attributes alone. Refused if a reset would not restore them."""
        new, expected = copy.copy(agent), dict(self._digests)
        for name in vars(agent).keys() - self._settings:
            if hasattr(type(agent), name):  # Such as a counter that starts in the class's body.
                expected[name] = _digest(getattr(type(agent), name))
            else:
                del vars(new)[name]
        if changed := _changed(new, expected):
            twin = copy.deepcopy(new)
            twin.reset(self._task, self._seed)  # `setup` may clear them in place.
            changed = _changed(twin, {name: expected[name] for name in changed})
        if changed:
            kind = type(agent).__name__
            raise SettingError(
                f"this {kind} has played before, and setup() does not restore its "
                f"{', '.join(changed)}, so every run could start from what it learned then: pass a "
                f"new {kind}, or make that state in setup()"
            )
        return new


def _changed(agent: Agent, digests: dict[str, bytes | None]) -> list[str]:
    return sorted(name for name in digests if _digest(getattr(agent, name, None)) != digests[name])


def _digest(value: object) -> bytes | None:
    import cloudpickle

    try:
        return hashlib.blake2b(cloudpickle.dumps(value)).digest()
    except Exception:  # A lock or an open file holds nothing learned.
        return None
