"""The words outside a mention that bear on its code."""

import re
from bisect import bisect_left
from collections import defaultdict
from functools import cached_property

from medner.coding.codebook.wording import Stems, Wording
from medner.document import Entity
from medner.draft import Draft
from medner.text.tokens import Gap

_REACH_AFTER, _REACH_BEFORE = 8, 3  # tokens
_GRADE = re.compile(r"\d|iv|[a-c]")
_TOUCHING, _SAME_LINE = int(Gap.NONE), int(Gap.WRAP)


class WordsBeside:
    """Of one note's mentions."""

    def __init__(self, draft: Draft, wording: Wording) -> None:
        self._doc, self._tokens, self._wording = draft.doc, draft.tokens, wording
        self._sites: defaultdict[Entity, list[Entity]] = defaultdict(list)
        for relation in draft.doc.relations:
            if relation.label == "Location_of" and not relation.tail.contains(relation.head):
                self._sites[relation.tail].append(relation.head)

    def __call__(self, entity: Entity) -> Stems:
        """Its modifiers, and then its site. Of several sites the first counts, which is mostly the widest."""
        beside = self._beside(entity)
        return beside + self._as_site(self._sites[entity][0]) if entity in self._sites else beside

    def next_site(self, entity: Entity) -> Stems:
        """The first part of the body that the rest of its sentence names."""
        place = bisect_left(self._anatomy, entity.end, key=lambda site: site.start)
        is_near = place < len(self._anatomy) and self._anatomy[place].start < self._doc.sentence_of(entity)[1]
        return self._as_site(self._anatomy[place]) if is_near else ()

    @cached_property
    def _anatomy(self) -> list[Entity]:
        return self._doc.labelled("ANAT")

    def _as_site(self, site: Entity) -> Stems:
        sides = (stem for stem in self._beside(site) if stem in self._wording.sides)
        return (*self._wording.stems(site.expansion or site.surface), *sides)

    def _beside(self, entity: Entity) -> Stems:
        """The run of sides, sites, stages and modifiers on either hand of a mention, within its clause."""
        first, stop = self._tokens.covering(entity.start, entity.end)
        return self._wording.reduce_run(self._after(stop)) + self._wording.reduce_run(self._before(first))

    def _after(self, stop: int) -> Stems:
        wording, gaps, forms = self._wording, self._tokens.gaps, list[str]()
        for place, key in enumerate(self._tokens.keys[stop : stop + _REACH_AFTER], stop):
            form = wording.form(key)
            if gaps[place] > _SAME_LINE or not (wording.qualifies(form) or self._is_grade(form, forms, gaps[place])):
                break
            forms.append(form)
        return tuple(forms)

    def _is_grade(self, form: str, before: list[str], gap: int) -> bool:
        """As are the "3" and the "b" of "estadio 3b"."""
        if not before or not _GRADE.fullmatch(form):
            return False
        return self._wording.grades(before[-1]) or (before[-1].isdigit() and gap == _TOUCHING)

    def _before(self, first: int) -> Stems:
        forms: Stems = ()
        for place in range(first - 1, max(first - 1 - _REACH_BEFORE, -1), -1):
            form = self._wording.form(self._tokens.keys[place])
            if self._tokens.gaps[place + 1] > _SAME_LINE or not self._wording.qualifies(form):
                break
            forms = (form, *forms)
        return forms
