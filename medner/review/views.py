"""A note as the page shows it."""

from typing import Any, TypedDict

from medner.config import Config
from medner.document import Document, Entity
from medner.review.findings import Finding, findings
from medner.review.states import states_for, whose


class View(TypedDict):
    document: dict[str, Any]
    findings: list[Finding]
    states: dict[str, tuple[str, str]]  # of each entity: its state, and whose it is
    changed: str | None  # the entity that was just corrected


def view(config: Config, doc: Document, changed: Entity | None = None) -> View:
    states = states_for(config, doc.lang)
    return {
        "document": doc.to_dict(),
        "findings": findings(doc, states),
        "states": {entity.id: (states.of(entity), whose(entity)) for entity in doc.entities},
        "changed": changed.id if changed else None,
    }
