"""Problems: diseases, injuries, symptoms and abnormal signs."""

from collections.abc import Iterator

from medner.document import Entity
from medner.facts.index import NoteIndex, code_in, first_text, name_in, value_of
from medner.facts.table import MentionRow, Table, mention
from medner.facts.wording import GenericWords, word_test, words_of
from medner.rules.phrases import PhraseSet
from medner.rules.schema import RuleBook
from medner.text.keys import names_something

_REACH = 8  # tokens either side of a wound, for the words that say how it is

# The model's score that a mention needs where no list knows it. Without a word for something wrong, about half of
# those that score less are normal findings or short forms.
_SURE_ENOUGH, _SURE_WITHOUT_A_TELLING_WORD = 0.5, 0.85
_CERTAIN = 1.0  # the score of a user's own term, and of what a reviewer marked
_LISTED, _NEARLY_LISTED = 0.95, 0.8  # the score of a code whose term is the mention, or most of it


class ProblemRow(MentionRow):
    problem: str
    status: str | None
    site: str | None
    date: str | None
    duration: str | None
    icd10: str | None
    snomed: str | None
    name: str | None


class Problems:
    """A row for each disorder that is named. Denied and doubted ones have rows too, which are not `affirmed`.

    A generic word, a normal finding, a part of a longer name, an allergy, a habit that has ended and a wound in good
    order have none.
    """

    def __init__(self, book: RuleBook) -> None:
        self._is_generic = GenericWords("generic_problem", book)
        self._only_describes = GenericWords("describing_words", book)
        self._needs_a_code = GenericWords("generic_unless_coded", book)
        self._is_abnormal = word_test("abnormal_words", book)
        self._is_normal = word_test("normal_words", book)
        self._knows_abnormal = "abnormal_words" in book.lists
        self._belongs_elsewhere = words_of("not_a_problem", book)
        self._wounds = words_of("wound", book)
        self._of_an_operation = PhraseSet.listed("of_an_operation", book.lists)
        self._in_good_order = PhraseSet.listed("in_good_order", book.lists)

    def __call__(self, note: NoteIndex) -> Iterator[ProblemRow]:
        for entity in note.doc.labelled("DISO"):
            if self._names_a_problem(note, entity):
                durations = note.details(entity, "Duration")
                yield {
                    **mention(entity),
                    "problem": entity.text,
                    "status": entity.attributes.get("Status"),
                    "site": first_text([head for _, head in note.heads(entity, "Location_of")]),
                    "date": note.date_of(entity),
                    "duration": value_of(durations[0], "timex") if durations else None,
                    "icd10": code_in(entity, "ICD10CM"),
                    "snomed": code_in(entity, "SNOMEDCT"),
                    "name": name_in(entity, "ICD10CM", "SNOMEDCT", "UMLS", "MESH"),
                }

    def _names_a_problem(self, note: NoteIndex, entity: Entity) -> bool:
        keys = note.keys(entity)
        if self._is_generic(keys) or self._only_describes(keys) or _is_a_bare_code(keys):
            return False
        if keys[0] in self._belongs_elsewhere or self._is_sound_wound(note, entity, keys):
            return False
        if self._is_a_guess(entity, keys):
            return False
        # What a procedure treats is affirmed. What it is only named for is incidental, and has no row.
        return not note.holders(entity, *(["DISO"] if entity.affirmed else ["DISO", "PROC", "CHEM", "DEVI"]))

    def _is_a_guess(self, entity: Entity, keys: list[str]) -> bool:
        """A model takes many a normal finding for a disorder, so a mention that is not listed must sound like one."""
        codes = [concept for concept in entity.concepts if concept.system == "ICD10CM"]
        if codes and codes[0].score >= _LISTED:
            return False
        if self._needs_a_code(keys) and not codes:
            return True
        if entity.score == _CERTAIN:
            return False
        others = [key for key in keys if not self._is_normal(key)]
        if not self._knows_abnormal or any(map(self._is_abnormal, others)):
            return entity.score < _SURE_ENOUGH and not entity.concepts
        if len(others) < len(keys):
            return True
        if codes:
            return entity.score < _SURE_ENOUGH and codes[0].score < _NEARLY_LISTED
        return entity.score < (_SURE_ENOUGH if entity.concepts else _SURE_WITHOUT_A_TELLING_WORD)

    def _is_sound_wound(self, note: NoteIndex, entity: Entity, keys: list[str]) -> bool:
        """What is wrong with an operation's wound has a mention of its own: "infección de herida quirúrgica"."""
        others = [key for key in keys if key not in self._wounds]
        if len(others) == len(keys):
            return False
        if others:
            return self._of_an_operation.holds(others) or self._in_good_order.holds(others)
        tokens = note.tokens
        first, stop = tokens.covering(entity.start, entity.end)
        return self._of_an_operation.starts_at(tokens.keys, stop) or any(
            self._in_good_order.starts_at(tokens.keys, place)
            and not tokens.crosses_sentences(min(place, first), max(place + 1, stop))
            for place in range(max(first - _REACH, 0), min(stop + _REACH, len(tokens)))
        )


def _is_a_bare_code(keys: list[str]) -> bool:
    """A referral may put "K29.7" before the words that it stands for."""
    return len(keys) > 1 and keys[1].isdecimal() and not any(map(names_something, keys))


TABLE = Table("problems", ProblemRow, Problems)
