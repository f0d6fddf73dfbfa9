"""Every example runs, and so does every code block of the docs."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def run(arguments, folder):
    result = subprocess.run(
        [sys.executable, *arguments],
        cwd=folder,
        env=os.environ | {"BANDITARIUM_QUICK": "1"},
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE
    )


@pytest.mark.parametrize("example", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_example(example, tmp_path):
    assert run([example], tmp_path).strip()


@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::DeprecationWarning")
def test_the_notebook_shows_its_tables_and_plots(tmp_path):
    notebook = nbformat.read(ROOT / "examples" / "tour.ipynb", as_version=4)
    watching = 'gym.make("KArmedBandit-v0", render_mode="human").reset();'
    notebook.cells.append(nbformat.v4.new_code_cell(watching))
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [
        kind
        for cell in notebook.cells
        for out in cell.get("outputs", [])
        for kind in out.get("data", [])
    ]
    assert (shown.count("image/png"), shown.count("text/html")) == (5, 2)


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_page(page, tmp_path):
    """Its Python blocks run as one script; then its console blocks' commands do."""
    if code := blocks(page, "python"):
        (tmp_path / "page.py").write_text("\n".join(code), "utf-8")
        run(["page.py"], tmp_path)
    for line in "".join(blocks(page, "console")).splitlines():
        if line.startswith("$ banditarium "):
            run(["-m", *shlex.split(line[2:])], tmp_path)
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_bocas_tuning_is_not_credited_to_its_authors_code():
    """Dragonfly moves the threshold by other factors, and spends less on its design."""
    page = (ROOT / "docs" / "agents.md").read_text("utf-8")
    assert not re.search(r"(design|threshold)[^.]*follows?\s+the\s+authors'\s+code", page)
