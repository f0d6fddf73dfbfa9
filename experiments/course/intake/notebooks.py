"""A notebook as a module: the code that the graded classes need, without the experiments."""

import ast
import dis
import re
import warnings
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from types import CodeType

from banditarium.experiments.course.failure import Failure

# What IPython takes for itself: %magic, !shell, `x = !shell`, `name?`, and pip without its sign.
_NOT_PYTHON = re.compile(r"\s*([%!?]|[\w, ]+=\s*[%!]|[\w.]+\?+\s*$|(pip|conda) )")
_CELL_MAGIC = re.compile(r"\s*%%(\w+)(.*)\n?")
_RUN_THEIR_CELL = {"time", "capture", "prun"}
_DEFINITIONS = (ast.ClassDef, ast.FunctionDef, ast.Import, ast.ImportFrom)
# A value made only of these, as in `c, eps = 2**0.5, 1 / 10`, is one that no experiment can change.
_IMMUTABLE = (ast.Constant, ast.Tuple, ast.BinOp, ast.UnaryOp, ast.operator, ast.unaryop, ast.Load)


def modules_of(content: bytes, name: str, file: str, classes: Collection[str]) -> dict[str, str]:
    """By file name: the notebook's code as `file`, unless a %%writefile cell writes that."""
    written: dict[str, str] = {}
    statements: list[_Statement] = []
    for number, cell in enumerate(_code_cells(content, name), 1):
        if magic := _CELL_MAGIC.match(cell):
            cell, target = cell[magic.end() :], re.fullmatch(r"( -a)? +(\w+\.py)\s*", magic[2])
            if magic[1] in ("writefile", "file") and target:
                before = written.get(target[2], "") if target[1] else ""
                written[target[2]] = f"{before}{cell}\n"
            if magic[1] not in _RUN_THEIR_CELL:
                continue
        try:
            statements += _statements(cell, number)
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            if re.search(r"^\s*(class|def) ", cell, re.MULTILINE):  # Others may be mere notes.
                raise Failure(
                    f"syntax error in {name}, code cell {number}: {error}",
                    "Python cannot read the cell as it is.",
                ) from None
    kept = _needed(statements, classes)
    return {file: "".join(statement.source for statement in kept)} | written


@dataclass(frozen=True, eq=False)
class _Statement:
    """One at the top level, and the global names that it has to do with.

    Attributes:
        sets: Those that it binds, and those whose attributes or items it assigns.
    """

    source: str
    is_definition: bool
    is_constant: bool
    sets: set[str]
    reads: set[str]


def _code_cells(content: bytes, name: str) -> list[str]:
    import nbformat  # Slow to load, and most classes have no notebook.

    try:
        notebook = nbformat.reader.reads(content.decode("utf-8-sig"))  # type: ignore[no-untyped-call]
        cells = nbformat.convert(notebook, 4).cells  # type: ignore[no-untyped-call]
        return [re.sub(r"\r\n?", "\n", cell.source) for cell in cells if cell.cell_type == "code"]
    except Exception:  # nbformat has many, for JSON of the wrong shape.
        raise Failure(
            f"{name} is not a notebook that Jupyter could open",
            "Save or download it again as .ipynb, which is JSON in UTF-8.",
        ) from None


def _statements(cell: str, number: int) -> list[_Statement]:
    """Only a line that Python refuses counts as IPython's, so `% 2` may go on from the last."""
    lines = cell.split("\n")
    while True:
        try:
            with warnings.catch_warnings(action="ignore"):  # Such as of "\s" in a plot's label.
                nodes = ast.parse("\n".join(lines), "cell").body
                return [_described(node, number) for node in nodes]
        except SyntaxError as error:
            row = min(error.lineno or 1, len(lines)) - 1
            if not _NOT_PYTHON.match(line := lines[row]):
                raise
            lines[row] = line[: len(line) - len(line.lstrip())] + "pass"
            while line.endswith("\\") and (row := row + 1) < len(lines):
                line, lines[row] = lines[row], ""


def _described(node: ast.stmt, cell: int) -> _Statement:
    code = compile(ast.Module([node], []), "cell", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    uses = list(_global_uses(code))
    sets = {name for kind, name in uses if kind == "STORE_GLOBAL"}
    sets |= {step.argval for step in dis.get_instructions(code) if step.opname == "STORE_NAME"}
    reads = {name for kind, name in uses if kind.startswith("LOAD")}
    targets: list[ast.expr] = list(getattr(node, "decorator_list", []))  # As in @add_to(UCB).
    if not isinstance(node, _DEFINITIONS):
        parts = [part for part in ast.walk(node) if isinstance(part, ast.Attribute | ast.Subscript)]
        targets = [part.value for part in parts if isinstance(part.ctx, ast.Store)]
    sets |= {part.id for root in targets for part in ast.walk(root) if isinstance(part, ast.Name)}
    source = ast.unparse(node)
    if re.match(r"from \S+ import \*|from __future__|sys\.path\.|setattr\(", source):
        sets.add("*")
    source = f"{source}  # From code cell {cell}.\n"
    value = node.value if isinstance(node, ast.Assign | ast.AnnAssign) else None
    is_constant = value is not None and all(isinstance(p, _IMMUTABLE) for p in ast.walk(value))
    return _Statement(source, isinstance(node, _DEFINITIONS), is_constant, sets, reads)


def _global_uses(code: CodeType) -> Iterator[tuple[str, str]]:
    for step in dis.get_instructions(code):
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME", "STORE_GLOBAL"):
            yield step.opname, step.argval
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _global_uses(constant)


def _needed(statements: list[_Statement], classes: Collection[str]) -> list[_Statement]:
    """Those that set what the classes use, or could change such a variable, as `model.learn()`."""
    defined = {name for each in statements if each.is_definition for name in each.sets}
    variables = {name for each in statements if not each.is_constant for name in each.sets}
    variables -= defined
    names, kept = {*classes, "*"}, set[_Statement]()
    while more := [
        each
        for each in statements
        if each not in kept
        and (each.sets & names or (not each.is_definition and each.reads & names & variables))
    ]:
        kept.update(more)
        names.update(*(each.reads for each in more))
    return [each for each in statements if each in kept]
