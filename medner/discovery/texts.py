"""The notes that `medner batch` would read, as texts, and one output file that replaces nothing unasked."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from medner.disk import saving
from medner.errors import MednerError, describe
from medner.permissions import ANYONE, allowed_mode, creating_within, narrow
from medner.pipeline.runner import check_text
from medner.reading.folders import STATE_FOLDER
from medner.reading.inputs import input_files, open_inputs
from medner.reading.notes import Note, Outcome, Status
from medner.reading.rows import Columns

DELIMITERS = {".tsv": "\t", ".csv": ","}


class NoteStream:
    """Iterate once. Then `read`, `skipped` (by reason) and `failed` (with positions) account for every input."""

    def __init__(self, origin: Path, columns: Columns, out: Path | None) -> None:
        # No folder is this run's output, so name one that is never read.
        self._origin, self._inputs = origin, open_inputs(origin, origin / STATE_FOLDER, columns)
        self.are_rows = self._inputs.total is None
        if out and self.are_rows and out.resolve().is_relative_to(origin.resolve()):
            raise MednerError(f"{out} is an input, or would be read as one next time; choose another --out")
        self.mode = allowed_mode(input_files(origin, origin / STATE_FOLDER), out) if out else ANYONE  # for `out`
        self.read = 0
        self.skipped: Counter[str] = Counter()
        self.remarks: Counter[str] = Counter()  # on parts of notes that could not be read
        self.failed: list[tuple[int, Outcome]] = []

    def texts(self, progress: Callable[[int, int | None], None]) -> Iterator[tuple[Note, str]]:
        for position, item in enumerate(self._inputs.items, 1):
            if isinstance(item, Note):
                try:
                    text, remarks = item.read()
                    check_text(text)
                except Exception as error:
                    self.failed.append((position, Outcome(item.id, item.source, Status.FAILED, describe(error))))
                else:
                    self.read += 1
                    self.remarks.update(remarks)
                    yield item, text
            elif item.status is Status.SKIPPED:
                self.skipped[item.reason] += 1
            else:
                self.failed.append((position, item))
            if position % 50 == 0:
                progress(position, self._inputs.total)
        if not self.read:
            cause = f": {self.failed[0][1].reason}" if self.failed else ""
            raise MednerError(f"{self._origin} holds no notes that can be read{cause}")


@contextmanager
def new_file(path: Path, suffixes: Sequence[str], overwrite: bool, mode: int = ANYONE) -> Iterator[IO[bytes]]:
    """Enter before the work, so that a path that cannot be written shows at once."""
    if path.suffix.lower() not in suffixes or path.is_dir():
        raise MednerError(f"{path} must be a file whose name ends in {' or '.join(suffixes)}")
    if os.path.lexists(path) and not overwrite:
        raise MednerError(f"{path} exists and may hold someone's review; choose another name, or give --overwrite")
    with creating_within(mode), saving(path) as stream:
        narrow(Path(stream.name), mode)
        yield stream
