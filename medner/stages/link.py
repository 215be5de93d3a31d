"""Give entities their codes."""

import re
from dataclasses import dataclass

from medner.document import Document
from medner.labels import SYMPTOM
from medner.linking.linker import Linker
from medner.pipeline import Draft
from medner.terminology.mining import takes_code
from medner.text.keys import phrase_key

_BRACKETED = re.compile(r" ?\(([\w-]{2,10})\)")


@dataclass(frozen=True)
class Link:
    """Set `concepts`, leaving out any code that is not sure enough.

    An abbreviation that the document defines, as in "fosfatasa alcalina (FA)", means that
    everywhere in it. An ambiguous term leans to a concept that the document also names otherwise.
    """

    linker: Linker

    def __call__(self, draft: Draft) -> None:
        linker, defined = self.linker, _definitions(draft.doc)
        meant = {
            entity: defined.get(entity.text, (entity.text, entity.label))
            for entity in draft.doc.entities
            if takes_code(entity) or entity.why["entity"].stage == "lexicon"
        }
        mentions = dict.fromkeys(meant.values())
        codes = {mention: linker.accepted(*mention) for mention in mentions if not linker.is_ambiguous(*mention)}
        elsewhere = {concept.code for concepts in codes.values() for concept in concepts}
        codes |= {mention: linker.accepted(*mention, elsewhere) for mention in mentions if mention not in codes}
        for entity, mention in meant.items():
            entity.concepts = list(linker.mapped(codes[mention]))


def _definitions(doc: Document) -> dict[str, tuple[str, str]]:
    """Abbreviation -> the text and label of the longest entity that it follows in brackets."""
    found: dict[str, tuple[str, str]] = {}
    for entity in doc.entities:
        short = _BRACKETED.match(doc.text, entity.end)
        if short and entity.label != SYMPTOM and _abbreviates(short[1], entity.text):
            found.setdefault(short[1], (entity.text, entity.label))
    return found


def _abbreviates(short: str, long: str) -> bool:
    """It has capitals, and its letters come in order in the long form, starting with the first."""
    letters, spelt = phrase_key(short).replace(" ", "").replace("-", ""), phrase_key(long)
    rest = iter(spelt)
    return sum(map(str.isupper, short)) >= 2 and letters[:1] == spelt[:1] and all(letter in rest for letter in letters)
