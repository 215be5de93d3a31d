"""`medner annotate`"""

import json
import sys
from typing import Annotated

import typer

from medner.cli import common
from medner.document import Document
from medner.errors import MednerError
from medner.formats.explain import reasons
from medner.formats.registry import NOTE_WRITERS
from medner.labels import CUE_LABELS, DETAILS, SYMPTOM
from medner.pipeline.assembly import assemble
from medner.reading.documents import shown_text

_COLOURS = {"DISO": "red", SYMPTOM: "red", "CHEM": "green", "PROC": "blue", "ANAT": "yellow", "LIVB": "magenta"}
_COLOURS |= dict.fromkeys(DETAILS, "cyan") | dict.fromkeys(CUE_LABELS, "italic")
_FORMATS = ["table", *NOTE_WRITERS]


@common.pipeline_options
def annotate(
    context: typer.Context,
    text: Annotated[str, typer.Argument(help="The text, or - to read standard input.")],
    format: Annotated[
        str | None, typer.Option(help=f"{', '.join(_FORMATS)}. Default: table on a terminal, else json.")
    ] = None,
    date: Annotated[str | None, typer.Option(help="The note's date, for 'hace dos días'.")] = None,
    explain: Annotated[
        bool, typer.Option("--explain", help="Show the stage, rule and cue behind each annotation.")
    ] = False,
) -> None:
    """Annotate one text."""
    format = (format or ("table" if explain or sys.stdout.isatty() else "json")).lower()
    if format not in _FORMATS:
        raise MednerError(f"annotate writes {', '.join(_FORMATS)}; for other formats, use medner batch")
    doc = assemble(common.settings(context))(shown_text(common.argument_text(text)).text, date)
    for what, count in doc.dropped.items():
        common.say(f"Left out of the LLM's replies: {what}: {count:,}.")
    if format == "table":
        _show(doc, explain)
    else:
        common.emit(NOTE_WRITERS[format](doc))


def _printable(text: str) -> str:
    """A note must not be able to send the terminal commands. One character for one, so offsets hold."""
    return "".join(letter if letter.isprintable() or letter == "\n" else " " for letter in text)


def _show(doc: Document, explain: bool) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    console = Console(width=None if sys.stdout.isatty() else 200)
    highlighted = Text(_printable(doc.text))
    table = Table(box=None, pad_edge=False)
    for column in ("text", "label", "context", "code or value", *(["why"] if explain else [])):
        table.add_column(column, overflow="fold")
    for entity in doc.entities:
        colour = _COLOURS.get(entity.label, "bold")
        highlighted.stylize(
            colour + (" strike" if entity.attributes.get("Assertion") == "Negated" else ""), entity.start, entity.end
        )
        value = " ".join(
            f"{key}={item if isinstance(item, str) else json.dumps(item)}"
            for key, item in (entity.value or {}).items()
            if item is not None
        )
        coded = [f"{concept.code} {concept.name}" for concept in entity.concepts]
        if value:
            coded.append(value)
        cells = [" ".join(entity.text.split()), entity.label, ", ".join(entity.attributes.values()), "\n".join(coded)]
        if explain:
            cells.append("\n".join(reasons(doc, entity)))
        table.add_row(*(Text(_printable(cell), colour if place < 2 else "") for place, cell in enumerate(cells)))
    if sys.stdout.isatty():
        console.print(highlighted, end="\n\n")
    console.print(table)
