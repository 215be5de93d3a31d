"""`medner corpus`"""

import json
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from medner.cli import common
from medner.config import configure
from medner.formats.corpus import READ_FORMATS, read_corpus, sound_readings
from medner.reading.inputs import private_as
from medner.rules.loading import load_segmenter

app = typer.Typer(help="Convert, describe, check and split annotated corpora.", no_args_is_help=True)

_FORMATS = "brat, conll, pubtator, xmi, label-studio, json, jsonl or datasets"
Corpus = Annotated[Path, typer.Argument(help=f"A file or folder in {READ_FORMATS}.")]
Skip = Annotated[list[str] | None, typer.Option(metavar="ID", help="A document to leave out.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace files of the same names in --out.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


@app.command()
def convert(
    corpus: Corpus,
    out: Annotated[Path, typer.Option(help="A folder or, for a format of one file, that file.")],
    format: Annotated[str | None, typer.Option("--format", "--to", help=f"{_FORMATS}.")] = None,
    skip: Skip = None,
    overwrite: Overwrite = False,
    lang: common.Lang = None,
) -> None:
    """Write a corpus in another format, and say what that format cannot hold."""
    from medner.workbench.corpora import conversion

    format, segment = conversion.format_for(out, format), load_segmenter(configure(lang=lang).lang)
    readings = sound_readings(corpus, skip or ())
    with private_as([corpus], out):
        lost = conversion.convert(readings, corpus, out, format, segment, overwrite)
    common.emit(f"Wrote {_documents(len(readings))} to {out}.\n")
    _print_losses(lost)


def _documents(count: int) -> str:
    return "1 document" if count == 1 else f"{count:,} documents"


def _print_losses(lost: Counter[str]) -> None:
    rows = "".join(f"{count:9,}  {what}\n" for what, count in lost.most_common())
    common.emit(f"Lost:\n{rows}" if lost else "Nothing was lost.\n")


@app.command()
def stats(corpus: Corpus, skip: Skip = None, as_json: AsJson = False) -> None:
    """Count a corpus's documents, labels, attributes, relations and codes."""
    from medner.workbench.corpora.statistics import statistics

    found = statistics(read_corpus(corpus, skip or ()))
    if as_json:
        common.emit(json.dumps(found) + "\n")
        return
    common.emit(
        f"{_documents(found['documents'])} ({found['unannotated']:,} without entities), "
        f"{found['tokens']:,} tokens, {found['entities']:,} entities\n"
    )
    width = max(map(len, ["label", *found["labels"]]))
    for number, (label, row) in enumerate(found["labels"].items()):
        if not number:
            common.emit(f"\n{'label':{width}}  {'  '.join(name.replace('_', ' ') for name in row)}\n")
        common.emit(f"{label:{width}}  {'  '.join(f'{count:{len(name)},}' for name, count in row.items())}\n")
    for table in ("attributes", "relations", "codes"):
        if found[table]:
            common.emit(f"\n{table}\n" + "".join(f"{count:9,}  {name}\n" for name, count in found[table].items()))


@app.command()
def check(
    corpora: Annotated[list[Path], typer.Argument(help="A corpus, or its splits with the training one first.")],
    labels: Annotated[
        str | None,
        typer.Option(
            metavar="A,B|medner|FILE.conf",
            help="The labels that are allowed. Default: those of the corpus's annotation.conf, or of the first split.",
        ),
    ] = None,
    skip: Skip = None,
    as_json: AsJson = False,
) -> None:
    """List wrong offsets, unknown labels and documents shared between splits. Exits with 1 if there is an error."""
    from medner.workbench.corpora import checks

    splits = checks.read_splits(corpora, skip or ())
    found = sorted(checks.problems(splits, checks.declared_scheme(corpora[0], labels)), key=lambda p: p.error)
    errors = sum(problem.error for problem in found)
    if as_json:
        common.emit(json.dumps([problem._asdict() for problem in found]) + "\n")
    else:
        common.emit("".join(f"{'error' if error else 'warning'}: {message}\n" for error, _, message in found))
        sizes = ", ".join(f"{len(readings):,} in {name}" for name, readings in splits.items())
        common.emit(f"Documents: {sizes}. Errors: {errors:,}. Warnings: {len(found) - errors:,}.\n")
    raise typer.Exit(1 if errors else 0)


@app.command()
def split(
    corpus: Corpus,
    out: Annotated[Path, typer.Option(help="The folder for train/, dev/ and test/.")],
    dev: Annotated[float, typer.Option(min=0, max=1, help="The share of documents for dev/.")] = 0.1,
    test: Annotated[float, typer.Option(min=0, max=1, help="The share for test/; 0 makes none.")] = 0.1,
    group: Annotated[
        str | None, typer.Option(metavar="REGEX", help="Documents stay together if this finds the same in their ids.")
    ] = None,
    seed: Annotated[int, typer.Option(help="Another number gives another split.")] = 0,
    format: Annotated[str | None, typer.Option(help=f"{_FORMATS}. Default: the corpus's own.")] = None,
    skip: Skip = None,
    overwrite: Overwrite = False,
    lang: common.Lang = None,
) -> None:
    """Divide a corpus. Copies of a text, and one patient's notes, stay in one split."""
    from medner.workbench.corpora import conversion, splitting

    readings, segment = sound_readings(corpus, skip or ()), load_segmenter(configure(lang=lang).lang)
    places = splitting.split([reading.doc for reading in readings], {"dev": dev, "test": test}, seed, group)
    splits = {name: [readings[number] for number in numbers] for name, numbers in places.items()}
    with private_as([corpus], out):
        lost = conversion.write_splits(splits, corpus, out, format, segment, overwrite)
    for name, part in splits.items():
        common.emit(f"{out / name}: {_documents(len(part))}, {sum(len(r.doc.entities) for r in part):,} entities\n")
    _print_losses(lost)
