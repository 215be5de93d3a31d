"""What the codebooks know that helps the linker."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from medner.coding.codebook.choosing import SURE
from medner.coding.codebook.shelf import Shelf
from medner.coding.codebook.systems import ICD10CM, ICD10PCS, SNOMEDCT
from medner.document import Concept
from medner.labels import SYMPTOM

_FOR_PROCEDURES = {"PROC": True, "DISO": False, SYMPTOM: False}


@dataclass(frozen=True)
class Suggestions:
    """`systems` are those of the codebooks' that the user asked the linker for."""

    shelf: Shelf
    systems: Sequence[str]

    def candidates(self, mention: str, label: str | None) -> Iterator[tuple[Concept, bool]]:
        """Each candidate, and whether it is sure enough to use unreviewed."""
        procedure = _FOR_PROCEDURES.get(label or "")
        for system in self.systems:
            if system == SNOMEDCT:
                yield from self._in_snomed(mention, procedure)
            elif procedure in (None, system == ICD10PCS):
                yield from self._classified(mention, system)

    def _classified(self, mention: str, system: str) -> Iterator[tuple[Concept, bool]]:
        book, wording = self.shelf.book(system), self.shelf.wording
        stems = wording.stems(mention)
        says_enough = not (wording.is_vague(stems) or wording.is_uncoded(stems))
        for choice in book.chooser.choices(stems):
            yield book.concept(choice, mention, stems), says_enough and book.chooser.is_sure(choice)

    def _in_snomed(self, mention: str, procedure: bool | None) -> Iterator[tuple[Concept, bool]]:
        book, wide, stems = self.shelf.snomed, self.shelf.wide, self.shelf.wording.stems(mention)
        if not wide:
            yield from ((concept, True) for concept in filter(None, [book(mention, bool(procedure))]))
            return
        for term, chance in wide(stems):
            if procedure in (None, term.procedure):
                concept = Concept(SNOMEDCT, term.code, term.name or " ".join(mention.split()), round(chance, 3))
                yield concept, chance >= SURE and not book.is_too_specific(term, stems)

    def is_bare(self, mention: str) -> bool:
        """Whether it is only a head word, such as "insuficiencia"."""
        return self.shelf.wording.is_bare(self.shelf.wording.stems(mention))

    def plain_name(self, mention: str) -> Concept | None:
        """The concept of a problem that the mention names in full, by whatever term."""
        book = self.shelf.book(ICD10CM)
        return book(mention) if book.whole(mention) else None

    def unmodified(self, name: str) -> str:
        """Without the words that open or close it only to qualify it."""
        wording, words = self.shelf.wording, name.split()
        kept = [place for place, word in enumerate(words) if set(wording.stems(word)) - wording.modifiers]
        return " ".join(words[kept[0] : kept[-1] + 1]) if kept else name

    def equivalent(self, name: str) -> Concept | None:
        return self.shelf.equivalent(name)
