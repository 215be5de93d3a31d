"""`medner screen`"""

import codecs
import json
import signal
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from medner.cli import common, reading
from medner.cli.batch import progress_bar
from medner.config import configure
from medner.errors import MednerError
from medner.formats.tables import spreadsheet_rows
from medner.permissions import ANYONE
from medner.reading.notes import Note
from medner.reading.rows import Columns

app = typer.Typer()

_FIELDS = ("id", "document", "start", "end", "label", "score", "text")


class Unit(StrEnum):
    sentence = "sentence"
    document = "document"


class Keep(StrEnum):
    medical = "medical"
    general = "general"
    all = "all"


@app.command()
def screen(
    text: Annotated[
        str | None, typer.Argument(help="A text to screen instead of --in, or - for standard input.")
    ] = None,
    origin: Annotated[Path | None, reading.ORIGIN] = None,
    out: Annotated[
        Path | None, typer.Option(help="A .jsonl, .tsv or .csv file. Default: JSON lines on standard output.")
    ] = None,
    by: Annotated[Unit, typer.Option(help="Judge each sentence, or each whole text.")] = Unit.sentence,
    keep: Annotated[Keep | None, typer.Option(help="What to write. Default: medical with --in, else all.")] = None,
    threshold: Annotated[
        float | None, typer.Option(min=0, max=1, help="Medical from this score. Default: 0.5, or 0.25 by document.")
    ] = None,
    overwrite: reading.Overwrite = False,
    text_column: reading.TextColumn = None,
    id_column: reading.IdColumn = None,
    keep_column: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Another column to carry.", rich_help_panel="Tables")
    ] = None,
    lang: common.Lang = None,
    config: common.ConfigFile = None,
) -> None:
    """Tell medical sentences from general ones, to filter a crawl."""
    from medner.discovery import screening
    from medner.discovery.texts import DELIMITERS, NoteStream, new_file

    if (text is None) == (origin is None):
        raise MednerError("give either a text or --in")
    if clash := set(keep_column or ()) & set(_FIELDS):
        raise MednerError(f"the output has a column {clash.pop()!r} of its own; rename the one that you want to keep")
    language, wanted = configure(config, lang=lang).lang, keep or (Keep.medical if origin else Keep.all)
    notes = NoteStream(origin, Columns(text_column, id_column, carried=keep_column or ()), out) if origin else None
    carried = ["date", "patient", *(keep_column or ())] if notes and notes.are_rows else []
    counts: Counter[str] = Counter()

    def rows(texts: Iterable[tuple[Note, str]]) -> Iterator[dict[str, Any]]:
        for note, content in texts:
            others = {name: ({"date": note.date} | note.meta).get(name, "") for name in carried}
            for number, passage in enumerate(screening.screen(content, language, by=by, threshold=threshold), 1):
                counts[passage.label] += 1
                if wanted in (Keep.all, passage.label):
                    key = note.id if by is Unit.document else f"{note.id}-{number}"
                    cells = key, note.id, passage.start, passage.end, passage.label, passage.score, passage.text
                    yield dict(zip(_FIELDS, cells, strict=True)) | others

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with progress_bar() as progress:
        found = rows(notes.texts(progress) if notes else [(Note("1", "", "", ""), common.argument_text(text or ""))])
        if out is None:
            for row in found:
                common.emit(_json_line(row))
        else:
            with new_file(out, [".jsonl", *DELIMITERS], overwrite, notes.mode if notes else ANYONE) as stream:
                stream.writelines(_lines(found, [*_FIELDS, *carried], DELIMITERS.get(out.suffix.lower())))
    if notes:
        reading.finish(notes, f"{counts['medical']:,} of {counts.total():,} {by}s are medical.")


def _json_line(row: dict[str, Any]) -> str:
    return json.dumps(row, ensure_ascii=False) + "\n"


def _lines(rows: Iterable[dict[str, Any]], names: Sequence[str], delimiter: str | None) -> Iterator[bytes]:
    if delimiter is None:
        yield from (_json_line(row).encode(errors="backslashreplace") for row in rows)
    else:
        yield codecs.BOM_UTF8 + spreadsheet_rows([names], delimiter)
        yield from (spreadsheet_rows([row.values()], delimiter) for row in rows)
