"""Making sure that an agent which has played before starts its next runs afresh."""

from __future__ import annotations

import copy
import hashlib
from typing import TYPE_CHECKING, Any

from banditarium.errors import SettingError

if TYPE_CHECKING:
    from banditarium.agent import Agent


class FirstStart:
    """An agent's attributes at its first reset, with a digest of each as `setup` left it."""

    def __init__(self, agent: Agent, before: dict[str, Any], seed: int) -> None:
        self._task, self._seed = agent.task, seed
        self.settings = {"name", *before}  # People often name an agent after trying it.
        is_ours = type(agent).__module__.startswith("banditarium.")  # Its state is all in `setup`.
        after = {} if is_ours else vars(agent)
        names = [n for n in after if n != "name" and (n in before or hasattr(type(agent), n))]
        self._digests = {name: _digest(after[name]) for name in names}
        self._replaced = {n for n in names if n not in before or before[n] is not after[n]}
        self._placeholders = {name: before[name] for name in self._replaced & before.keys()}

    def rewound(self, agent: Agent) -> Agent:
        """A copy with the first attributes alone. Refused if a reset would not restore them."""
        new, expected = copy.copy(agent), dict(self._digests)
        for name in vars(agent).keys() - self.settings - expected.keys():
            if hasattr(type(agent), name):  # Such as a counter that starts in the class's body.
                expected[name] = _digest(getattr(type(agent), name))
            else:
                del vars(new)[name]
        if changed := _changed(new, expected):
            twin = self._restarted(new)  # `setup` may clear them in place.
            unrestored = _changed(twin, {name: expected[name] for name in changed})
            # What `setup` makes anew may differ each time, as a network's first weights do.
            remade = {n: _digest(getattr(twin, n, None)) for n in unrestored if n in self._replaced}
            random = _changed(self._restarted(new), remade) if remade else []
            if kept := [name for name in unrestored if name not in random]:
                kind = type(agent).__name__
                raise SettingError(
                    f"this {kind} has played before, and setup() does not restore its "
                    f"{', '.join(kept)}, so every run could start from what it learned then: pass "
                    f"a new {kind}, or make that state in setup()"
                )
            vars(new).update({name: vars(twin)[name] for name in changed if name in vars(twin)})
        for name in self._replaced | (expected.keys() - self.settings):
            vars(new).pop(name, None)
        vars(new).update(self._placeholders)
        return new

    def _restarted(self, agent: Agent) -> Agent:
        twin = copy.deepcopy(agent)
        twin.reset(self._task, self._seed)
        return twin


def _changed(agent: Agent, digests: dict[str, bytes | None]) -> list[str]:
    return sorted(name for name in digests if _digest(getattr(agent, name, None)) != digests[name])


def _digest(value: object) -> bytes | None:
    import cloudpickle

    try:
        return hashlib.blake2b(cloudpickle.dumps(value)).digest()
    except Exception:  # A lock or an open file holds nothing learned.
        return None
