"""What a note says of a mention, as the one choice that a reviewer makes."""

from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

from medner.config import AUTO, Config
from medner.document import Entity, Reason
from medner.facts.cues import CueMeanings
from medner.labels import INCIDENTAL
from medner.rules.loading import has_rules, languages, load_rules
from medner.rules.schema import RuleBook

REVIEW = "review"  # the stage, in `why`, of whatever a reviewer decided
BY_REVIEWER = Reason(REVIEW)
CONCEPTS = "concepts"  # in `why`, once a reviewer has chosen the code

State = Literal[
    "present", "past", "planned", "denied", "doubted", "conditional", "incidental",
    "stopped", "avoided", "allergy", "allergy_doubted", "allergy_denied",
]  # fmt: skip
Whose = Literal["Patient", "Family_member", "Other"]
ALLERGY_STATES = {"present": "allergy", "doubted": "allergy_doubted", "denied": "allergy_denied"}  # by a row's state


class _Marks(NamedTuple):
    assertion: str | None = None
    status: str | None = None
    means: str | None = None  # what the cue behind the assertion stands for


MARKS: dict[State, _Marks] = {
    "present": _Marks(),
    "past": _Marks(status="History_of"),
    "planned": _Marks(status="Future"),
    "denied": _Marks("Negated"),
    "doubted": _Marks("Speculated"),
    "conditional": _Marks("Hypothetical"),
    "incidental": _Marks(),
    "stopped": _Marks("Negated", means="stopped"),
    "avoided": _Marks("Contraindicated"),
    "allergy": _Marks("Contraindicated", means="allergy"),
    "allergy_doubted": _Marks("Speculated", means="allergy"),
    "allergy_denied": _Marks("Negated", means="allergy"),
}
_STATE_OF = {marks: state for state, marks in reversed(MARKS.items())}


class States:
    """The tables tell a stopped drug from a denied one by the rule behind its assertion, so a reviewer's choice
    names a rule of that meaning."""

    def __init__(self, book: RuleBook) -> None:
        self._meanings = CueMeanings(book)
        self._rules: dict[tuple[str, str], str] = {(cue.marks, cue.means): cue.id for cue in book.cues if cue.means}

    def of(self, entity: Entity) -> State:
        if assertion := entity.attributes.get("Assertion"):
            rule = self._meanings.rule_of(entity)
            meant = _Marks(assertion, means=rule.means if rule else None)
            return _STATE_OF.get(meant) or _STATE_OF.get(_Marks(assertion), "doubted")
        if entity.incidental:
            return "incidental"
        return _STATE_OF.get(_Marks(status=entity.attributes.get("Status")), "present")

    def set(self, entity: Entity, state: State) -> None:
        assertion, status, means = MARKS[state]
        if whose(entity) != "Patient":  # a relative's may be written as the status, which is about to change
            entity.attributes["Subject"] = whose(entity)
        set_attribute(entity, "Assertion", assertion)
        set_attribute(entity, "Status", status)
        if means:
            marks = "Contraindicated" if means == "allergy" else "Negated"
            entity.why["Assertion"] = Reason(REVIEW, self._rules.get((marks, means)))
        entity.why.pop(INCIDENTAL, None)
        if state == "incidental":
            entity.why[INCIDENTAL] = BY_REVIEWER


def states_for(config: Config, note_lang: str) -> States:
    """`note_lang` counts where the settings leave the language open."""
    return _states(note_lang if config.lang == AUTO and note_lang in languages() else config.lang, tuple(config.rules))


@cache
def _states(lang: str, own_rules: tuple[str, ...]) -> States:
    return States(load_rules(lang, list(map(Path, own_rules))) if has_rules(lang) else RuleBook(lang))


def whose(entity: Entity) -> str:
    is_family_history = entity.attributes.get("Status") == "Family_history_of"
    return entity.attributes.get("Subject", "Family_member" if is_family_history else "Patient")


def set_whose(entity: Entity, subject: str) -> None:
    set_attribute(entity, "Subject", None if subject == "Patient" else subject)
    if entity.attributes.get("Status") == "Family_history_of":
        set_attribute(entity, "Status", None)


def set_attribute(entity: Entity, name: str, value: str | None) -> None:
    """The reason stays when the value goes, to show that a reviewer took it away."""
    entity.why[name] = BY_REVIEWER
    if value:
        entity.attributes[name] = value
    else:
        entity.attributes.pop(name, None)


def was_corrected(entity: Entity, *aspects: str) -> bool:
    """In one of these aspects of `why`, or in any."""
    return any(why.stage == REVIEW for aspect, why in entity.why.items() if aspect in aspects or not aspects)
