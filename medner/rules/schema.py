"""The kinds of rule that a rule file can hold. docs/rules.md describes every field."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from medner.errors import MednerError
from medner.labels import INCIDENTAL, SCHEME, UNMARKED_VALUES

# What a rule's finding does when the model disagrees: it wins, it only fills a blank, or it counts only with no model.
Trust = Literal["override", "fill", "fallback"]

Says = Literal[
    "Negated", "Speculated", "Hypothetical", "Contraindicated", "Affirmed",
    "History_of", "Future", "Current", "Family_member", "Other", "Patient", "Incidental",
]  # fmt: skip
Mark = Literal[Says, "nothing"]

ATTRIBUTE_OF: dict[str, str] = {
    **dict.fromkeys(["Negated", "Speculated", "Hypothetical", "Contraindicated", "Affirmed"], "Assertion"),
    **dict.fromkeys(["History_of", "Future", "Current"], "Status"),
    **dict.fromkeys(["Family_member", "Other", "Patient"], "Subject"),
    "Incidental": INCIDENTAL,
}
UNMARKED = (*UNMARKED_VALUES.values(), "Current")  # an entity says these by lacking the attribute
NEW_CLAUSE = "new_clause"  # as a cue's `means`: no earlier cue reaches past it, whatever the model thinks
NO_ENTITY, ANY_PHRASE = "none", "*"
# What a rule's `before` and `after` can name beside the lists: places, not words.
POSITIONS: dict[str, list[str]] = {"end": [], "start": [], "field": [], "entity": [], "target": [], "number": []}


@dataclass(frozen=True, kw_only=True, eq=False)
class Rule:
    id: str
    examples: list[str] = field(default_factory=list)
    place: str = ""  # file and line, for messages


@dataclass(frozen=True, kw_only=True, eq=False)
class PhraseRule(Rule):
    """A rule whose phrases count only with the right neighbours."""

    phrases: list[str]
    after: list[str] = field(default_factory=list)
    before: list[str] = field(default_factory=list)
    near: list[str] = field(default_factory=list)  # anywhere in the same clause
    not_after: list[str] = field(default_factory=list)
    not_before: list[str] = field(default_factory=list)
    not_near: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True, eq=False)
class Cue(PhraseRule):
    """Words that negate, doubt, date or reassign the entities in their scope.

    One that marks `nothing` hides a shorter cue.
    """

    marks: Mark
    direction: Literal["forward", "backward", "both", "itself"] = "forward"
    reach: int = 4
    lists: Literal["never", "closed", "always", "open", "clause"] = "closed"
    labels: list[str] = field(default_factory=lambda: ["<finding>"])
    outside: list[str] = field(default_factory=list)
    spelled: bool = False
    inside_terms: bool = False
    firm: bool = False  # far from a target it still overrules the model, and it goes into brackets
    yields: bool = False  # it overrules the model, but no other cue or heading
    means: str = ""
    trust: Trust = "override"


@dataclass(frozen=True, kw_only=True, eq=False)
class Terminator(PhraseRule):
    """Words that end the scope of cues with these marks."""

    stops: list[Says]
    firm: bool = False  # it also ends the scope that the model sees
    pauses: bool = False  # an open list goes on at its next item


@dataclass(frozen=True, kw_only=True, eq=False)
class Heading(PhraseRule):
    """The headings of one kind of section, and what the section says of the entities in it."""

    label: str
    marks: Mark = "nothing"
    labels: list[str] = field(default_factory=lambda: ["<finding>"])
    extent: Literal["heading", "paragraph", "sentence"] = "heading"
    until: list[str] = field(default_factory=list)  # a further line that holds one of these is not part of it
    under: list[str] = field(default_factory=list)
    nested: bool = False  # only as a part of the section that it is `under`, which must have no text of its own
    means: str = ""
    trust: Trust = "override"


@dataclass(frozen=True, kw_only=True, eq=False)
class SentenceRule(Rule):
    """What one very sentence, `opening` + `mention` + `closing`, says of that mention."""

    mention: str
    marks: Says
    opening: str = ""
    closing: str = ""
    means: str = ""


@dataclass(frozen=True, kw_only=True, eq=False)
class Pattern(Rule):
    """A regular expression that finds an entity and names the parts of its value."""

    regex: str
    label: str
    needs: list[str]
    type: Literal["DATE", "TIME", "DURATION", "SET", "AMOUNT", "none"] = "none"
    given: dict[str, Any] = field(default_factory=dict)
    attributes: dict[str, Any] = field(default_factory=dict)
    finds: bool = True
    trust: Trust = "override"


@dataclass(frozen=True, kw_only=True, eq=False)
class ExceptionRule(Rule):
    """Relabels or removes the entities that are one of these phrases, in any inflection; "*" is any phrase.

    "* word" and "word *" are any phrase with that last or first word.
    As a label, "none" is no entity.
    """

    phrases: list[str]
    becomes: str
    labels: list[str] = field(default_factory=list)
    after: list[str] = field(default_factory=list)
    after_labels: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True, eq=False)
class Abbreviation(Rule):
    """One sense of some short forms. It holds just `after` or `before` some words, `near` others, or in some
    `sections`; with none of these, wherever no other sense does. As a label, "none" is no entity."""

    phrases: list[str]
    label: str
    expansion: str
    after: list[str] = field(default_factory=list)
    before: list[str] = field(default_factory=list)
    near: list[str] = field(default_factory=list)
    sections: list[str] = field(default_factory=list)


@dataclass
class RuleBook:
    """A language's rules with the user's in front, since the first rule that fits wins."""

    lang: str
    cues: list[Cue] = field(default_factory=list)
    terminators: list[Terminator] = field(default_factory=list)
    headings: list[Heading] = field(default_factory=list)
    sentences: list[SentenceRule] = field(default_factory=list)
    patterns: list[Pattern] = field(default_factory=list)
    exceptions: list[ExceptionRule] = field(default_factory=list)
    abbreviations: list[Abbreviation] = field(default_factory=list)  # the user's; the shipped ones are word lists
    lists: dict[str, list[str]] = field(default_factory=dict)  # phrases and labels that rules share, as <name>
    words: dict[str, dict[str, Any]] = field(default_factory=dict)  # for patterns: word -> meaning, as <name>
    parts: dict[str, str] = field(default_factory=dict)  # for patterns: shared pieces of regex, as <name>

    @property
    def rules(self) -> list[Rule]:
        of_context: list[Rule] = [*self.cues, *self.terminators, *self.headings, *self.sentences]
        return [*of_context, *self.patterns, *self.exceptions, *self.abbreviations]

    def extend_labels(self, likes: Mapping[str, str]) -> None:
        """Have the rules treat each label as they do the one that it is like."""
        if unknown := [like for like in likes.values() if like not in SCHEME]:
            raise MednerError(f"a label cannot be like {unknown[0]!r}; medner's labels are {', '.join(sorted(SCHEME))}")
        rules: list[Cue | Heading] = [*self.cues, *self.headings]
        for listed in [*self.lists.values(), *(rule.labels for rule in rules)]:
            listed += [label for label, like in likes.items() if like in listed and label not in listed]
