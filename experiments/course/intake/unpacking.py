"""Finding the file that a student meant, and making the private copy from which it runs."""

import re
from collections.abc import Collection
from pathlib import Path, PurePosixPath

from banditarium.experiments.course.assignments import is_blank_starter
from banditarium.experiments.course.failure import Failure, printable
from banditarium.experiments.course.intake.files import File, Files, check_size, in_zip, unreadable
from banditarium.experiments.course.intake.notebooks import modules_of

MOST_NESTING = 3  # A zip in a zip, in the folder that a course's site puts it in.
_COPY_MARK = re.compile(r"( ?\(\d+\)|-\d+)(?=\.\w+$)")  # By browsers, and by Canvas.
_FOR_A_CLASS = "To grade a class, name each submission, as in `submissions/*`."


def copy_to(folder: Path, files: Files, file: str, classes: Collection[str]) -> str:
    """Write the submission, with its code as `file`. Returns a note if there was a choice."""
    files = _unzipped(files)
    code = [path for path in files if path.suffix.lower() in (".py", ".ipynb")]
    if not code:
        raise Failure(
            "it has no Python file or notebook" + (f", only {_listed(files)}" if files else ""),
            f"Submit {file}, or a folder or a zip that holds it.",
        )
    rivals = [path for path in code if _defines_any(files[path], classes)] if code[1:] else code
    # A student who works in a notebook, or in a copy, sends the starter along with the folder.
    own_work = [path for path in rivals if not is_blank_starter(files[path].read())]
    untouched = set(rivals) - set(own_work) if own_work else set()
    main = _meant([path for path in code if path not in untouched], own_work or rivals, file)
    own = {
        path.relative_to(main.parent): files[path] for path in files if main.parent in path.parents
    }
    own = {path.with_name(_original(path)): own[path] for path in own} | own
    for name, content in _modules(files[main], main, file, classes).items():
        own[PurePosixPath(name)] = content
    try:
        for path, content in own.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(content.read())
    except OSError as error:
        raise unreadable(error) from None
    others = [path for path in rivals if path != main]
    return printable(f"Graded {main}, and not {_listed(others)}.") if others else ""


def _unzipped(files: Files) -> Files:
    """Beside code, a zip is data, such as a trained policy."""
    for _ in range(MOST_NESTING):
        check_size(files.values())
        zips = [path for path in files if path.suffix.lower() == ".zip"]
        if not zips or any(path.suffix.lower() in (".py", ".ipynb") for path in files):
            break
        if zips[1:]:
            raise _unclear(zips)
        files = in_zip(files[zips[0]])
    check_size(files.values())
    return files


def _meant(code: list[PurePosixPath], rivals: list[PurePosixPath], file: str) -> PurePosixPath:
    named = [path for path in code if _original(path).lower() == file.lower()]
    above_the_rest = [path for path in named if all(path.parent in p.parents for p in named)]
    candidates = above_the_rest or named or rivals or code
    if candidates[1:]:
        raise _unclear(candidates)
    return candidates[0]


def _modules(
    main: File, path: PurePosixPath, file: str, classes: Collection[str]
) -> dict[str, File]:
    content = main.read()
    if b"\0" in content:
        raise Failure(
            f"{path.name} is not saved as UTF-8",
            "It may be UTF-16, which Notepad calls Unicode, and PowerShell's > writes. In your "
            "editor choose Save As, and the encoding UTF-8.",
        )
    if path.suffix.lower() == ".py":
        return {file: main}
    modules = modules_of(content, path.name, file, classes)
    return {name: File.holding(text.encode(errors="replace")) for name, text in modules.items()}


def _defines_any(file: File, classes: Collection[str]) -> bool:
    return bool(re.search(rf"class\s+({'|'.join(classes)})\b".encode(), file.read()))


def _original(path: PurePosixPath) -> str:
    return _COPY_MARK.sub("", path.name)


def _listed(paths: Collection[PurePosixPath]) -> str:
    return ", ".join(sorted(map(str, paths))[:8]) + (" and more" if len(paths) > 8 else "")


def _unclear(paths: list[PurePosixPath]) -> Failure:
    return Failure(
        f"it is unclear which file is meant: {_listed(paths)}", f"Submit one. {_FOR_A_CLASS}"
    )
