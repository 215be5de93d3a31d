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
from collections import defaultdict
from pathlib import Path

from common import MEDNER, report
from playwright.sync_api import sync_playwright

import medner
from medner.batch.run import Job, run_batch

SAMPLE = (Path(__file__).parents[1] / "corpus" / "samples" / "alta.txt").read_text(encoding="utf-8")
WORDS, TURNS = 1000, 9

# From the correction of the open mention until the frame that shows it has been painted.
TIME_A_CORRECTION = """async (correction) => {
    const { correct } = await import("./static/note/correcting.js");
    const { entityWithId, state } = await import("./static/state.js");
    const [before, started] = [state.note.view, performance.now()];
    await correct({ entity: entityWithId(state.selected), ...correction });
    await new Promise((painted) => requestAnimationFrame(() => setTimeout(painted)));
    if (state.note.view === before) throw new Error("the correction was refused");
    return performance.now() - started;
}"""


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
        start, place = text.index("disnea"), text.index("MOTIVO")
        pairs = [
            [{"action": "state", "state": state} for state in ("denied", "present")],
            [{"action": "move", "start": start, "end": start + length} for length in (8, 6)],
            [{"action": "add", "label": "DISO", "start": place, "end": place + 6}, {"action": "remove"}],
        ]
        times = defaultdict(list)
        for correction in (correction for pair in pairs for correction in pair * TURNS):
            times[correction["action"]].append(page.evaluate(TIME_A_CORRECTION, correction))
    for action, taken in times.items():
        name = f"a correction ({action}), saved and shown, on {len(text.split()):,} words: median, slowest"
        report(name, f"{statistics.median(taken):.0f} ms, {max(taken):.0f} ms")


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
