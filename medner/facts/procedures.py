"""Procedures: operations, therapies, imaging and other studies."""

from collections.abc import Iterator
from functools import lru_cache

from medner.document import Entity
from medner.facts.index import NoteIndex, code_in, first_text, name_in
from medner.facts.states import unrealised_state
from medner.facts.table import MentionRow, Table, mention
from medner.facts.wording import GenericWords, words_of
from medner.rules.phrases import PhraseSet
from medner.rules.schema import RuleBook

_STATES = {"Negated": "not_done", "Contraindicated": "not_done", "Hypothetical": "conditional"}


class ProcedureRow(MentionRow):
    procedure: str
    state: str
    site: str | None
    date: str | None
    icd10pcs: str | None
    snomed: str | None
    name: str | None


class Procedures:
    """The label PROC also covers visits, verbs of care and analytes, so a row needs a sign of a procedure: a code,
    one of the language's `procedure_words`, or one of its `procedure_endings`."""

    def __init__(self, book: RuleBook) -> None:
        self._is_generic = GenericWords("generic_procedure", book)
        words, endings = words_of("procedure_words", book), tuple(words_of("procedure_endings", book))
        self._is_a_procedure_word = lru_cache(maxsize=1 << 14)(lambda key: key in words or key.endswith(endings))
        self._visits = PhraseSet.listed("not_a_procedure", book.lists)
        self._services = words_of("service", book)
        self._before_a_service = PhraseSet.listed("service_before", book.lists)

    def __call__(self, note: NoteIndex) -> Iterator[ProcedureRow]:
        for entity in note.doc.labelled("PROC"):
            if self._names_a_procedure(note, entity):
                yield {
                    **mention(entity),
                    "procedure": entity.text,
                    "state": _state(entity),
                    "site": first_text([head for _, head in note.heads(entity, "Location_of")]),
                    "date": note.date_of(entity),
                    "icd10pcs": code_in(entity, "ICD10PCS"),
                    "snomed": code_in(entity, "SNOMEDCT"),
                    "name": name_in(entity, "ICD10PCS", "SNOMEDCT", "UMLS", "MESH"),
                }

    def _names_a_procedure(self, note: NoteIndex, entity: Entity) -> bool:
        keys = note.keys(entity)
        if not (any(map(self._is_a_procedure_word, keys)) or code_in(entity, "ICD10PCS")):
            return False
        if self._is_generic(keys) or code_in(entity, "LOINC") or note.holders(entity, "PROC"):
            return False
        return not self._is_a_service(note, entity, keys)

    def _is_a_service(self, note: NoteIndex, entity: Entity, keys: list[str]) -> bool:
        first, _ = note.tokens.covering(entity.start, entity.end)
        return self._visits.starts_at(keys, 0) or (
            keys[0] in self._services and self._before_a_service.ends_at(note.tokens.keys, first)
        )


def _state(entity: Entity) -> str:
    return unrealised_state(entity, _STATES) or ("done" if entity.affirmed else "uncertain")


TABLE = Table("procedures", ProcedureRow, Procedures)
