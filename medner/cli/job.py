"""The options that say what a batch reads and where it writes, for `medner batch` and `medner deidentify`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from medner.batch.privacy import Privacy
from medner.batch.run import Job
from medner.errors import MednerError
from medner.formats.registry import Shard
from medner.reading.rows import Columns


def _column(meaning: str) -> object:
    return typer.Option(metavar="NAME", help=meaning, rich_help_panel="Tables")


@dataclass(frozen=True)
class JobOptions:
    origin: Annotated[Path, typer.Option("--in", help="A folder, zip or file of notes, or a table with a note a row.")]
    out: Annotated[Path, typer.Option(help="The folder to write to.")]
    workers: Annotated[int | None, typer.Option(min=1, help="Default: every core.")] = None
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace files that were edited, or that medner did not write.")
    ] = False
    prune: Annotated[
        bool, typer.Option("--prune", help="Remove from --out every note that this input does not have.")
    ] = False
    shard: Annotated[
        str, typer.Option(metavar="I/N", help="Do the I-th of N shares of the notes, counting from 1.")
    ] = "1/1"
    text_column: Annotated[str | None, _column("The note's text.")] = None
    id_column: Annotated[str | None, _column("The note's id.")] = None
    date_column: Annotated[str | None, _column("The note's date.")] = None
    patient_column: Annotated[str | None, _column("The patient's id.")] = None
    keep_column: Annotated[list[str] | None, _column("Another column to carry into the output.")] = None

    def job(self, formats: Sequence[str], privacy: Privacy | None, hidden_columns: Sequence[str]) -> Job:
        named = (self.text_column, self.id_column, self.date_column, self.patient_column)
        columns = Columns(*named, self.keep_column or (), hidden_columns)
        shard = _read_shard(self.shard)
        return Job(self.origin, self.out, formats, columns, self.workers, shard, self.overwrite, self.prune, privacy)


def _read_shard(text: str) -> Shard:
    numbers = re.fullmatch(r"(\d+)/(\d+)", text)
    if not numbers or not 1 <= int(numbers[1]) <= int(numbers[2]):
        raise MednerError("--shard takes I/N with I from 1 to N, such as 3/8")
    return Shard(int(numbers[1]), int(numbers[2]))
