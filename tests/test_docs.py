"""The examples in the README, the manual and the notebooks run, and show what they really print."""

import doctest
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from tests.conftest import SAMPLES, run_forked

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(console|pycon|\w+ title=\S+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def console(command):
    """Its exit status, and all that it prints. A plain medner command needs no shell or new interpreter."""
    if sys.platform == "linux" and re.fullmatch(r"medner [^|<>*$&;#]*", command):
        done = run_forked(shlex.split(command)[1:], one_output=True)
    else:
        done = subprocess.run(command, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=300)
    return done.returncode, done.stdout.decode().replace("\r\n", "\n")


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text(encoding="utf-8"))], ids=lambda page: page.name
)
def test_examples(page, tmp_path, monkeypatch):
    """In a folder with the sample notes as docs/.

    A block with a title is a file; a command's output is checked if shown.
    """
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    shutil.copytree(SAMPLES, "docs")
    names = {}
    for kind, body in BLOCK.findall(page.read_text(encoding="utf-8")):
        if kind == "pycon":
            test = doctest.DocTestParser().get_doctest(body, names, page.name, None, 0)
            assert doctest.DocTestRunner(optionflags=FLAGS).run(test, clear_globs=False).failed == 0
            names = test.globs
        elif kind == "console":
            for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", body, re.MULTILINE):
                status, printed = console(command)
                assert status == 0, printed
                assert not shown or doctest.OutputChecker().check_output(shown, printed, FLAGS), printed
        else:
            Path(kind.partition("=")[2]).write_text(body, encoding="utf-8")


@pytest.mark.parametrize(
    "page", [*PAGES, *ROOT.glob("[cml]*/**/README.md")], ids=lambda page: str(page.relative_to(ROOT))
)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    assert [link for link in re.findall(r"\]\((?!http)([^)#]+)", prose) if not (page.parent / link).exists()] == []


@pytest.mark.parametrize("path", sorted((ROOT / "notebooks").glob("*.ipynb")), ids=lambda path: path.stem)
def test_notebooks(path):
    notebook = NotebookClient(
        nbformat.read(path, 4), timeout=300, resources={"metadata": {"path": path.parent}}
    ).execute()
    assert any("text/html" in output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", []))


def test_the_architecture_page_names_the_stages_in_order(pipeline):
    page = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    cells = re.findall(
        r"^\| (`.*?) \|", page.partition("## The stages")[2].partition("## The packages")[0], re.MULTILINE
    )
    assert re.findall(r"`(.*?)`", " ".join(cells)) == list(dict.fromkeys(step.name for step in pipeline.steps))
