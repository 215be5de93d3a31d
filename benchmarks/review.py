"""How long a correction takes to show in the browser, and a long queue to open. It needs Chromium, and no data."""

import argparse
import compileall
import contextlib
import json
import re
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from common import MEDNER, report
from playwright.sync_api import sync_playwright

import medner
from medner.batch.run import Job, run_batch

SAMPLE = (Path(__file__).parents[1] / "corpus" / "samples" / "alta.txt").read_text(encoding="utf-8")
WORDS, CORRECTIONS = 1000, 21

# From the choice of a state until the frame that shows the new lists has been painted.
TIME_A_CORRECTION = """(value) => new Promise((resolve) => {
    const field = document.getElementById("state"), started = performance.now();
    new MutationObserver((_, observer) => {
        observer.disconnect();
        requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - started)));
    }).observe(document.getElementById("findings"), { childList: true, subtree: true });
    field.value = value;
    field.dispatchEvent(new Event("change"));
})"""


@contextlib.contextmanager
def reviewing(browser, folder):
    """The page, and the time at which the command started."""
    command = [*MEDNER, "review", folder, "--port", "0"]
    with browser.new_page(locale="en-GB") as page:
        started = time.perf_counter()
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
            try:
                page.goto(next(found[1] for line in server.stderr if (found := re.search(r"running on (\S+)", line))))
                yield page, started
            finally:
                server.terminate()


def corrections(browser, folder):
    folder.mkdir()
    text = "\n".join([SAMPLE] * -(-WORDS // len(SAMPLE.split())))
    (folder / "note.txt").write_text(text, encoding="utf-8")
    with reviewing(browser, folder) as (page, _):
        page.click("#problems .finding")
        page.wait_for_timeout(1000)  # the lists of codes load while a reviewer reads
        times = [page.evaluate(TIME_A_CORRECTION, ("denied", "present")[turn % 2]) for turn in range(CORRECTIONS)]
    name = f"a correction, saved and shown, on {len(text.split()):,} words: median, slowest after the first"
    report(name, f"{statistics.median(times):.0f} ms, {max(times[1:]):.0f} ms")


def files(pipeline, folder, count):
    folder.mkdir()
    for number in range(count):
        (folder / f"{number}.txt").write_text(SAMPLE, encoding="utf-8")


def lines(pipeline, folder, count):
    """One short note's result, repeated under other ids."""
    (source := folder.with_suffix(".txt")).write_text(SAMPLE[:200], encoding="utf-8")
    run_batch(pipeline.config, Job(source, folder, ["jsonl"]))
    document = json.loads((folder / "documents.jsonl").read_bytes())
    line = json.dumps(document | {"id": "NUMBER"}) + "\n"
    with (folder / "documents.jsonl").open("w", encoding="utf-8") as stream:
        stream.writelines(line.replace("NUMBER", str(number), 1) for number in range(count))


def opening(browser, folder, count):
    with reviewing(browser, folder) as (page, started):
        shown = []
        for selector in ("#text:not(:empty)", "#problems .finding", f"#progress:has-text('{count:,}')"):
            page.wait_for_selector(selector, timeout=120_000)
            shown.append(f"{time.perf_counter() - started:.2f} s")
    report(f"a queue of {count:,} ({folder.name}), from the command: text, facts, total", ", ".join(shown))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--notes", type=int, default=100_000, help="in the queue")
    count, pipeline = parser.parse_args().notes, medner.load()
    compileall.compile_dir(Path(medner.__file__).parent, quiet=1)  # as installing does
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        corrections(browser, Path(scratch) / "one")
        for write in (files, lines):
            write(pipeline, folder := Path(scratch) / write.__name__, count)
            opening(browser, folder, count)
            shutil.rmtree(folder)


if __name__ == "__main__":
    main()
