"""Ask a model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from medner.document import Document, Entity, Relation
from medner.draft import Draft, Opinion
from medner.text.tokens import Tokens


class Found(Protocol):
    @property
    def entities(self) -> list[Entity]: ...

    @property
    def relations(self) -> list[Relation]: ...


class Recognises(Protocol):
    def __call__(self, texts: Sequence[tuple[Document, Tokens]]) -> Sequence[Found]: ...


@dataclass(frozen=True)
class ModelStage:
    """Add one model's entities, attributes and relations to each draft's opinions.

    >>> from medner import annotate
    >>> annotate("Niega fiebre.").labelled("DISO")[0].why["entity"]
    Reason(stage='model', rule='es-default', cue=None)
    """

    recognise: Recognises
    labels: frozenset[str]
    judged: frozenset[str]
    fingerprint: str
    weight: float = 1.0

    def __call__(self, drafts: Sequence[Draft]) -> None:
        results = self.recognise([(draft.doc, draft.tokens) for draft in drafts])
        for draft, found in zip(drafts, results, strict=True):
            draft.opinions.append(Opinion(found.entities, found.relations, self.labels, self.judged, self.weight))
