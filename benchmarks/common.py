"""What the benchmarks share. DATA is the folder of public corpora that corpus/README.md describes."""

import argparse
import compileall
import contextlib
import json
import resource
import subprocess
import sys
import time
from pathlib import Path

import psutil

MEDNER = [sys.executable, "-m", "medner"]


def arguments(description, parts=(), **options):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, metavar="DATA")
    if parts:
        parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    for name, meaning in options.items():
        parser.add_argument(f"--{name}", help=meaning)
    compileall.compile_dir(Path(__file__).parents[1] / "medner", quiet=1)  # as installing does
    return parser.parse_args()


def case_reports(data, words):
    """Every fifth unlabelled case report, from all three collections, up to this many words."""
    lines = [
        line for path in sorted((data / "es" / "unlabelled").glob("*.jsonl")) for line in path.read_bytes().splitlines()
    ]
    texts, count = [], 0
    for line in lines[::5] + lines[1::5]:
        if count < words:
            texts.append(json.loads(line)["text"])
            count += len(texts[-1].split())
    return texts


def count_words(texts):
    return sum(len(text.split()) for text in texts)


def write_notes(folder, texts):
    folder.mkdir(parents=True)
    for number, text in enumerate(texts, 1):
        (folder / f"{number}.txt").write_bytes(text.encode())
    return folder


def timed(*command):
    """Seconds for a whole medner process, and the peak resident MB of it or any one worker."""
    started, peak = time.perf_counter(), 0
    process = psutil.Popen([*MEDNER, *map(str, command)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while True:
        try:
            status = process.wait(0.25)  # looking for its workers takes CPU time from them
            break
        except psutil.TimeoutExpired:
            with contextlib.suppress(psutil.NoSuchProcess):
                peak = max(peak, *(member.memory_info().rss for member in [process, *process.children()]))
    if status:
        raise SystemExit(f"medner {command[0]} exited with {status}")
    return time.perf_counter() - started, peak / 1e6


def cpu_seconds():
    """Of the child processes that have ended."""
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def report(name, figure):
    print(f"{name:66} {figure}", flush=True)
