"""A note's entities, cues and terminators, looked up by token."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from medner.document import Entity
from medner.labels import CUE_LABELS, SCHEME
from medner.rules.phrases import PhraseSet, expand, keys_of
from medner.rules.schema import Cue, RuleBook
from medner.text.tokens import Gap, Tokens


class ContextVocabulary:
    """The lists of a language that the context stage reads by name. docs/rules.md describes each."""

    def __init__(self, book: RuleBook) -> None:
        def labels(name: str) -> frozenset[str]:
            return frozenset(expand(book.lists.get(name, ()), book.lists))

        def words(name: str) -> frozenset[str]:
            return frozenset(keys_of(book.lists.get(name, ()), book.lists))

        self.conditions = labels("condition")
        self.findings = labels("finding")
        self.terms = labels("term")
        self.transparent = labels("transparent")
        self.joins = words("joins")
        self.closes_list = words("closes_list")
        self.fillers = words("filler")
        self.resumes = words("resumes")
        self.yes = words("yes")
        self.answers = self.yes | words("no")
        self.other_people = words("relative") | words("acquaintance")
        self.back_to_patient = PhraseSet.listed("back_to_patient", book.lists)
        self.announces = PhraseSet.listed("announces", book.lists)
        self.statement_start = PhraseSet.listed("statement_start", book.lists)
        self.statement_end = PhraseSet.listed("statement_end", book.lists)
        self.statement_detail = PhraseSet.listed("statement_detail", book.lists)
        self._known_labels = SCHEME.union(
            self.findings,
            (label for cue in book.cues for label in cue.labels),
            (rule.label for rule in book.patterns),
            (rule.becomes for rule in book.exceptions),
        )

    def kind(self, entity: Entity) -> str:
        """Its label. One that no rule names, from a user's stage, is denied and doubted wherever a disorder is."""
        return entity.label if entity.label in self._known_labels else "DISO"


class Hit(NamedTuple):
    """A cue on a range of tokens, with the labels of the entities that it can mark."""

    first: int
    stop: int
    cue: Cue
    labels: frozenset[str]


@dataclass
class Scene:
    """`Scene.of` places the entities, and `CueFinder` the rest. From then on it is only read."""

    tokens: Tokens
    vocabulary: ContextVocabulary
    opening: defaultdict[int, list[Entity]] = field(default_factory=lambda: defaultdict(list))
    closing: defaultdict[int, list[Entity]] = field(default_factory=lambda: defaultdict(list))
    extents: dict[Entity, tuple[int, int]] = field(default_factory=dict)  # each entity's range of tokens
    covered: set[int] = field(default_factory=set)  # tokens of entities, which cost a cue no reach
    in_term: set[int] = field(default_factory=set)  # tokens of entities whose words are not cues

    hits: list[Hit] = field(default_factory=list)
    hit_at: dict[tuple[str, int], Hit] = field(default_factory=dict)  # by attribute and each of the cue's tokens
    # By the token where a terminator starts, the marks that it ends.
    stops: defaultdict[int, set[str]] = field(default_factory=lambda: defaultdict(set))
    pauses: defaultdict[int, set[str]] = field(default_factory=lambda: defaultdict(set))
    firm_stops: defaultdict[int, set[str]] = field(default_factory=lambda: defaultdict(set))

    @classmethod
    def of(cls, tokens: Tokens, entities: Iterable[Entity], vocabulary: ContextVocabulary) -> "Scene":
        scene = cls(tokens, vocabulary)
        for entity in entities:
            first, stop = scene.extents[entity] = tokens.covering(entity.start, entity.end)
            scene.opening[first].append(entity)
            scene.closing[stop - 1].append(entity)
            if entity.label not in vocabulary.transparent:
                scene.covered.update(range(first, stop))
            if entity.label in vocabulary.terms and stop - first > 1:
                scene.in_term.update(range(first, stop))
        return scene

    def opens(self, i: int, labels: Collection[str]) -> bool:
        return any(self.vocabulary.kind(entity) in labels for entity in self.opening.get(i, ()))

    def entity_stops(self, labels: Collection[str], i: int) -> list[int]:
        """The token after each entity that opens at this one, and has one of the `labels` if there are any."""
        return [self.extents[entity][1] for entity in self.opening.get(i, ()) if not labels or entity.label in labels]

    def is_assertion_cue(self, i: int) -> bool:
        """Whether a rule or a model takes this token for a negation, a doubt or the like."""
        hit = self.hit_at.get(("Assertion", i))
        return hit.cue.marks != "nothing" if hit else self.opens(i, CUE_LABELS)

    def starts_afresh(self, i: int) -> bool:
        """Whether a finding with a capital follows a bullet or another finding, as when a line break was lost."""
        words, conditions = self.tokens.words, self.vocabulary.conditions
        if not (i in self.opening and words[i].istitle() and len(words[i]) > 3):
            return False
        if i > 1 and words[i - 1] == "-" and self.tokens.gaps[i - 1] == Gap.SPACE and words[i - 2].islower():
            return self.opens(i, conditions)
        return (
            i - 1 in self.closing
            and not words[i - 1].istitle()
            and self.opens(i, conditions)
            and any(entity.label in conditions for entity in self.closing[i - 1])
        )
