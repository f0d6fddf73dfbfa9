import importlib
import sys

import pytest

from banditarium.experiments.storage.fingerprint import fingerprint

FILES = {
    "fp_main.py": """
import enum, functools
import fp_helper
import fp_package.part

class Mode(enum.Enum):
    A = object

    def weight(self):
        return WEIGHTS[self]

WEIGHTS = {Mode.A: 1}

@functools.cache
def cached():
    return 2

def rule():
    import fp_late
    return cached(), fp_helper.get(), fp_package.part.VALUE, fp_late.VALUE, Mode.A.weight()
""",
    "fp_helper.py": "import fp_constants\ndef get(): return fp_constants.VALUE",
    "fp_constants.py": "VALUE = 3",
    "fp_late.py": "VALUE = 4",
    "fp_package/__init__.py": "",
    "fp_package/part.py": "VALUE = 5",
}


@pytest.fixture
def digest(tmp_path, monkeypatch):
    """Of `rule`, loaded afresh after an edit to every file."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "fp_package").mkdir()

    def after(old, new):
        for name, source in FILES.items():
            (tmp_path / name).write_text(source.replace(old, new))
        importlib.invalidate_caches()
        try:
            return fingerprint(importlib.import_module("fp_main").rule)
        finally:
            for name in [name for name in sys.modules if name.startswith("fp_")]:
                del sys.modules[name]

    return after


@pytest.mark.parametrize("constant", "12345")
def test_an_edit_to_anything_that_the_code_reaches_is_noticed(digest, constant):
    assert digest(constant, "9") != digest("", "")


def test_a_comment_is_no_edit(digest):
    assert digest("import fp_constants", "# Why.\nimport fp_constants") == digest("", "")
