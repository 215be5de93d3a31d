"""Join the models' opinions."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from medner.document import Entity, Fragments, Relation
from medner.draft import Draft, Opinion
from medner.text.attribute_spans import fold_attribute_spans
from medner.text.spans import SpanIndex

_Key = tuple[str, Fragments]


def vote(draft: Draft) -> None:
    """Keep what at least half of the weight agrees on, counting only the models that know the label.

    Of two overlapping entities with one label, the one with more votes stays.

    >>> from medner.document import Document
    >>> from medner.rules.loading import load_segmenter
    >>> doc, labels = Document("tos seca"), frozenset({"DISO"})
    >>> draft = Draft(doc, load_segmenter("es")(doc.text))
    >>> for end, weight in ((3, 0.7), (8, 0.9)):
    ...     draft.opinions.append(Opinion([doc.entity("DISO", [(0, end)])], [], labels, labels, weight))
    >>> vote(draft)
    >>> doc.entities
    [Entity(DISO 0:8 'tos seca')]
    """
    doc, opinions = draft.doc, draft.opinions
    if len(opinions) == 1:
        doc.entities, doc.relations = opinions[0].entities, opinions[0].relations
        draft.judged = {entity for entity in doc.entities if entity.label in opinions[0].judged}
        return
    ballots: defaultdict[_Key, list[tuple[Opinion, Entity]]] = defaultdict(list)
    for opinion in opinions:
        for entity in opinion.entities:
            ballots[_key(entity)].append((opinion, entity))
    shares = {
        key: _weight(opinion for opinion, _ in votes) / _weight(o for o in opinions if key[0] in o.labels)
        for key, votes in ballots.items()
    }
    index, elected = SpanIndex(), {}
    for key in sorted(ballots, key=lambda key: (-shares[key], -max(entity.score for _, entity in ballots[key]), key)):
        entity = ballots[key][0][1]
        if shares[key] >= 0.5 and all(
            other.label != entity.label for other in index.overlapping(entity.start, entity.end)
        ):
            index.add(entity)
            elected[key] = entity
            entity.score = round(shares[key] * max(found.score for _, found in ballots[key]), 3)
            if judges := [(opinion, found) for opinion, found in ballots[key] if entity.label in opinion.judged]:
                _elect_attributes(entity, judges)
                draft.judged.add(entity)
    doc.entities = list(elected.values())
    fold_attribute_spans(doc)  # a tagger gives "Negated" as a label

    doc.relations += _elect_relations(opinions, elected)


def _elect_relations(opinions: list[Opinion], elected: dict[_Key, Entity]) -> Iterator[Relation]:
    """The voters on a relation are the models that judge its head's label, and any other that found it."""
    links: defaultdict[tuple[str, _Key, _Key], list[Opinion]] = defaultdict(list)
    for opinion in opinions:
        for relation in opinion.relations:
            links[relation.label, _key(relation.head), _key(relation.tail)].append(opinion)
    for (label, head, tail), holders in links.items():
        voters = (opinion for opinion in opinions if head[0] in opinion.judged or any(opinion is o for o in holders))
        share = _weight(holders) / _weight(voters)
        if share >= 0.5 and head in elected and tail in elected:
            yield Relation(label, elected[head], elected[tail], round(share, 3))


def _key(entity: Entity) -> _Key:
    return entity.label, entity.fragments


def _weight(opinions: Iterable[Opinion]) -> float:
    return sum(opinion.weight for opinion in opinions)


def _elect_attributes(entity: Entity, judges: list[tuple[Opinion, Entity]]) -> None:
    """A tie keeps the attribute, since a wrongly affirmed finding does the most harm."""
    attributes = {}
    for name in dict.fromkeys(name for _, found in judges for name in found.attributes):
        holders = [(opinion, found) for opinion, found in judges if name in found.attributes]
        if 2 * _weight(opinion for opinion, _ in holders) >= _weight(opinion for opinion, _ in judges):
            attributes[name] = Counter(found.attributes[name] for _, found in holders).most_common(1)[0][0]
            entity.why[name] = holders[0][1].why[name]
    entity.attributes = attributes
    entity.why = {aspect: why for aspect, why in entity.why.items() if aspect == "entity" or aspect in attributes}
