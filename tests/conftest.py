import multiprocessing
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings
from playwright.sync_api import sync_playwright

import medner
from medner.pipeline.examples import NOTE_DATE, faults, parse_markup

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")

SAMPLES = Path(__file__).parents[1] / "corpus" / "samples"
COMMAND = [sys.executable, "-m", "medner"]


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("MEDNER_HOME", str(tmp_path / "home"))


@pytest.fixture(scope="session")
def pipeline():
    return medner.load()


@pytest.fixture(scope="session")
def discharge(pipeline):
    return pipeline((SAMPLES / "alta.txt").read_text(encoding="utf-8"), "2024-03-15", "7")


@pytest.fixture(scope="session")
def holds(pipeline):
    """Assert that the whole pipeline agrees with a sentence's markup."""

    def check(markup, using=pipeline):
        text, expected = parse_markup(markup)
        assert expected
        assert list(faults(using(text, NOTE_DATE), expected)) == []

    return check


@pytest.fixture(scope="session")
def data():
    """The public corpora, laid out as corpus/README.md says."""
    folder = Path(os.environ.get("MEDNER_DATA", "data"))
    if not (folder / "es" / "ct-ebm-sp").is_dir():
        pytest.skip("needs the public corpora: set MEDNER_DATA")
    return folder


def _command_in_fork(*arguments):
    from tests.forked import command

    command(*arguments)


def run_forked(arguments, stdin=b"", cwd=".", one_output=False):
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["tests.conftest", "tests.forked"])
    with tempfile.TemporaryDirectory() as folder:
        streams = [Path(folder, name) for name in ("in", "out", "out" if one_output else "err")]
        for path, content in zip(streams, (stdin, b"", b""), strict=True):
            path.write_bytes(content)
        process = context.Process(
            target=_command_in_fork, args=(arguments, os.path.abspath(cwd), dict(os.environ), streams)
        )
        process.start()
        process.join(300)
        process.kill()
        return subprocess.CompletedProcess(arguments, process.exitcode, *(path.read_bytes() for path in streams[1:]))


def run(*arguments, stdin=b"", code=0, env=None, cwd="."):
    """The real command, in a process of its own. With `env`, that is a new interpreter, which reads it as it starts."""
    arguments = list(map(str, arguments))
    if env or sys.platform != "linux":
        environment = os.environ | (env or {})
        done = subprocess.run(
            [*COMMAND, *arguments], input=stdin, capture_output=True, env=environment, cwd=cwd, timeout=300
        )
    else:
        done = run_forked(arguments, stdin, cwd)
    done.out, done.err = done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace")
    assert done.returncode == code, done.err
    assert "Traceback" not in done.err
    assert "unexpected" not in done.err
    return done


def write(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def tree(folder):
    """Every file's bytes, without medner's own state."""
    files = (path for path in sorted(folder.rglob("*")) if path.is_file() and ".medner" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def earlier_run(tmp_path):
    """`out`, as medner 0.2.0 wrote it from `earlier.csv` with --format parquet,jsonl,brat."""
    shutil.unpack_archive(Path(__file__).with_name("stored") / "run-0.2.0.zip", tmp_path)
    return tmp_path / "out"
