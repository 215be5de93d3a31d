"""Tell a course of treatment that ended long ago from one that goes on."""

from medner.coding.medicines.lists import Medicine
from medner.document import Entity
from medner.facts.index import NoteIndex
from medner.rules.phrases import PhraseSet
from medner.rules.schema import RuleBook

# The ATC groups that are seldom taken for long: antibiotics, antifungals, drugs for tuberculosis, hepatitis C and
# parasites, and cytotoxics. Antimetabolites and antimalarials are left out, for methotrexate and hydroxychloroquine.
_IN_COURSES = ("J01", "J02", "J04", "J05AP", "P01A", "P02", "P03", "L01A", "L01BC", "L01C", "L01D", "L01XA", "L01FA")
_NEAR = 25  # tokens


class OldCourses:
    """ "Neumonía en 2019 tratada con levofloxacino" is over, though "HTA en 2019 tratada con enalapril" is not."""

    def __init__(self, book: RuleBook) -> None:
        self._treated, self._long_ago, self._goes_on = (
            PhraseSet.listed(name, book.lists) for name in ("course_before", "long_ago", "course_goes_on")
        )

    def is_one(self, note: NoteIndex, drug: Entity, medicine: Medicine | None) -> bool:
        if medicine is None or not medicine.atc.startswith(_IN_COURSES):
            return False
        first, stop = note.tokens.covering(*note.doc.sentence_of(drug))
        place, _ = note.tokens.covering(drug.start, drug.end)
        first, stop = max(first, place - _NEAR), min(stop, place + _NEAR)

        def says(phrases: PhraseSet, until: int) -> bool:
            return any(phrases.starts_at(note.tokens.keys, i) for i in range(first, until))

        signs = [drug.section == "history", says(self._long_ago, stop), says(self._treated, place)]
        return signs.count(True) >= 2 and not says(self._goes_on, stop)
