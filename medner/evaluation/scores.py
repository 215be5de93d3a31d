"""Strict scores of predictions against a reference."""

from collections import defaultdict
from collections.abc import Container, Hashable, Iterable, Sequence
from dataclasses import dataclass

from medner.document import Document, Entity
from medner.errors import MednerError

TASKS = ("entities", "attributes", "relations", "concepts")


@dataclass
class Tally:
    hits: int = 0
    predicted: int = 0
    gold: int = 0

    @property
    def precision(self) -> float:
        return self.hits / max(self.predicted, 1)

    @property
    def recall(self) -> float:
        return self.hits / max(self.gold, 1)

    @property
    def f1(self) -> float:
        return 2 * self.hits / max(self.predicted + self.gold, 1)


Scores = dict[str, Tally]  # by task, and by "task/label"
_Items = set[tuple[str, Hashable]]


def paired(gold: Sequence[Document], predicted: Sequence[Document]) -> list[Document]:
    """The prediction with each reference's id. A missing one counts as finding nothing."""
    by_id = {doc.id: doc for doc in predicted}
    if not any(doc.id in by_id for doc in gold):
        raise MednerError("no prediction has the name of a reference document")
    pairs = [by_id.get(doc.id) or Document(doc.text, doc.id) for doc in gold]
    for number, (reference, prediction) in enumerate(zip(gold, pairs, strict=True), 1):
        if reference.text != prediction.text:
            raise MednerError(
                f"the text of document {number} differs between reference and prediction", f"It is {reference.id}."
            )
    return pairs


def score(gold: Sequence[Document], predicted: Iterable[Document], labels: Container[str] | None = None) -> Scores:
    """An entity is right if its label and fragments are; an attribute or relation, if its entities are too.

    Concepts are the first code of each rightly found entity, in the reference's code systems. Attributes that the
    reference never uses are not scored. With `labels`, other entities are left out on both sides.
    """
    names = {name for doc in gold for entity in doc.entities for name in entity.attributes}
    scores: defaultdict[str, Tally] = defaultdict(Tally)
    for reference, prediction in zip(gold, predicted, strict=True):
        for task, wanted, found in zip(
            TASKS, _items(reference, names, labels), _items(prediction, names, labels), strict=False
        ):
            for count, items in (("hits", wanted & found), ("gold", wanted), ("predicted", found)):
                for label, _ in items:
                    for tally in (scores[task], scores[f"{task}/{label}"]):
                        setattr(tally, count, getattr(tally, count) + 1)
        _score_concepts(reference, prediction, scores)
    return {
        name: scores[name]
        for name in sorted(scores, key=lambda name: ("/" in name, TASKS.index(name.partition("/")[0]), name))
    }


def _key(entity: Entity) -> Hashable:
    return entity.label, entity.fragments


def _items(doc: Document, names: set[str], labels: Container[str] | None) -> tuple[_Items, _Items, _Items]:
    kept = {entity for entity in doc.entities if labels is None or entity.label in labels}
    return (
        {(entity.label, entity.fragments) for entity in kept},
        {
            (value or name, _key(entity))
            for entity in kept
            for name, value in entity.attributes.items()
            if name in names
        },
        {(r.label, (_key(r.head), _key(r.tail))) for r in doc.relations if r.head in kept and r.tail in kept},
    )


def _score_concepts(reference: Document, prediction: Document, scores: defaultdict[str, Tally]) -> None:
    found = {_key(entity): entity for entity in prediction.entities}
    for key, entity in {_key(entity): entity for entity in reference.entities if entity.concepts}.items():
        if key in found:
            right = {(concept.system, concept.code) for concept in entity.concepts}
            best = [(c.system, c.code) for c in found[key].concepts if any(c.system == system for system, _ in right)][
                :1
            ]
            tally = scores["concepts"]
            tally.gold, tally.predicted, tally.hits = (
                tally.gold + 1,
                tally.predicted + len(best),
                tally.hits + len(right.intersection(best)),
            )
