"""A document as a reader found it: where it stands, what is wrong with it, and what had to be left out."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from medner.document import Document, Entity
from medner.errors import MednerError

SHIFTED = "its text is not what stands at its offsets"
UNKNOWN_SYSTEM = "unknown"


@dataclass(eq=False)
class ParsedDocument:
    """Readers go on after a fault, so that `medner corpus check` can list them all."""

    doc: Document
    format: str
    source: str  # the file, and the place in it for a format whose lines are not the file's
    line: int | None = None  # where the document starts, in a file of several
    faults: list[str] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)  # what a Document has no place for
    lines: dict[Entity, int] = field(default_factory=dict)
    files: tuple[Path, ...] = ()  # those that hold this document and no other

    def place(self, line: int | None = None) -> str:
        return f"{self.source}, line {line}" if (line := line or self.line) else self.source

    @contextmanager
    def parsing(self, otherwise: str, line: int | None = None) -> Iterator[None]:
        """Note a fault and go on. Python's own message may quote the text, so `otherwise` stands in for it."""
        try:
            yield
        except MednerError as error:
            self.faults.append(f"{self.place(line)}: {error}")
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            self.faults.append(f"{self.place(line)}: {otherwise}")

    def document(self) -> Document:
        if self.faults:
            raise MednerError(self.faults[0])
        return self.doc


def numbered_lines(content: str) -> Iterator[tuple[int, str]]:
    """Unlike `splitlines`, this leaves form feeds and U+2028 in their lines."""
    return enumerate(re.split("\r\n|\r|\n", content), 1)


def require_surface(entity: Entity, surface: str) -> None:
    """A format's own copy of a mention must be what the offsets cover. Tools differ in how they write spaces."""
    if surface.split() != entity.surface.split():
        raise MednerError(SHIFTED)
