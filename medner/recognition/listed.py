"""Find the listed problems and procedures that the model missed."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from medner.coding.codebook.lists import Listed
from medner.coding.codebook.settings import CodingWords
from medner.coding.codebook.shelf import Shelf
from medner.coding.codebook.systems import CATEGORY, ICD10CM, ICD10PCS
from medner.coding.codebook.wording import Stems
from medner.document import Entity, Reason
from medner.draft import Draft
from medner.labels import CUE_LABELS, SYMPTOM
from medner.mentions import MentionEditor
from medner.text.keys import phrase_key
from medner.text.tokens import Gap, Tokens

_SYSTEMS = {"DISO": ICD10CM, "PROC": ICD10PCS}
_MISTAKEN = ("DISO", "PROC", "ANAT", "CHEM", "DEVI", "LIVB", "Quantifier_or_Qualifier")  # labels that a term replaces
_SHORTEST_WORD, _SHORTEST_WITHOUT_MODEL = 6, 3  # letters, for a term of one word
_LONGEST_ENDING = 2  # letters
_SENSE_REACH = 10  # tokens
_WHY = Reason("terms", "listed")


class _Term(NamedTuple):
    label: str
    listed: Listed


class ListedTerms:
    """Make a mention of each term of the written lists that can mean nothing else, unless a longer mention holds it.

    A mention that is only part of a term grows to all of it where the part would be coded as something else. A word
    that has another sense in its sentence ("depresión del ST") is marked ambiguous, and so gets no code.

    >>> from medner import load
    >>> load(model="none")("Presenta una colangitis esclerosante primaria.").labelled("DISO")[0]
    Entity(DISO 13:45 'colangitis esclerosante primaria')
    """

    def __init__(self, shelf: Shelf, settings: CodingWords, has_model: bool) -> None:
        self._shortest = _SHORTEST_WORD if has_model else _SHORTEST_WITHOUT_MODEL
        self._shelf, self._wording = shelf, shelf.wording
        self._never = {self._wording.forms(term) for term in settings.not_sought}
        self._never_endings = tuple(settings.endings_not_sought)
        self._never_codes = tuple(settings.codes_not_sought)
        self._other_senses = {
            phrase_key(term): frozenset(map(phrase_key, sense.near))
            for sense in settings.other_sense
            for term in sense.terms
        }

    @cached_property
    def _terms(self) -> dict[Stems, _Term]:
        listed = ((label, item) for label, system in _SYSTEMS.items() for item in self._shelf.listed(system))
        return {item.forms: _Term(label, item) for label, item in reversed(list(listed))}

    @cached_property
    def _lengths(self) -> dict[Stems, list[int]]:
        """By their first two forms, the lengths of the terms, longest first."""
        lengths = defaultdict(set)
        for forms in self._terms:
            lengths[forms[:2]].add(len(forms))
        return {opening: sorted(found, reverse=True) for opening, found in lengths.items()}

    @cached_property
    def _openers(self) -> set[str]:
        return {forms[0] for forms in self._terms if forms}

    def __call__(self, draft: Draft) -> None:
        with MentionEditor(draft) as editor:
            for first, stop, term in self._matches(draft.tokens):
                self._mend(editor, draft.tokens.offsets(first, stop), term, stop - first == 1)
        draft.ambiguous.update(e for e in draft.doc.entities if self._means_otherwise(e, draft.tokens))

    def _matches(self, tokens: Tokens) -> Iterator[tuple[int, int, _Term]]:
        """The longest term at each place, from left to right."""
        forms, openers = tuple(map(self._wording.form, tokens.keys)), self._openers
        reached = 0
        for first in [i for i, form in enumerate(forms) if form in openers]:
            for length in (*self._lengths.get(forms[first : first + 2], ()), 1) if first >= reached else ():
                stop = first + length
                term = self._terms.get(forms[first:stop]) if stop <= len(forms) else None
                if term and max(tokens.gaps[first + 1 : stop], default=0) <= Gap.WRAP:
                    reached = stop
                    yield from [(first, stop, term)] if self._is_plain(tokens, first, stop, term) else []
                    break

    def _is_plain(self, tokens: Tokens, first: int, stop: int, term: _Term) -> bool:
        """Whether these words can be taken for the term without the model's word for it."""
        listed, keys = term.listed, tokens.keys[first:stop]
        if listed.forms in self._never or (term.label == "DISO" and listed.code.startswith(self._never_codes)):
            return False
        if listed.term.isupper() or not self._wording.conjunctions.isdisjoint(keys):
            return False
        if self._wording.is_bare(listed.stems) or self._wording.denies(listed.forms[0]):
            return False
        if len(keys) > 1:
            # A short word can sound like the stem of a long one: "es" and "heces".
            return abs(len(keys[0]) - len(phrase_key(listed.term).split()[0])) <= _LONGEST_ENDING
        if phrase_key(listed.term).endswith(self._never_endings):
            return False
        # Gender is all that tells some words apart ("cólico", "cólica"), so a lone word must be spelt as listed.
        return len(keys[0]) >= self._shortest and listed.term.islower() and keys[0].startswith(phrase_key(listed.term))

    def _mend(self, editor: MentionEditor, span: tuple[int, int], term: _Term, one_word: bool) -> None:
        start, end = span
        near = [entity for entity in editor.overlapping(start, end) if entity.label != SYMPTOM]
        if any(e.start < start or e.end > end or e.label in CUE_LABELS or editor.is_the_users(e) for e in near):
            return
        whole = [entity for entity in near if (entity.start, entity.end) == span]
        if any(entity.label == term.label or entity.label not in _MISTAKEN or entity.expansion for entity in whole):
            return
        if not whole:
            if not any(entity.label == term.label and self._is_coded_alike(entity, term) for entity in near):
                editor.claim(term.label, span, _WHY, replaces=[term.label])
        elif not (one_word and whole[0].label in _SYSTEMS):  # "cesárea" is a procedure or a history, as the model says
            editor.claim(term.label, span, _WHY, replaces=[entity.label for entity in whole])

    def _is_coded_alike(self, part: Entity, term: _Term) -> bool:
        concept = self._shelf.book(_SYSTEMS[term.label])(part.expansion or part.surface)
        return concept is not None and concept.code[:CATEGORY] == term.listed.code[:CATEGORY]

    def _means_otherwise(self, entity: Entity, tokens: Tokens) -> bool:
        if entity.label not in ("DISO", SYMPTOM):
            return False
        first, stop = tokens.covering(entity.start, entity.end)
        near = self._other_senses.get(tokens.keys[first]) if stop - first == 1 else None
        reach = range(max(first - _SENSE_REACH, 0), min(stop + _SENSE_REACH, len(tokens))) if near else ()
        return any(
            near and tokens.keys[i] in near and not tokens.crosses_sentences(min(i, first), max(i + 1, stop))
            for i in reach
        )
