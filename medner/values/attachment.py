"""Tie doses, frequencies, results and dates to what they describe."""

from collections import defaultdict
from dataclasses import dataclass

from medner.document import Entity, Relation
from medner.draft import Draft
from medner.labels import DRUG_DETAILS, EVENTS, HAS, MEASURABLE
from medner.text.tokens import Gap, Tokens

_OWNERS = {**dict.fromkeys(DRUG_DETAILS, ("CHEM",)), "Result_or_Value": MEASURABLE, "Date": EVENTS}
_OWNERS_BY_RULE = _OWNERS | {"Duration": ("CHEM", "DISO")}
_MOST_BETWEEN = 3  # tokens


@dataclass(frozen=True)
class Attachment:
    """A detail that the model left loose joins the entity whose run of details it continues.

    In "enalapril 10 mg cada 12 h y metformina 850 mg", each dose has one drug: where the model
    gives a drug's detail to a second drug that has its own, that relation goes. `joiners` tie a
    dose to the drug after it ("500 mg de amoxicilina").

    Where no model gives relations, a disorder has its duration too, and a run of details that leads
    up to an entity is that entity's: "2 g IV ceftriaxone", "a 3-day history of cough".

    >>> from medner import load
    >>> [(link.head.text, link.tail.text) for link in load(model="none")("Asma durante 3 años.").relations]
    [('Asma', '3 años')]
    """

    joiners: frozenset[str]

    def __call__(self, draft: Draft) -> None:
        doc = draft.doc
        owners = self._owners(draft)
        provided = {(owner, detail.label) for detail, owner in owners.items()}
        heads = defaultdict(list)
        relations = []
        for relation in doc.relations:
            head, detail = relation.head, relation.tail
            owner = owners.get(detail)
            second_drug = owner and owner.label == head.label == "CHEM" and not owner.overlaps(head)
            if second_drug and relation.label == HAS[detail.label] and (head, detail.label) in provided:
                continue
            relations.append(relation)
            heads[detail].append(head)
        for detail, owner in owners.items():
            dosing = detail.label in DRUG_DETAILS and detail.label != "Duration"
            if not heads[detail] or (dosing and not any(head.overlaps(owner) for head in heads[detail])):
                relations.append(Relation(HAS[detail.label], owner, detail))
        doc.relations = relations
        doc.settle()

    def _owners(self, draft: Draft) -> dict[Entity, Entity]:
        tokens = draft.tokens
        relevant, reached = [], 0
        for entity in draft.doc.entities:
            if (entity.label in _OWNERS or entity.label in MEASURABLE + EVENTS) and entity.start >= reached:
                relevant.append((entity, *tokens.covering(entity.start, entity.end)))
                reached = entity.end
        by_rule = not any(opinion.judged for opinion in draft.opinions)
        allowed = _OWNERS_BY_RULE if by_rule else _OWNERS
        owners = self._leading(tokens, relevant) if by_rule else {}
        current, run_stop = None, 0
        for place, (entity, first, stop) in enumerate(relevant):
            if entity.label not in _OWNERS or entity in owners:
                current = owners.get(entity, entity)
            elif entity.label == "Dose" and (drug := self._drug_after(tokens, stop, relevant[place + 1 : place + 2])):
                owners[entity] = current = drug
            elif current and current.label in allowed[entity.label] and _close(tokens, run_stop, first, entity.label):
                owners[entity] = current
            else:
                current = None
            run_stop = stop
        return owners

    def _leading(self, tokens: Tokens, relevant: list[tuple[Entity, int, int]]) -> dict[Entity, Entity]:
        """A run that also follows straight on from a drug stays with that: "aspirin 81 mg metoprolol 25 mg"."""
        owners: dict[Entity, Entity] = {}
        for place, (owner, first, _) in enumerate(relevant):
            run: list[Entity] = []
            for before in range(place - 1, -1, -1) if owner.label in ("CHEM", "DISO") else ():
                entity, start, stop = relevant[before]
                joined = not run and first - stop <= _MOST_BETWEEN and " ".join(tokens.keys[stop:first]) in self.joiners
                if max(tokens.gaps[stop : first + 1], default=0) >= Gap.SHORT_LINE or not (joined or stop == first):
                    break
                if entity.label not in DRUG_DETAILS or owner.label not in _OWNERS_BY_RULE[entity.label]:
                    run = [] if entity.label == "CHEM" else run
                    break
                run.append(entity)
                first = start
            owners |= dict.fromkeys(run, owner)
        return owners

    def _drug_after(self, tokens: Tokens, stop: int, following: list[tuple[Entity, int, int]]) -> Entity | None:
        for entity, first, _ in following:
            if entity.label == "CHEM" and first == stop + 1 and tokens.keys[stop] in self.joiners:
                return entity
        return None


def _close(tokens: Tokens, stop: int, first: int, label: str) -> bool:
    between = tokens.keys[stop:first]
    barriers = {";"} if label in DRUG_DETAILS and label != "Duration" else {";", ","}
    return (
        len(between) <= _MOST_BETWEEN
        and barriers.isdisjoint(between)
        and all(gap < Gap.SENTENCE for gap in tokens.gaps[stop : first + 1])
    )
