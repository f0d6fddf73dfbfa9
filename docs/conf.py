"""`make docs`: the README, these pages and a reference from the docstrings, as one site."""

import inspect
import re
from importlib import import_module
from pathlib import Path
from textwrap import indent

import gymnasium as gym
from sphinx.util import logging

import banditarium as bt

project = "Banditarium"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
root_doc = "README"
include_patterns = ["*.md", "docs/**"]
html_theme, html_title, html_show_copyright = "furo", project, False
default_role = "code"
myst_heading_anchors = 3
autodoc_member_order, autodoc_typehints = "bysource", "none"
napoleon_use_ivar = True

FORMULA = re.compile(r"[\w(), ]{1,12} = ")
# Besides each module's __all__: what needs an extra, and what a public function returns.
SECTIONS = {
    "banditarium": ["OptunaAgent", "OptunaSampler"],
    "banditarium.agents": [],
    "banditarium.kernels": [],
    "banditarium.wrappers": ["SB3Agent", "SB3VecEnv"],
    "banditarium.tasks": [],
    "banditarium.envs.parallel": ["ParallelGame"],
    "banditarium.experiments.running.run": ["Run"],
    "banditarium.experiments.running.together": ["JointPlay"],
    "banditarium.experiments.reporting.results": ["Results"],
    "banditarium.experiments.course.assignments": ["write_assignment"],
    "banditarium.experiments.course.rubric": ["read_rubric"],
    "banditarium.experiments.course.grader": ["grade"],
}


def reference() -> str:
    lines, seen = ["Environments", "-" * 12, ""], []
    for spec in gym.registry.values():
        if str(spec.entry_point).startswith(bt.__name__):
            lines += [f".. autoclass:: {spec.entry_point.replace(':', '.')}", ""]
    for path, others in SECTIONS.items():
        module = import_module(path)
        lines += [path, "-" * len(path), ""]
        for name in getattr(module, "__all__", []) + others:
            item = getattr(module, name)
            if not inspect.ismodule(item) and item not in seen:
                seen.append(item)
                lines += directive(f"{path}.{name}", item)
    return "\n".join(["```{eval-rst}", *lines, "```"])


def directive(name: str, item: object) -> list[str]:
    if not inspect.isclass(item):
        return [f".. autofunction:: {name}", ""]
    inherited = ["   :inherited-members:"] * (item.__name__ == "Results")
    return [f".. autoclass:: {name}", "   :members:", "   :undoc-members:", *inherited, ""]


def fill_in(app, page, source):
    if page == root_doc:
        pages = sorted(f"docs/{path.stem}" for path in Path(__file__).parent.glob("*.md"))
        source[0] += "\n".join(
            ["\n```{toctree}", ":hidden:", *pages, "CHANGELOG", "CONTRIBUTING", "```"]
        )
    elif page == "docs/reference":
        source[0] += "\n" + reference()


def demand_a_docstring(app, kind, name, item, options, lines):
    if not any(lines):
        logging.getLogger(__name__).warning("%s has no docstring", name)


def keep_formulas_as_typed(app, kind, name, item, options, lines):
    paragraphs = "\n".join(lines).split("\n\n")
    shown = [f"::\n\n{indent(text, '   ')}" if FORMULA.match(text) else text for text in paragraphs]
    lines[:] = "\n\n".join(shown).split("\n")


def setup(app):
    app.connect("autodoc-process-docstring", keep_formulas_as_typed)
    app.connect("source-read", fill_in)
    app.connect("autodoc-process-docstring", demand_a_docstring)
