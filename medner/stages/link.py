"""Give entities their codes."""

from dataclasses import dataclass

from medner.document import Document, Entity
from medner.labels import SYMPTOM
from medner.linking.linker import Linker
from medner.pipeline import Draft
from medner.terminology.mining import takes_code
from medner.text.keys import phrase_key


@dataclass(frozen=True)
class Link:
    """Set `concepts`, leaving out any code that is not sure enough.

    An abbreviation that the document defines, as in "fosfatasa alcalina (FA)", means that
    everywhere in it. An ambiguous term leans to a concept that the document also names otherwise.
    """

    linker: Linker

    def __call__(self, draft: Draft) -> None:
        linker, defined = self.linker, _definitions(draft.doc)
        entities = [entity for entity in draft.doc.entities if takes_code(entity) or entity.why["entity"].stage == "lexicon"]
        mentions = dict.fromkeys((defined.get(entity.text, entity.text), entity.label) for entity in entities)
        codes = {mention: linker.accepted(*mention) for mention in mentions if not linker.is_ambiguous(*mention)}
        elsewhere = {concept.code for concepts in codes.values() for concept in concepts}
        codes |= {mention: linker.accepted(*mention, elsewhere) for mention in mentions if mention not in codes}
        for entity in entities:
            entity.concepts = list(linker.mapped(codes[defined.get(entity.text, entity.text), entity.label]))


def _definitions(doc: Document) -> dict[str, str]:
    """Abbreviation -> the entity that it follows in brackets."""
    ending: dict[int, Entity] = {}
    found = {}
    for entity in doc.entities:
        if entity.label == SYMPTOM:
            continue
        ending.setdefault(entity.end, entity)
        if len(entity.text) <= 10 and doc.text[entity.start - 1 : entity.end + 1] == f"({entity.text})":
            long = ending.get(entity.start - 2) or ending.get(entity.start - 1)
            if long and _abbreviates(entity.text, long.text):
                found[entity.text] = long.text
    return found


def _abbreviates(short: str, long: str) -> bool:
    """It has capitals, and its letters come in order in the long form, starting with the first."""
    letters, spelt = phrase_key(short).replace(" ", "").replace("-", ""), phrase_key(long)
    rest = iter(spelt)
    return sum(map(str.isupper, short)) >= 2 and letters[:1] == spelt[:1] and all(letter in rest for letter in letters)
