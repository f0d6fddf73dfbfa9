"""From the text of a command line to agents and keywords."""

import ast
import inspect
import re
import runpy
import sys
from pathlib import Path
from typing import Any

from banditarium import checks
from banditarium.agent import Agent
from banditarium.errors import SettingError
from banditarium.registry import ENVIRONMENTS

_WORDS = {"true": True, "false": False, "none": None}


def built_in_agents() -> dict[str, type[Agent]]:
    from banditarium import agents

    found = {name: getattr(agents, name) for name in agents.__all__}
    return {name: kind for name, kind in found.items() if _is_agent_class(kind)}


def parse_env(name: str) -> str:
    """An id, forgiving letter case and a missing version."""
    matches = [known for known in ENVIRONMENTS if _key(name) in (_key(known), _key(known[:-3]))]
    return checks.choice("ENV", matches[0] if matches else name, ENVIRONMENTS)


def parse_agent(text: str) -> Agent:
    """`boca`, `ucb(c=2)`, `my_agent.py:MyAgent`, or `my_agent.py` if it defines one agent."""
    name, values, keywords = parse_call("--agent", text)
    if ".py" in name:
        file, _, class_name = name.rpartition(".py")
        kind = agent_class_in(Path(f"{file}.py").expanduser(), class_name.removeprefix(":") or None)
    else:
        known = {_key(label): kind for label, kind in built_in_agents().items()}
        known["random"] = known.pop("randomagent")
        kind = known[checks.choice("--agent", _key(name).removesuffix("agent"), known)]
    return kind(*values, **keywords)


def parse_call(what: str, text: str) -> tuple[str, list[Any], dict[str, Any]]:
    """The name in `name` or `name(1, key=2)`, and its arguments."""
    call = re.fullmatch(r"(.*?\w)\s*(\(.*\))", text.strip(), re.DOTALL)
    name, arguments = (call[1], call[2]) if call else (text.strip(), "()")
    try:
        node: Any = ast.parse(f"agent{arguments}", mode="eval").body
        values = [parse_value(ast.unparse(argument)) for argument in node.args]
        keywords = {entry.arg: parse_value(ast.unparse(entry.value)) for entry in node.keywords}
    except (SyntaxError, AttributeError):
        raise checks.refusal(what, text, "like 'ucb' or 'ucb(c=2)'") from None
    return name, values, keywords


def parse_settings(settings: list[str]) -> dict[str, Any]:
    pairs = [setting.partition("=") for setting in settings]
    for key, equals, _ in pairs:
        if not equals:
            raise checks.refusal("--set", key, "KEY=VALUE")
    return {key.strip().replace("-", "_"): parse_value(value) for key, _, value in pairs}


def parse_value(text: str) -> Any:
    """A Python literal, or else the text itself."""
    try:
        return ast.literal_eval(text.strip())
    except (ValueError, SyntaxError):
        return _WORDS.get(text.strip().lower(), text.strip())


def agent_class_in(file: Path, name: str | None) -> type[Agent]:
    if not file.is_file():
        raise SettingError(f"there is no file {file}")
    sys.path.append(str(file.resolve().parent))  # So that the file can import its neighbours.
    # Classes from a script that is not a module are pickled whole, so they reach any worker.
    defined = runpy.run_path(str(file), run_name="<agent file>")
    found: dict[str, type[Agent]] = {
        key: value
        for key, value in defined.items()
        if _is_agent_class(value) and (key == name or value.__module__ == "<agent file>")
    }
    if name is None and len(found) == 1:
        (name,) = found
    if name not in found:
        has = f"has {', '.join(found)}" if found else "has no subclass of Agent with an act()"
        raise SettingError(f"--agent must name an agent as {file}:Name, got {name}; the file {has}")
    return found[name]


def _is_agent_class(value: object) -> bool:
    return isinstance(value, type) and issubclass(value, Agent) and not inspect.isabstract(value)


def _key(name: str) -> str:
    return re.sub(r"[-_. ]", "", name.lower())
