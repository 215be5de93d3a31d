"""The steps of a drug's regimen, with what the words around its details say about them."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from medner.coding.medicines.lists import Medicine
from medner.document import Entity
from medner.facts.index import NoteIndex
from medner.labels import DRUG_DETAILS
from medner.rules.phrases import PhraseSet
from medner.rules.schema import RuleBook
from medner.text.tokens import Gap
from medner.values.regimens.steps import Amount, RegimenStep, daily_dose, steps_of, times_a_day
from medner.values.regimens.words import RegimenVocabulary, symbols_of

_NEAR, _FAR = 6, 24  # tokens from a regimen within which any "si" is about it, and within which "si precisa" is
# Dosing that no detail accounts for, up to a "luego" or a ceiling: a weekday or "excepto" anywhere, or a count or a
# moment before the words turn to something else.
_MORE_DOSING = r"[sh]|[nk][pu]|[nkp][jP<>@]+[mM]|[|][j<]*n|[&|+][jP<>@]*m|[&|+][nk][jP<>@]*[mM@]"
_LEFT_OVER = re.compile(rf"[^T!]*?[wI]|(?:[^T!?]*[?]){{0,2}}[^T!?]*?(?:{_MORE_DOSING})")


class Dosing(NamedTuple):
    step: RegimenStep
    dose: Entity | None
    frequency: str | None
    per_day: float | None
    as_needed: bool
    daily: Amount | None


class DosingReader:
    """There is no daily dose for a drug that is taken as needed, or whose regimen goes on beyond its details."""

    def __init__(self, book: RuleBook) -> None:
        self._vocabulary = RegimenVocabulary(book)
        self._divided, self._as_needed, self._surely_as_needed, self._not_as_needed = (
            PhraseSet.listed(name, book.lists) for name in ("divided", "as_needed", "surely_as_needed", "not_as_needed")
        )

    def __call__(self, note: NoteIndex, drug: Entity, medicine: Medicine | None) -> Iterator[Dosing]:
        details = note.details(drug, *DRUG_DETAILS)
        steps = steps_of(details, lambda one, other: "T" in self._symbols(note, *_between(note, one, other)))
        for step, following in zip(steps, [*steps[1:], None], strict=True):
            own = sorted([drug, *step.details], key=lambda e: e.start) if step is steps[0] else step.details
            first, stop = note.tokens.covering(min(e.start for e in own), max(e.end for e in own))
            end = note.tokens.covering(following.details[0].start, drug.end)[0] if following else _end(note, drug, stop)
            as_needed = self._is_as_needed(note, first, stop, end, step is steps[0])
            divided = self._says(note, self._divided, first, min(end, stop + 3))
            daily = None if as_needed else daily_dose(step, medicine, divided)
            if daily and not divided and self._is_incomplete(note, drug, own, stop, end):
                daily = None
            frequencies = step.labelled("Frequency")
            frequency = ", ".join(frequency.text for frequency in frequencies) or None
            dose = step.strength or next(iter(step.labelled("Dose")), None)
            yield Dosing(step, dose, frequency, times_a_day(step), as_needed, daily)

    def _is_as_needed(self, note: NoteIndex, first: int, stop: int, end: int, opens: bool) -> bool:
        start = _start(note, first) if opens else first
        keys = note.tokens.keys
        near = any(
            self._as_needed.starts_at(keys, i)
            and not self._says(note, self._not_as_needed, max(i - 1, 0), i + 1)
            and not self._leads_to_a_new_dose(note, i, stop)
            for i in range(first, min(end, stop + _NEAR))
        )
        return near or self._says(note, self._surely_as_needed, start, end)

    def _leads_to_a_new_dose(self, note: NoteIndex, place: int, stop: int) -> bool:
        """As the "up to" of "raised from 100 mg up to 300 mg" does. A ceiling is part of its dose's mention."""
        [word, *_] = self._vocabulary.words(note.doc.text, note.tokens, place, max(stop, place + 1))
        if word.meaning != "up_to" or word.stop >= stop:
            return False
        start = note.tokens.starts[word.stop]
        return any(e.label == "Dose" and e.start == start for e in note.spans.overlapping(start, start + 1))

    def _says(self, note: NoteIndex, phrases: PhraseSet, first: int, stop: int) -> bool:
        return any(phrases.starts_at(note.tokens.keys, i) for i in range(first, stop))

    def _is_incomplete(self, note: NoteIndex, drug: Entity, own: list[Entity], stop: int, end: int) -> bool:
        pairs = [(one, other) for one, other in pairwise(own) if "Duration" not in (one.label, other.label)]
        gaps = [self._gap(note, *pair) for pair in pairs if not _is_anothers(note, drug, *pair)]
        if "I" in self._symbols(note, note.tokens.covering(own[0].start, own[0].end)[0], stop):
            return True
        if any(map(_skips_dosing, gaps)):
            return True
        return bool(_LEFT_OVER.match(self._symbols(note, stop, end))) or self._explains_the_strength(note, own)

    def _explains_the_strength(self, note: NoteIndex, own: list[Entity]) -> bool:
        """In "20 mg (medio comprimido) al día", the 20 mg may be the tablet or its half."""
        for strength, count in pairwise(own):
            if strength.label == count.label == "Dose" and (count.value or {}).get("amount") != 1:
                first, stop = note.tokens.covering(count.start, count.end)
                if note.tokens.keys[first - 1] == "(" and note.tokens.keys[stop : stop + 1] == [")"]:
                    return True
        return False

    def _gap(self, note: NoteIndex, one: Entity, other: Entity) -> str:
        """The symbols between two details. Only the amount that follows shows that "now" tells of a change."""
        first, stop = _between(note, one, other)
        _, end = note.tokens.covering(other.start, other.end)
        words = self._vocabulary.words(note.doc.text, note.tokens, first, min(end, first + _FAR))
        return symbols_of([word for word in words if word.first < stop])

    def _symbols(self, note: NoteIndex, first: int, stop: int) -> str:
        return symbols_of(self._vocabulary.words(note.doc.text, note.tokens, first, min(stop, first + _FAR)))


def _is_anothers(note: NoteIndex, drug: Entity, one: Entity, other: Entity) -> bool:
    """Whether another drug's dose lies between two details, as in "A y B, 5 mg y 10 mg al día, respectivamente"."""
    between = note.spans.overlapping(one.end, max(one.end, other.start))
    return any(entity.label == "Dose" and _has_another_owner(note, drug, entity) for entity in between)


def _has_another_owner(note: NoteIndex, drug: Entity, detail: Entity) -> bool:
    owners = (head for _, head in note.heads(detail, "Has_Dose_or_Strength", "Has_Frequency"))
    return any(owner.label == "CHEM" and not owner.overlaps(drug) for owner in owners)


def _skips_dosing(gap: str) -> bool:
    """Whether an "or", a number or a change that leads nowhere lies between two details."""
    return "|" in gap or bool(re.search("n|C(?![jp<]*[,:])", gap) and not re.search("[>}]", gap))


def _between(note: NoteIndex, one: Entity, other: Entity) -> tuple[int, int]:
    return note.tokens.covering(one.start, one.end)[1], note.tokens.covering(other.start, other.end)[0]


def _end(note: NoteIndex, drug: Entity, stop: int) -> int:
    """The token at which the words about a drug end: its sentence's end, another drug, or another drug's detail."""
    tokens = note.tokens
    limit = min(stop + _FAR, len(tokens))
    end = next((i for i in range(stop, limit) if _ends_a_regimen(note, i)), limit)
    for entity in note.spans.overlapping(*tokens.offsets(stop, end)) if end > stop else ():
        if entity.label == "CHEM" or _has_another_owner(note, drug, entity):
            end = min(end, max(stop, tokens.covering(entity.start, entity.end)[0]))
    return end


def _ends_a_regimen(note: NoteIndex, i: int) -> bool:
    """The full stop of "8 h. si dolor" does not."""
    tokens = note.tokens
    goes_on = tokens.gaps[i] == Gap.SENTENCE and tokens.words[i].islower()
    return tokens.keys[i] == ";" or (tokens.gaps[i] >= Gap.SHORT_LINE and not goes_on)


def _opens_an_item(note: NoteIndex, i: int) -> bool:
    """A later item of a list on one line. The first belongs to its heading: "Si dolor: - Nolotil"."""
    keys = note.tokens.keys
    return i > 1 and keys[i - 1] == "-" and keys[i - 2] != ":" and keys[i].isalpha()


def _start(note: NoteIndex, first: int) -> int:
    """The token at which the words about a drug begin, as "Si dolor, tomará" does. After another drug, a comma."""
    tokens, start = note.tokens, first
    while start > max(first - _FAR, 0) and not (_ends_a_regimen(note, start) or _opens_an_item(note, start)):
        start -= 1
    earlier = note.spans.overlapping(*tokens.offsets(start, first)) if start < first else []
    drugs = [entity for entity in earlier if entity.label == "CHEM"]
    if not drugs:
        return max(start, first - _FAR // 2)
    floor, _ = tokens.covering(max(drug.end for drug in drugs), tokens.starts[first])
    return next((i for i in range(first - 1, floor - 1, -1) if tokens.keys[i] == ","), first)
