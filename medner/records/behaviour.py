"""What patients do with their drugs, and what the drugs do to them."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import product

from medner.document import Document, Entity
from medner.formats.frames import mention
from medner.labels import HAS
from medner.records.facts import Record, first_text

BEHAVIOUR, ACTION = "Behaviour", "Action"
HAS_DRUG, HAS_NEW_DRUG, HAS_EFFECT, HAS_DOSE = "Has_Drug", "Has_New_Drug", "Has_Effect", HAS["Dose"]


def behaviour(doc: Document) -> Iterator[Record]:
    """A row for each action, drug and effect. The codes are the drug's."""
    tails: defaultdict[tuple[Entity, str], list[Entity]] = defaultdict(list)
    for relation in doc.relations:
        tails[relation.head, relation.label].append(relation.tail)
    for event in doc.labelled(BEHAVIOUR):
        slots: list[list[Entity | None]] = [
            [*tails[event, name]] or [None] for name in (HAS_DRUG, HAS_NEW_DRUG, HAS_EFFECT)
        ]
        for drug, new_drug, effect in product(*slots):
            if about := drug or new_drug:
                coded = mention(about, "drug")
                yield mention(event, "trigger") | {
                    "system": coded["system"],
                    "code": coded["code"],
                    "action": event.attributes.get(ACTION),
                    "status": event.attributes.get("Status"),
                    "source": event.attributes.get("Source", "Writer"),
                    "drug": drug and drug.text,
                    "new_drug": new_drug and new_drug.text,
                    "dose": first_text(tails[event, HAS_DOSE]),
                    "effect": effect and effect.text,
                }
