"""What `medner terms` and `medner screen` share: the options that say what to read, and the account of it."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from medner.cli import common

if TYPE_CHECKING:
    from medner.discovery.texts import NoteStream

ORIGIN = typer.Option("--in", help="A folder, zip or file of texts, or a table with a text a row.")
TextColumn = Annotated[str | None, typer.Option(metavar="NAME", help="The text.", rich_help_panel="Tables")]
IdColumn = Annotated[str | None, typer.Option(metavar="NAME", help="The text's id.", rich_help_panel="Tables")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace --out if it exists.")]


def finish(notes: "NoteStream", result: str) -> None:
    """File names and ids can name patients, so a log gets each failed input's position instead."""
    for position, outcome in notes.failed:
        common.say(f"failed: {repr(outcome.source) if sys.stderr.isatty() else f'input {position}'}: {outcome.reason}")
    for reason, count in notes.skipped.items():
        common.say(f"skipped {count:,}: {reason}")
    for remark, count in notes.remarks.items():
        common.say(f"in {count:,} of those read: {remark}")
    counts = {"read": notes.read, "skipped": notes.skipped.total(), "failed": len(notes.failed)}
    listed = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
    common.say(f"{sum(counts.values()):,} inputs: {listed}. {result}")
    raise typer.Exit(1 if notes.failed else 0)
