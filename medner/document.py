"""The data model. Offsets are code points into the unchanged text, end exclusive."""

from __future__ import annotations

import datetime
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise
from operator import attrgetter
from typing import TYPE_CHECKING, Any, TypedDict

from medner.errors import MednerError
from medner.labels import CRITERIA_SECTIONS

if TYPE_CHECKING:
    import pandas

Fragments = tuple[tuple[int, int], ...]

LINE_BREAKS = "\n\r\v\f\x1c\x1d\x1e\x85\u2028\u2029"
_LINE_BREAK = re.compile(f"[{LINE_BREAKS}]")
_LINE_CONTENT = re.compile(rf"\S(?:[^{LINE_BREAKS}]*\S)?")


@dataclass(frozen=True, slots=True)
class Concept:
    """A code in a terminology, with how sure the link is and its semantic type, if known."""

    system: str
    code: str
    name: str = ""
    score: float = 1.0
    type: str = ""


@dataclass(frozen=True, slots=True)
class Reason:
    """Why something was annotated: the stage, its rule or lexicon, and where the cue is."""

    stage: str
    rule: str | None = None
    cue: tuple[int, int] | None = None


class Value(TypedDict, total=False):
    """What a time, a dose or a result means. It is a plain dict, with only the keys that apply.

    A stage of your own may give its entities other keys.
    """

    # A time, as in TIMEX3
    timex: str
    timex_max: str
    type: str  # DATE, TIME, DURATION or SET
    mod: str
    offset: str  # from an event that the text does not date
    # A time that recurs
    quant: str
    freq: str
    freq_max: str
    per_day: float
    schedule: list[float]  # "1-0-1"
    moments: list[str]
    # An amount
    amount: float
    amount_max: float
    amounts: list[float]  # "120/80"
    comparator: str
    unit: str | None  # UCUM


@dataclass(slots=True, eq=False)
class Entity:
    """A labelled mention. `text` is always `document.text[start:end]`.

    `fragments` are the parts of that stretch that belong to the mention: one, unless it
    is discontinuous or runs over a line break. `why` is keyed by `"entity"`, `"value"`
    or an attribute's name. An `incidental` entity is only part of a longer mention that does
    not affirm it, as "gripe" is in "vacuna de la gripe".
    """

    label: str
    fragments: Fragments
    text: str
    score: float = 1.0
    attributes: dict[str, str] = field(default_factory=dict)
    concepts: list[Concept] = field(default_factory=list)
    value: Value | None = None
    why: dict[str, Reason] = field(default_factory=dict)
    section: str | None = None
    incidental: bool = False
    id: str = ""
    expansion: str | None = None  # what an abbreviation stands for here
    start: int = field(init=False)
    end: int = field(init=False)

    def __post_init__(self) -> None:
        self.start, self.end = self.fragments[0][0], self.fragments[-1][1]

    def __repr__(self) -> str:
        attributes = "".join(f", {name}={value}" for name, value in self.attributes.items())
        return f"Entity({self.label} {self.start}:{self.end} {self.text!r}{attributes})"

    @property
    def affirmed(self) -> bool:
        """Whether the text says that the patient has or had this.

        Not if it is negated, doubted, hypothetical, contraindicated, yet to come, someone
        else's, a trial's criterion, or incidental.
        """
        return not (
            self.incidental
            or "Assertion" in self.attributes
            or "Subject" in self.attributes
            or self.attributes.get("Status") in ("Future", "Family_history_of")
            or self.section in CRITERIA_SECTIONS
        )

    @property
    def surface(self) -> str:
        """The text of its fragments, with a space between them."""
        return " ".join([self.text[start - self.start : end - self.start] for start, end in self.fragments])

    @property
    def discontinuous(self) -> bool:
        """Whether it skips words, as opposed to running over a line break."""
        gaps = ((end - self.start, start - self.start) for (_, end), (start, _) in pairwise(self.fragments))
        return any(self.text[start:end].strip() for start, end in gaps)

    def move_to(self, other: Entity) -> None:
        """Cover the same words as `other`. Relations to this entity stay."""
        self.fragments, self.text, self.start, self.end = other.fragments, other.text, other.start, other.end

    def contains(self, other: Entity) -> bool:
        return self.start <= other.start and other.end <= self.end

    def overlaps(self, other: Entity) -> bool:
        return self.start < other.end and other.start < self.end


@dataclass(frozen=True, slots=True)
class Relation:
    """A directed link between two entities of one document."""

    label: str
    head: Entity
    tail: Entity
    score: float = 1.0


@dataclass(frozen=True, slots=True)
class Section:
    """A part of a note, from its heading (`start` to `body`) to where it stops applying."""

    label: str
    start: int
    body: int
    end: int


@dataclass(eq=False, repr=False)
class Document:
    """A text and everything found in it."""

    text: str
    id: str | None = None
    lang: str = "es"
    date: datetime.date | None = None
    entities: list[Entity] = field(default_factory=list)
    relations: list[Relation] = field(default_factory=list)
    sentences: list[tuple[int, int]] = field(default_factory=list)
    sections: list[Section] = field(default_factory=list)
    records: dict[str, list[dict[str, Any]]] = field(default_factory=dict)  # `Table.rows_of` gives one's rows typed
    meta: dict[str, str] = field(default_factory=dict)  # "patient", and the other columns carried from a table
    dropped: dict[str, int] = field(default_factory=dict)  # how much of a language model's reply was unusable, and why

    def __repr__(self) -> str:
        return f"Document({len(self.text)} characters, {len(self.entities)} entities, {len(self.relations)} relations)"

    def entity(self, label: str, fragments: Iterable[tuple[int, int]], **fields: Any) -> Entity:
        """Make an entity over this text, without adding it. No fragment holds a line break."""
        parts: list[tuple[int, int]] = []
        reached = 0
        for start, end in fragments:
            if not reached <= start < end <= len(self.text):
                raise MednerError(f"offsets {start}-{end} are empty, out of order or outside the text")
            reached = end
            if _LINE_BREAK.search(self.text, start, end):
                parts += [line.span() for line in _LINE_CONTENT.finditer(self.text, start, end)]
            else:
                parts.append((start, end))
        if not parts:
            raise MednerError("an entity must cover some text")
        return Entity(label, tuple(parts), self.text[parts[0][0] : parts[-1][1]], **fields)

    def labelled(self, *labels: str) -> list[Entity]:
        return [entity for entity in self.entities if entity.label in labels]

    def section_at(self, offset: int) -> Section | None:
        """The section whose body holds this offset."""
        place = bisect_right(self.sections, offset, key=attrgetter("body")) - 1
        return self.sections[place] if place >= 0 and offset < self.sections[place].end else None

    def sentence_of(self, entity: Entity) -> tuple[int, int]:
        """The offsets of the sentence in which the entity starts."""
        place = bisect_left(self.sentences, (entity.start + 1,)) - 1
        return self.sentences[place] if place >= 0 else (entity.start, entity.end)

    def settle(self) -> None:
        """Put entities in reading order (outer first) and number them; drop relations to entities that are gone."""
        self.entities.sort(key=lambda entity: (entity.start, -entity.end, entity.label))
        place = {entity: number for number, entity in enumerate(self.entities, 1)}
        for entity, number in place.items():
            entity.id = f"T{number}"
        self.relations = sorted(
            (relation for relation in self.relations if relation.head in place and relation.tail in place),
            key=lambda relation: (place[relation.head], place[relation.tail], relation.label),
        )

    # The formats sit above the data model, so these conveniences import them when called.

    def to_dict(self) -> dict[str, Any]:
        """The lossless form, as `--format json` writes it."""
        from medner.formats.json import to_dict

        return to_dict(self)

    @staticmethod
    def from_dict(data: dict[str, Any]) -> Document:
        from medner.formats.json import from_dict

        return from_dict(data)

    def to_brat(self) -> str:
        """The content of a BRAT `.ann` file for `text`."""
        from medner.formats.brat import to_brat

        return to_brat(self)

    @staticmethod
    def from_brat(text: str, ann: str) -> Document:
        from medner.formats.brat import from_brat

        return from_brat(text, ann)

    def _repr_html_(self) -> str:
        from medner.formats.html import fragment

        return fragment(self)

    def to_pandas(self, table: str = "entities") -> pandas.DataFrame:
        """`entities`, `relations` or one of `records` as a DataFrame. Needs pandas."""
        from medner.formats.frames import to_pandas

        return to_pandas(self, table)
