"""Time and memory at ten times the usual size."""

import contextlib
import random
import subprocess
import tempfile
import time
from pathlib import Path

import psutil
from common import MEDNER, arguments, case_reports, report, timed, write_notes

import medner


def notes(options, work):
    """Short notes, from a table to BRAT and Parquet."""
    words = " ".join(case_reports(options.data, 300_000)).replace('"', "").split()
    for count in (10_000, 100_000):
        rows = (" ".join(words[start : start + 3]) for start in random.Random(0).choices(range(len(words)), k=count))
        (work / "n.csv").write_text("text\n" + "".join(f'"{row}"\n' for row in rows), encoding="utf-8")
        spent, memory = timed("batch", "--in", work / "n.csv", "--out", work / str(count), "--format", "brat,parquet")
        report(f"{count:,} notes of three words", f"{spent:.0f} s, {memory:.0f} MB in the largest process")


def length(options, work):
    """One text, without the model, whose windows are all alike."""
    pipeline, prose = medner.load(model="none"), "\n".join(case_reports(options.data, 200_000))
    units = {
        "prose": prose,
        "tos": "tos ",
        "digits": "1",
        "dots": ".",
        "spaces": " ",
        "list": "no tos, ",
        "doses": "1 mg ",
        "colons": "niega:\n- ",
    }
    pipeline(prose[:20_000])
    for name, unit in units.items():
        times = []
        for size in (100_000, 1_000_000):
            text, started = (unit * (size // len(unit) + 1))[:size], time.perf_counter()
            pipeline(text)
            times.append(time.perf_counter() - started)
        report(f"{name}: 0.1 and 1 MB", f"{times[0]:.2f} s and {times[1]:.2f} s")


def terminology(options, work):
    """Two million terms in UMLS's layout: real runs of words, and random combinations of real words."""
    texts, chance = case_reports(options.data, 300_000), random.Random(0)
    words = [word for word in " ".join(texts).split() if word.isalpha()]
    vocabulary = sorted(set(words))
    with (work / "MRCONSO.RRF").open("w", encoding="utf-8") as atoms, (work / "MRSTY.RRF").open("w") as types:
        for number in range(2_000_000):
            start, cui = chance.randrange(len(words)), f"C{number // 3:07}"
            term = " ".join(
                words[start : start + chance.randint(1, 4)] + chance.choices(vocabulary, k=2 * (number % 20 > 0))
            )
            source, status = ("SCTSPA", "P|L|PF|S|Y") if number % 3 == 0 else ("MSHSPA", "S|L|VO|S|N")
            atoms.write(f"{cui}|SPA|{status}|A||||{source}|PT|{number}|{term}|0|N||\n")
            if number % 3 == 0:
                types.write(f"{cui}|T047|B2|Disease or Syndrome|AT||\n")
    store = work / "big.sqlite"
    spent, memory = timed("lexicon", "add", work, "--out", store)
    report(
        "import of two million terms",
        f"{spent:.0f} s, {memory:.0f} MB; the store is {store.stat().st_size / 1e6:.0f} MB",
    )
    report("start to first result with it", f"{timed('annotate', 'Niega fiebre.', '--lexicon', store)[0]:.1f} s")
    folder = write_notes(work / "notes", texts[:150])
    plain, _ = timed("batch", "--in", folder, "--out", work / "plain")
    started = time.perf_counter()
    process, private = (
        psutil.Popen(
            [*MEDNER, "batch", "--in", folder, "--out", work / "big", "--lexicon", store], stderr=subprocess.DEVNULL
        ),
        0,
    )
    while process.poll() is None:
        with contextlib.suppress(psutil.NoSuchProcess):
            private = max(
                [private, *(worker.memory_info().rss - worker.memory_info().shared for worker in process.children())]
            )
        time.sleep(0.1)
    report(
        "medner batch with it",
        f"{plain / (time.perf_counter() - started):.0%} of the speed, {private / 1e6:.0f} MB a worker "
        "besides mapped files",
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (notes, length, terminology)}
    chosen = arguments(__doc__, list(parts))
    for part in chosen.only:
        with tempfile.TemporaryDirectory() as folder:
            parts[part](chosen, Path(folder))
