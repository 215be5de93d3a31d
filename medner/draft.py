"""A document on its way through the pipeline, and what a stage is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol, Self

from medner.document import Document, Entity, Relation
from medner.errors import MednerError
from medner.rules.schema import Heading, Trust
from medner.text.tokens import Tokens

RESULTS = "results"  # the name of the stage that reads tests and their values


class Opinion(NamedTuple):
    """What one model found. It can find only its `labels`, and gives attributes only to those `judged`."""

    entities: list[Entity]
    relations: list[Relation]
    labels: frozenset[str]
    judged: frozenset[str]
    weight: float
    prompted: bool = False  # a language model that was asked, not one trained for the task


class ProposedEntity(NamedTuple):
    """An entity that a lexicon or a rule puts forward. An empty label leaves the label to the model."""

    entity: Entity
    trust: Trust


@dataclass
class Draft:
    """A document on its way through the stages, with what they hand on to each other."""

    doc: Document
    tokens: Tokens
    opinions: list[Opinion] = field(default_factory=list)
    terms: list[ProposedEntity] = field(default_factory=list)
    patterns: list[ProposedEntity] = field(default_factory=list)
    judged: set[Entity] = field(default_factory=set)  # entities whose attributes a model has weighed
    ruled: set[Entity] = field(default_factory=set)  # entities whose `Assertion` a rule has decided
    in_lexicon: set[Entity] = field(default_factory=set)  # entities that a lexicon found and no model did
    vouched: set[Entity] = field(default_factory=set)  # the user's own terms, which no shipped list may change
    stated: set[tuple[Entity, str]] = field(default_factory=set)  # the attributes that the user's stages set
    ambiguous: set[Entity] = field(default_factory=set)  # short forms whose sense is not known, and so get no code
    results: dict[Entity, tuple[int, int]] = field(default_factory=dict)  # those read by rule, and their tests' spans
    headings: list[Heading] = field(default_factory=list)  # the rule behind each of `doc.sections`
    failure: MednerError | None = None  # why a model could not read it

    def __post_init__(self) -> None:
        self.doc.sentences = [self.tokens.offsets(*sentence) for sentence in self.tokens.sentences]

    @classmethod
    def reopened(cls, doc: Document, tokens: Tokens) -> Self:
        """The draft of a finished document, with what its derived stages need. A saved one has that only in `why`."""
        found_by = {entity: entity.why["entity"] for entity in doc.entities if "entity" in entity.why}
        results = {entity: why.cue for entity, why in found_by.items() if why.stage == RESULTS and why.cue}
        return cls(doc, tokens, results=results)


class Stage(Protocol):
    """Holds loaded resources, and keeps no state between documents."""

    def __call__(self, draft: Draft) -> None: ...


class Step(NamedTuple):
    """A stage under its name. A `derived` one only works out what follows from the entities and relations, so it
    runs again after they were corrected. One that `sets_values` reads no attribute or code."""

    name: str
    run: Stage
    derived: bool = False
    sets_values: bool = False


class Model(Protocol):
    """Adds its opinion to several drafts at once, so that a GPU can batch them."""

    def __call__(self, drafts: Sequence[Draft]) -> None: ...


class Inventory(NamedTuple):
    """Everything that a pipeline can output."""

    labels: frozenset[str]
    attributes: Mapping[str, frozenset[str]]
    relations: frozenset[str]

    def joined(self, other: "Inventory") -> "Inventory":
        more = {name: values.union(self.attributes.get(name, ())) for name, values in other.attributes.items()}
        return Inventory(self.labels | other.labels, {**self.attributes, **more}, self.relations | other.relations)
