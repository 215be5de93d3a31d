"""Label Studio tasks, with medner's annotations as predictions."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any
from xml.sax.saxutils import quoteattr

from medner.document import Document, Entity, Relation
from medner.errors import MednerError
from medner.text.files import read_text

_TEXT, _LABELS = "text", "label"


def to_task(doc: Document) -> dict[str, Any]:
    """A discontinuous entity becomes the span that covers it."""
    results: list[dict[str, Any]] = []
    for entity in doc.entities:
        span = {"start": entity.start, "end": entity.end, "text": entity.text}
        region = {"id": entity.id, "to_name": _TEXT}
        results.append(region | {"from_name": _LABELS, "type": "labels", "value": span | {"labels": [entity.label]}})
        for name, value in entity.attributes.items():
            results.append(region | {"from_name": name, "type": "choices", "value": span | {"choices": [value]}})
    results += [
        {"type": "relation", "from_id": r.head.id, "to_id": r.tail.id, "direction": "right", "labels": [r.label]}
        for r in doc.relations
    ]
    return {
        "data": {_TEXT: doc.text, "document": doc.id},
        "predictions": [{"model_version": "medner", "result": results}],
    }


def from_task(task: Mapping[str, Any]) -> Document:
    """A task's latest annotation, or else its prediction."""
    doc = Document(task["data"][_TEXT], task["data"].get("document"))
    versions = [item for item in task.get("annotations", []) if not item.get("was_cancelled")] or task.get(
        "predictions"
    )
    results = versions[-1]["result"] if versions else []
    regions: dict[str, Entity] = {}
    for result in sorted(results, key=lambda result: result["type"] != "labels"):
        value = result.get("value", {})
        if result["type"] == "labels":
            regions[result["id"]] = doc.entity(value["labels"][0], [(value["start"], value["end"])])
        elif result["type"] == "choices" and result.get("id") in regions:
            regions[result["id"]].attributes[result["from_name"]] = value["choices"][0]
        elif result["type"] == "relation" and result.get("labels"):
            ends = [regions[result["from_id"]], regions[result["to_id"]]]
            head, tail = ends[::-1] if result.get("direction") == "left" else ends
            doc.relations.append(Relation(result["labels"][0], head, tail))
    doc.entities = list(regions.values())
    doc.settle()
    return doc


def read_tasks(path: Path) -> list[Document]:
    text = read_text(path)
    try:
        return [from_task(task) for task in json.loads(text)]
    except (KeyError, TypeError, IndexError, ValueError):
        raise MednerError(f"{path} is not a Label Studio export in its JSON format") from None


def labelling_config(labels: Iterable[str], attributes: Mapping[str, Iterable[str]], relations: Iterable[str]) -> str:
    def options(tag: str, values: Iterable[str]) -> str:
        return "".join(f"<{tag} value={quoteattr(value)}/>" for value in sorted(values))

    choices = "".join(
        f'<Choices name={quoteattr(name)} toName="{_TEXT}" perRegion="true">'
        f"{options('Choice', attributes[name])}</Choices>\n"
        for name in sorted(attributes)
    )
    return (
        f"<View>\n<Relations>{options('Relation', relations)}</Relations>\n"
        f'<Labels name="{_LABELS}" toName="{_TEXT}">{options("Label", labels)}</Labels>\n'
        f'<Text name="{_TEXT}" value="${_TEXT}"/>\n{choices}</View>\n'
    )
