"""The part of a row's `state` that drugs and procedures share."""

from collections.abc import Mapping

from medner.document import Entity
from medner.labels import CRITERIA_SECTIONS


def unrealised_state(entity: Entity, by_assertion: Mapping[str, str]) -> str | None:
    """Why this was not given to the patient, or done to them. None if the note gives no such reason."""
    attributes = entity.attributes
    if entity.section in CRITERIA_SECTIONS:
        return "criterion"
    if "Subject" in attributes:
        return "someone_else"
    if "Assertion" in attributes:
        return by_assertion.get(attributes["Assertion"], "uncertain")
    return "planned" if attributes.get("Status") == "Future" else None
