"""What a corrected state or subject teaches. It depends on its sentence, so it holds for that very sentence alone."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from medner.context.sentences import Wording, parts_of_sentence, wording
from medner.document import Document, Entity
from medner.labels import CUE_LABELS, DETAILS, SYMPTOM
from medner.review.states import MARKS, State, States, was_corrected, whose


class SentenceLesson(NamedTuple):
    opening: str
    mention: str
    closing: str
    marks: str
    means: str | None = None


class _Mark(NamedTuple):
    marks: str
    means: str | None = None


class _Reading(NamedTuple):
    parts: tuple[str, str, str]
    value: str  # a state, or a subject
    marks: list[_Mark]
    is_corrected: bool
    has_own_words: bool


class SentenceLessons:
    def __init__(self) -> None:
        self._readings: defaultdict[tuple[Wording, str], list[_Reading]] = defaultdict(list)

    def gather(self, doc: Document, states: States) -> None:
        for entity in doc.entities:
            if entity.label in DETAILS | CUE_LABELS:
                continue
            parts, state, subject = parts_of_sentence(doc, entity), states.of(entity), whose(entity)
            for aspect, value, marks in (("Assertion", state, _marks(state)), ("Subject", subject, [_Mark(subject)])):
                is_corrected = was_corrected(entity, aspect)
                reading = _Reading(parts, value, marks, is_corrected, is_corrected and _has_own_words(doc, entity))
                self._readings[wording(*parts), aspect].append(reading)

    def __iter__(self) -> Iterator[list[SentenceLesson]]:
        """The lessons of each correction: none, if it is withheld."""
        for readings in self._readings.values():
            if taught := next((reading for reading in readings if reading.is_corrected), None):
                holds = taught.has_own_words and all(reading.value == taught.value for reading in readings)
                opening, mention, closing = (" ".join(part.split()) for part in taught.parts)
                yield [SentenceLesson(opening, mention, closing, *mark) for mark in taught.marks if holds]


def _marks(state: State) -> list[_Mark]:
    assertion, status, means = MARKS[state]
    if assertion:
        return [_Mark(assertion, means)]
    return [_Mark("Affirmed"), _Mark("Incidental" if state == "incidental" else status or "Current")]


def _has_own_words(doc: Document, entity: Entity) -> bool:
    """A bare item, such as "Enalapril 20 mg", takes its sense from the lines above it, which differ in each note."""
    start, end = doc.sentence_of(entity)
    letters = {place for place in range(start, end) if doc.text[place].isalpha()}
    for other in doc.entities:
        if other.start < end and start < other.end and (other is entity or other.label not in {*CUE_LABELS, SYMPTOM}):
            letters.difference_update(range(other.start, other.end))
    return len(letters) > 1
