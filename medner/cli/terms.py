"""`medner terms`"""

import os
import re
import signal
from pathlib import Path
from typing import Annotated

import typer

from medner.cli import common, reading
from medner.cli.batch import progress_bar
from medner.disk import opener, read_text
from medner.errors import MednerError
from medner.pipeline.assembly import assemble
from medner.reading.file_words import FILE_WORDS
from medner.reading.rows import Columns
from medner.reading.tables import NoHeaderError, read_table
from medner.reading.workbooks import WORKBOOKS

app = typer.Typer()


@app.command()
def terms(
    context: typer.Context,
    origin: Annotated[Path, reading.ORIGIN],
    out: Annotated[Path, typer.Option(help="The table to write: .tsv or .csv.")],
    seeds: Annotated[
        list[str] | None,
        typer.Option(
            metavar="TERMS|FILE", help="Find the neighbours of these: terms between commas, or a file of them."
        ),
    ] = None,
    top: Annotated[int | None, typer.Option(min=1, help="How many terms. Default: 1000, or 200 with --seeds.")] = None,
    min_count: Annotated[int, typer.Option(min=1, help="Leave out terms that are used fewer times.")] = 1,
    overwrite: reading.Overwrite = False,
    text_column: reading.TextColumn = None,
    id_column: reading.IdColumn = None,
    lang: common.Lang = None,
    model: common.Model = None,
    lexicons: common.Lexicons = None,
    rules: common.Rules = None,
    device: common.Device = None,
    config: common.ConfigFile = None,
) -> None:
    """Mine terms from raw text into a table to review, which then loads with --lexicon."""
    from medner.discovery.terms import find_terms, write_rows
    from medner.discovery.texts import DELIMITERS, NoteStream, new_file

    settings = common.settings(context)
    given = [seed for value in seeds or () for seed in _seeds(value)]
    notes = NoteStream(origin, Columns(text_column, id_column), out)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with new_file(out, list(DELIMITERS), overwrite, notes.mode) as stream, progress_bar() as progress:
        texts = (text for _, text in notes.texts(progress))
        found = find_terms(texts, assemble(settings), seeds=given, top=top, min_count=min_count)
        write_rows(found, stream, out.suffix)
    if missing := [str(place) for place, seed in enumerate(given, 1) if all(row.seed != seed for row in found)]:
        common.say(f"The table has nothing for seed number {', '.join(missing)}.")
    reading.finish(notes, f"The best {len(found):,} terms are in {out}; review them before you use it with --lexicon.")


def _seeds(value: str) -> list[str]:
    if re.search(r"\.(txt|tsv|csv|xls[xm])$", value, re.IGNORECASE) or os.path.isfile(value):
        seeds = _seeds_in(Path(value))
    else:
        seeds = re.split(r"[,;\n]", common.argument_text(value))
    if not (seeds := list(filter(None, map(str.strip, seeds)))):
        raise MednerError("--seeds names no terms")
    return seeds


def _seeds_in(path: Path) -> list[str]:
    """A table's term column, or else a list."""
    try:
        table = read_table(path.name, opener(path), {"term": FILE_WORDS.seed_column}, multiline=False)
    except NoHeaderError as error:
        if path.suffix.lower() in WORKBOOKS:
            raise MednerError(f"{path}: {error}") from None
        return [seed.strip().strip('"') for seed in re.split(r"[,;\t\r\n]", read_text(path))]
    except OSError as error:
        raise MednerError(f"cannot read {path}: {error.strerror}") from None
    place = table.column(FILE_WORDS.seed_column) or 0
    return [cells[place] for _, cells in table.rows if place < len(cells)]
