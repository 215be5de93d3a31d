"""Give drugs their ATC codes."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from medner.coding.medicines.evidence import Evidence
from medner.coding.medicines.lists import BRAND, CLASS, MEASURED, Medicine, codes_by_dose
from medner.coding.medicines.meanings import Meanings
from medner.document import Concept, Entity
from medner.draft import Draft
from medner.resources import data_folder
from medner.rules.schema import RuleBook
from medner.text.keys import phrase_key

ATC = "ATC"
_MILLIGRAMS = {"mg": 1, "g": 1000}
_STRENGTH_AND_SLASH = re.compile(r"[\d ,.]*\w{0,3} ?[/+] ?")


class AtcCodes:
    """A drug's ATC code, named by its ingredients. Its route and form choose among several.

    >>> from medner import annotate
    >>> [row["atc"] for row in annotate("Aciclovir 800 mg. Aciclovir crema.").records["medications"]]
    ['J05AB01', 'D06BB03']
    """

    systems = (ATC,)

    def __init__(self, book: RuleBook) -> None:
        self._by_dose = codes_by_dose(data_folder("lexicons"))
        self._meanings = Meanings(book)
        self._evidence = Evidence(book, self._meanings)
        self._routes = {
            phrase_key(word): tuple(prefixes.split())
            for words, prefixes in book.words.get("atc_route", {}).items()
            for word in words.split("|")
        }

    def __call__(self, draft: Draft) -> Iterator[tuple[Entity, Concept]]:
        drugs = [(entity, found) for entity in draft.doc.labelled("CHEM") if (found := self._meanings.of(entity))]
        details = defaultdict(list)
        for relation in draft.doc.relations if drugs else ():
            details[relation.head].append(relation.tail)
        products = dict(self._products(draft.doc.text, drugs))
        for entity, medicine in drugs:
            if medicine.guard == MEASURED and not self._evidence.is_given(entity, draft.tokens, details[entity]):
                continue
            if code := self.code(products.get(entity, medicine), [entity, *details[entity]]):
                yield entity, Concept(ATC, code, medicine.ingredients)

    def _products(self, text: str, drugs: list[tuple[Entity, Medicine]]) -> Iterator[tuple[Entity, Medicine]]:
        """The first drug of "amoxicilina 875/clavulánico 125" is the combination, as the second is never sold alone."""
        for (entity, one), (following, other) in pairwise(drugs):
            if _STRENGTH_AND_SLASH.fullmatch(text, entity.end, following.start):
                product = self._meanings.medicines.combining(one.parts | other.parts)
                if product and product.codes[:1] == other.codes[:1]:
                    yield entity, product

    def code(self, medicine: Medicine, details: Sequence[Entity]) -> str | None:
        """The drug is among its own `details`, since a mention may take in its form: "diclofenac gel"."""
        codes = medicine.codes
        if not codes or medicine.kind == CLASS:
            return codes[0] if codes else None
        codes += self._meanings.medicines.generic(medicine).codes if medicine.kind != BRAND or len(codes) > 1 else []
        for label in ("Route", "Form", "CHEM", "Dose") if len(set(codes)) > 1 else ():
            words = [phrase_key(detail.text) for detail in details if detail.label == label]
            for word in [*words, *" ".join(words).split()]:
                for prefix in self._routes.get(word, ()):
                    if chosen := next((code for code in codes if code.startswith(prefix)), None):
                        return chosen
        least, other = self._by_dose.get(codes[0], (0, ""))
        return other if other in codes and any(_milligrams(detail) >= least for detail in details) else codes[0]


def _milligrams(dose: Entity) -> float:
    value = dose.value or {}
    return float(value.get("amount", 0) * _MILLIGRAMS.get(value.get("unit") or "", 0))
