"""Reconcile the model's relations with the regimens that were read."""

from collections.abc import Mapping, Sequence

from medner.document import Entity, Relation
from medner.labels import HAS
from medner.values.regimens.drugs import Drug

# For each detail that was read, the drugs whose it is. A dose that a change replaced has none.
Owners = Mapping[Entity, Sequence[Drug]]


def reconciled(relations: Sequence[Relation], drugs: Sequence[Drug], owners: Owners) -> list[Relation]:
    """The model's relations that the reading does not contradict, and one from each drug to each of its details."""
    drug_at = {drug.entity: drug for drug in drugs}
    kept = [relation for relation in relations if _stands(relation, drug_at.get(relation.head), owners)]
    linked = {(relation.head, relation.tail) for relation in kept}
    for detail, its_drugs in owners.items():
        heads = dict.fromkeys(drug.entity for drug in its_drugs)
        kept += [Relation(HAS[detail.label], head, detail) for head in heads if (head, detail) not in linked]
    return kept


def _stands(relation: Relation, drug: Drug | None, owners: Owners) -> bool:
    """`drug` is the relation's head, if that is a drug."""
    detail = relation.tail
    if detail in owners:
        return relation.label == HAS[detail.label] and _may_share(relation.head, drug, owners[detail])
    if drug is None:
        return True
    if detail.label in ("Form", "Route", "Duration"):  # past the next drug, only if it has no regimen of its own
        return not drug.has("Dose") or drug.is_last_before(detail) or detail.start < drug.entity.end
    return detail.label not in ("Dose", "Frequency") or _may_add(drug, detail)


def _may_share(head: Entity, drug: Drug | None, owners: Sequence[Drug]) -> bool:
    """Whether `head` may have a detail that was read as its `owners`'. A may, in "A y B cada 8 h"."""
    if any(head.overlaps(owner.entity) for owner in owners):
        return True
    if drug is None:
        return head.label == "PROC"
    if not owners or drug.details:
        return False
    owner = owners[0]
    return head.start < owner.entity.start and not owner.has("Dose")  # a schedule after a dose is that drug's alone


def _may_add(drug: Drug, detail: Entity) -> bool:
    """Whether a drug may have a dose or a frequency that only the model saw."""
    if drug.barred is not None and detail.start >= drug.barred:
        return False
    if detail.end <= drug.entity.start and drug.has("Dose"):
        return False  # it ends the item before, whose drug was missed
    if not drug.has(detail.label):
        return True
    # A second dose that the grammar could not place must stay, since it puts the daily dose in doubt.
    return detail.label == "Dose" and detail.value is not None and drug.is_last_before(detail)
