"""A language's behaviour rules. docs/behaviour.md describes their file."""

import hashlib
import re
from dataclasses import dataclass, field
from typing import NamedTuple

from medner.disk import Toml
from medner.errors import MednerError
from medner.rules.loading import language_folder
from medner.rules.phrases import expand
from medner.text.keys import fold
from medner.validation import checked

ACTIONS = ("Start", "Stop", "Skip", "Switch", "Increase", "Decrease", "Change_dose")
EXPERIENCES = ("Helps", "Fails", "Causes")
VERB, ANY, DRUG, NEW, EFFECT, DOSE = "verb", "_", "DRUG", "NEW", "EFFECT", "DOSE"
PATIENT, CLINICIAN = "Patient", "Clinician"
_PEOPLE = {"self": PATIENT, "family": "Family_member", "clinician": CLINICIAN, "other": "Other", "pronoun": "Other"}


class Triple(NamedTuple):
    head: str
    links: tuple[str, ...]
    dependent: str


Pattern = tuple[Triple, ...]


@dataclass(frozen=True, eq=False)
class BehaviourRule:
    id: str
    action: str
    verbs: frozenset[str]
    when: list[Pattern]  # one of these must hold
    also: list[Pattern]  # each adds its slots if it holds
    unless: list[Pattern]
    denied: str  # the action that its denial amounts to
    examples: list[str]


@dataclass(frozen=True)
class _WrittenRule:
    id: str
    action: str
    verbs: list[str]
    examples: list[str]
    denied: str = ""
    when: list[str] = field(default_factory=list)
    also: list[str] = field(default_factory=list)
    unless: list[str] = field(default_factory=list)


class Rules:
    """They have a folder of their own, so that a pipeline without them neither reads nor fingerprints them."""

    def __init__(self, lang: str) -> None:
        path = language_folder(lang) / "behaviour" / "rules.toml"
        if not path.exists():
            raise MednerError(f"medner has no behaviour rules for {lang!r}")
        file = Toml(path)
        self.fingerprint = hashlib.sha256(path.read_bytes()).hexdigest()[:16]
        self.stand_in: str = file["stand_in"]
        self.omits_subjects: bool = file["omits_subjects"]
        self.forms = {name: re.compile(regex) for name, regex in file["forms"].items()}
        self._lists: dict[str, list[str]] = file["lists"]
        self._keys: dict[str, frozenset[str]] = {}
        self.rules = [self._rule(checked(_WrittenRule, fields, file, noun="rule")) for fields in file["rule"]]

    def __getitem__(self, name: str) -> frozenset[str]:
        return self.keys(f"<{name}>")

    def person(self, key: str) -> str | None:
        """What kind of person the word names, if any."""
        return next((kind for name, kind in _PEOPLE.items() if key in self[name]), None)

    def keys(self, phrase: str) -> frozenset[str]:
        """The words that a phrase with choices and lists spells."""
        if phrase not in self._keys:
            self._keys[phrase] = frozenset(map(fold, expand([phrase], self._lists)))
        return self._keys[phrase]

    def _rule(self, written: _WrittenRule) -> BehaviourRule:
        if not {written.action, written.denied or written.action} <= {*ACTIONS, *EXPERIENCES}:
            raise MednerError(f"the behaviour rule {written.id} has an unknown action")
        verbs = frozenset().union(*map(self.keys, written.verbs))
        when, also, unless = (list(map(_pattern, texts)) for texts in (written.when, written.also, written.unless))
        return BehaviourRule(written.id, written.action, verbs, when, also, unless, written.denied, written.examples)


def _pattern(text: str) -> Pattern:
    triples = (triple.split() for triple in text.split(","))
    return tuple(Triple(head, tuple(links.split("|")), dependent) for head, links, dependent in triples)
