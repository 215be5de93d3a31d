"""Speed and memory through each interface. Run it on an otherwise idle machine."""

import asyncio
import csv
import html
import io
import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from common import MEDNER, arguments, case_reports, count_words, report, timed, write_notes

import medner
from medner.batch.processes import every_core
from medner.draft import Draft
from medner.formats.registry import FORMATS, outputs
from medner.reading.inputs import open_inputs
from medner.reading.rows import Columns

SHORT = "Niega fiebre. Toma amoxicilina 500 mg cada 8 horas desde hace tres días."
NOT_RULES = {"model", "segment", "coding", "terms of default"}


def seconds(work, repeats=1):
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def headline(options, work):
    spanish = case_reports(options.data, 200_000)
    files = ("bc5cdr/CDR_DevelopmentSet.PubTator.txt", "ncbi-disease/NCBItrainset_corpus.txt")
    english = [doc.text for file in files for doc in medner.read_corpus(options.data / "en" / file)]
    notes = {"es": write_notes(work / "es", spanish), "en": write_notes(work / "en", english)}
    words, speeds = {"es": count_words(spanish), "en": count_words(english)}, {}
    for lang, model in (("es", "default"), ("en", "default")):
        name = f"{lang}-{model}"
        spent, memory = timed("batch", "--in", notes[lang], "--out", work / name, "--lang", lang, "--model", model)
        speeds[name] = words[lang] / spent
        report(
            f"medner batch, {name}, {words[lang]:,} words, {every_core()} workers",
            f"{speeds[name]:,.0f} words/s, {memory:.0f} MB a worker",
        )
    if options.baseline:
        printed = subprocess.check_output([sys.executable, options.baseline, notes["es"]])
        theirs = json.loads(printed)["words_per_second"]
        report(
            f"baseline, {theirs} words/s", ", ".join(f"{name} {own / theirs:.0f} times" for name, own in speeds.items())
        )


def workers(options, work):
    notes = write_notes(work / "notes", case_reports(options.data, 200_000))
    every, _ = timed("batch", "--in", notes, "--out", work / "all")
    alone, _ = timed("batch", "--in", notes, "--out", work / "one", "--workers", 1)
    report(f"{every_core()} workers against one", f"{alone / every:.2f} times as fast")


def library(options, work):
    script = f"from medner import annotate; annotate({SHORT!r})"
    report(
        "a new process, to its first result",
        f"{seconds(lambda: subprocess.run([sys.executable, '-c', script], check=True), 3):.2f} s",
    )
    pipeline, texts = medner.load(), case_reports(options.data, 40_000)
    doses = iter(range(500, 1000))  # the model remembers a text that it has read
    short = seconds(lambda: pipeline(SHORT.replace("500", str(next(doses)))), 50)
    report("a short note, once loaded", f"{short * 1000:.1f} ms")
    spent = Counter()
    for text in texts:
        draft = Draft(medner.Document(text), pipeline.segment(text))
        spent["segment"] += seconds(lambda text=text: pipeline.segment(text))
        spent["model"] += seconds(lambda draft=draft: pipeline.models[0]([draft]))
        for step in pipeline.steps:
            spent[step.name] += seconds(lambda step=step, draft=draft: step.run(draft))
    report("share of time", ", ".join(f"{name} {part / spent.total():.1%}" for name, part in spent.most_common(7)))
    report(
        "all rule layers", f"{sum(part for name, part in spent.items() if name not in NOT_RULES) / spent.total():.1%}"
    )


def repeats(options, work):
    """Each case as five progress notes, each the one before with a sentence of another case put in at random."""
    chance, cases = random.Random(0), case_reports(options.data, 40_000)
    sentences = ". ".join(cases[len(cases) // 2 :]).split(". ")
    notes = []
    for case in cases[: len(cases) // 4]:
        parts = case.split(". ")
        for _ in range(5):
            parts.insert(chance.randrange(len(parts) + 1), sentences.pop())
            notes.append(". ".join(parts))

    def speed(name, texts):
        spent, _ = timed("batch", "--in", write_notes(work / name, texts), "--out", work / f"{name}-out")
        return count_words(texts) / spent

    gain = speed("copied", notes) / speed("fresh", case_reports(options.data, count_words(notes)))
    report("notes copied forward, against text without repeats", f"{gain:.2f} times as fast")


def formats(options, work):
    """CPU time in one process, so that neither start-up nor other programs count."""
    texts = case_reports(options.data, 8_000)
    names, pipeline, words = _write_inputs(texts, work), medner.load(), count_words(texts)
    pipeline(SHORT)
    started = time.process_time()
    documents = list(map(pipeline, texts))
    annotating = time.process_time() - started

    def reading(name):
        return cpu(lambda: [note.read() for note in open_inputs(work / name, work / "out", Columns()).items])

    def writing(name):
        return cpu(lambda: _written(outputs([name])[name], documents))

    plain = {"in": reading("notes"), "out": writing("brat")}
    whole = annotating + sum(plain.values())
    report("annotating, from .txt to BRAT", f"{whole / words * 1e6:.0f} µs a word")
    for side, timing, kinds in (("in", reading, names), ("out", writing, FORMATS[2:])):
        for name in kinds:
            spent = timing(name)
            speed = whole / (whole - plain[side] + spent)
            report(f"{side}: {name}", f"{spent / words * 1e6:.1f} µs a word, {speed:.0%} of that speed")


def cpu(work):
    """Seconds for a second call, since the first also imports."""
    work()
    started = time.process_time()
    work()
    return time.process_time() - started


def _written(output, documents):
    files = [write(doc) for doc in documents for write in output.files.values()]
    for joined in output.joined.values():
        joined.join(list(map(joined.part, documents)), io.BytesIO())
    return files


def _write_inputs(texts, work):
    """The notes as each kind of input, and their names."""
    import docx
    import openpyxl
    import pandas

    notes = write_notes(work / "notes", texts)
    frame = pandas.DataFrame({"id": range(len(texts)), "text": texts})
    frame.to_csv(work / "n.csv", index=False, quoting=csv.QUOTE_MINIMAL)
    frame.to_json(work / "n.jsonl", orient="records", lines=True)
    frame.to_parquet(work / "n.parquet")
    frame.replace(openpyxl.cell.cell.ILLEGAL_CHARACTERS_RE, " ", regex=True).to_excel(work / "n.xlsx", index=False)
    shutil.make_archive(work / "n", "zip", notes)
    (work / "docx").mkdir()
    for number, text in enumerate(texts):
        document = docx.Document()
        for line in text.splitlines():
            document.add_paragraph("".join(filter(str.isprintable, line)))
        document.save(work / "docx" / f"{number}.docx")
    _print_pdfs(texts, work / "pdf")
    frame.to_csv(work / "n.csv.gz", index=False)
    frame.to_json(work / "n.json", orient="records")
    names = ["n.csv", "n.jsonl", "n.parquet", "n.xlsx", "n.zip", "docx", "pdf", "n.csv.gz", "n.json"]
    return [*names, *_write_markup(texts, work), *_save_with_libreoffice(work)]


@contextmanager
def _browser_page():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()


def _write_markup(texts, work):
    """A folder of each kind, and their names."""

    def tagged(text, tag):
        return "".join(f"<{tag}>{html.escape(line)}</{tag}>" for line in text.splitlines())

    def rtf(text):
        spelt = "".join(c if c.isascii() and c not in "\\{}" else f"\\u{ord(c)}?" for c in text if ord(c) < 0x8000)
        return "{\\rtf1\\ansi " + spelt.replace("\n", "\\par ") + "}"

    section = '<ClinicalDocument xmlns="urn:hl7-org:v3"><section><text>{}</text></section></ClinicalDocument>'
    writers = {
        "html": lambda text: f"<html><body>{tagged(text, 'div')}</body></html>",
        "rtf": rtf,
        "xml": lambda text: section.format(tagged(text, "paragraph")),
    }
    for suffix, write in writers.items():
        (work / suffix).mkdir()
        for number, text in enumerate(texts):
            printable = "".join(letter for letter in text if letter.isprintable() or letter == "\n")
            (work / suffix / f"{number}.{suffix}").write_text(write(printable), encoding="utf-8")
    return list(writers)


def _save_with_libreoffice(work):
    if not shutil.which("soffice"):
        report("in: odt, xls and ods", "not timed: LibreOffice is not on the PATH")
        return []
    command = ["soffice", f"-env:UserInstallation={(work / 'profile').as_uri()}", "--headless", "--convert-to"]
    documents, workbook = sorted((work / "docx").iterdir()), [work / "n.xlsx"]
    for suffix, files, folder in (("odt", documents, work / "odt"), ("xls", workbook, work), ("ods", workbook, work)):
        subprocess.run([*command, suffix, "--outdir", folder, *files], check=True, capture_output=True)
    return ["odt", "n.xls", "n.ods"]


def _print_pdfs(texts, folder):
    with _browser_page() as page:
        for number, text in enumerate(texts):
            page.evaluate("text => document.body.innerText = text", text)
            page.pdf(path=folder / f"{number}.pdf")


def spark(options, work):
    from pyspark.sql import SparkSession

    from medner.integrations.spark import annotate

    os.environ |= {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    texts = case_reports(options.data, 200_000)
    brat, _ = timed("batch", "--in", write_notes(work / "notes", texts), "--out", work / "brat")
    with (
        SparkSession.builder.master("local[*]")
        .config("spark.ui.showConsoleProgress", "false")
        .config("spark.ui.enabled", "false")
        .getOrCreate() as session
    ):
        frame = session.createDataFrame([(text,) for text in texts], "text string").repartition(every_core()).cache()
        frame.count()
        for turn in ("first job", "second job"):
            spent = seconds(lambda: annotate(frame).write.mode("overwrite").format("noop").save())
            report(f"Spark, a running session's {turn}", f"{brat / spent:.0%} of medner batch's speed")


def server(options, work):
    import httpx

    texts = case_reports(options.data, 80_000)
    brat, _ = timed("batch", "--in", write_notes(work / "notes", texts), "--out", work / "brat")
    pipeline, words, address = medner.load(), " ".join(texts).split(" "), "http://127.0.0.1:8765"
    process = subprocess.Popen([*MEDNER, "serve", "--port", "8765"], stderr=subprocess.PIPE)
    next(line for line in process.stderr if b"running on" in line)

    async def twenty_clients():
        pending, waits = iter(texts), []
        async with httpx.AsyncClient(base_url=address, timeout=60, trust_env=False) as client:

            async def annotate_some():
                for text in pending:
                    assert (await client.post("/annotate", json={"text": text})).json()["text"] == text

            clients = asyncio.gather(*(annotate_some() for _ in range(20)))
            while not clients.done():
                waits.append((await client.get("/health")).elapsed.total_seconds())
                await asyncio.sleep(0.2)
            await clients
        report("slowest /health under load", f"{max(waits) * 1000:.0f} ms")

    try:
        report("20 clients", f"{brat / seconds(lambda: asyncio.run(twenty_clients())):.0%} of medner batch's speed")
        notes = [" ".join(words[first : first + 300]) for first in range(7, 9000, 300)]
        with httpx.Client(base_url=address, trust_env=False) as client:
            extra = statistics.median(
                seconds(partial(client.post, "/annotate", json={"text": note})) - seconds(partial(pipeline, note))
                for note in notes
            )
        report("a 300-word note, over the library call", f"{extra * 1000:.1f} ms more")
    finally:
        process.terminate()


def spacy(options, work):
    import spacy

    texts, nlp, pipeline = case_reports(options.data, 25_000), spacy.blank("es"), medner.load()
    nlp.add_pipe("medner")
    ours, theirs = seconds(lambda: list(pipeline.pipe(texts))), seconds(lambda: list(nlp.pipe(texts)))
    report("nlp.pipe on a blank Spanish pipeline", f"{ours / theirs:.0%} of the library's speed")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (headline, workers, library, repeats, formats, spark, server, spacy)}
    chosen = arguments(
        __doc__, list(parts), baseline="a script that prints MEDSPANER's words_per_second for a folder, as JSON"
    )
    for part in chosen.only:
        with tempfile.TemporaryDirectory() as folder:
            parts[part](chosen, Path(folder))
