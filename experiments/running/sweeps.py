"""Agents or environments for every combination of some keywords."""

import itertools
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from banditarium import checks
from banditarium.agent import Agent
from banditarium.experiments.running.entries import (
    AgentEntry,
    EnvEntry,
    call_text,
    is_made,
    name_of,
)
from banditarium.experiments.storage.manifest import Swept
from banditarium.labels import brief

LONGEST_TEXT = 200  # Of a value in a label. Longer ones that look alike are numbered instead.


def sweep(target: str | Callable[..., Any], /, **keywords: Any) -> list[Any]:
    """One agent, or one environment, for each combination of the keywords given as lists.

    `sweep(UCB, c=[1, 2, 4])` goes among `compare`'s agents, and
    `sweep("MultiFidelityBandit-v0", budget=[10, 20])` among its environments. The first list is
    the x axis of `plot("study")`. A keyword whose one value is a list needs wrapping in another.

    Args:
        target: An id, or a class or function that makes an agent or an environment.
    """
    varied = {name: list(values) for name, values in keywords.items() if _is_series(values)}
    if not varied or not all(varied.values()):
        raise checks.refusal("sweep's keywords", keywords, "at least one non-empty list of values")
    parameter = next(iter(varied))
    made = _sample(target, keywords | {key: values[0] for key, values in varied.items()})
    is_env = made is None or is_made(made)
    name = target if isinstance(target, str) else getattr(target, "__name__", "agent")
    if is_env and made is not None:
        name = name_of(made) if name in ("agent", "<lambda>") else name
        made.close()
    options = [zip(values, _told_apart(values), strict=True) for values in varied.values()]
    entries: list[Any] = []
    for picks in itertools.product(*options):
        values, texts = (dict(zip(varied, side, strict=True)) for side in zip(*picks, strict=True))
        chosen = keywords | values
        label = call_text(name, chosen, texts)
        others = {key: value for key, value in chosen.items() if key != parameter}
        try:
            swept = Swept(call_text(name, others, texts), parameter, float(chosen[parameter]))
        except (TypeError, ValueError):
            swept = None
        if is_env or isinstance(target, str):
            entries.append(EnvEntry(label, target, chosen, swept))
        else:
            entries.append(AgentEntry(label, target(**chosen) if entries else made, swept))
    return entries


def _sample(target: str | Callable[..., Any], keywords: dict[str, Any]) -> Any:
    """What the target makes. None for an environment's id or class: it may await `env_kwargs`."""
    if isinstance(target, str) or (isinstance(target, type) and not issubclass(target, Agent)):
        return None
    if not callable(target):
        raise checks.refusal("what is swept", target, "an id, a class or a function")
    if not (isinstance(made := target(**keywords), Agent) or is_made(made)):
        raise checks.refusal("what a swept function returns", made, "an Agent or an environment")
    return made


def _is_series(values: Any) -> bool:
    return isinstance(values, Iterable) and not isinstance(values, str | Mapping)


def _told_apart(values: list[Any]) -> list[str]:
    """Short texts, or longer ones where those would be alike."""
    texts = list(map(brief, values))
    if len(set(texts)) < len(texts):
        for index, value in enumerate(values):
            plain = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
            if isinstance(plain, float | list | dict) and len(repr(plain)) <= LONGEST_TEXT:
                texts[index] = texts[index] if " at 0x" in repr(plain) else repr(plain)
    return texts
