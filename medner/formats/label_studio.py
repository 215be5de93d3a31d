"""Label Studio tasks, with medner's annotations as predictions."""

from collections.abc import Iterable, Mapping
from typing import Any
from xml.sax.saxutils import quoteattr

from medner.document import Document, Entity, Relation
from medner.errors import MednerError
from medner.formats.reading import SHIFTED, ParsedDocument
from medner.text.utf16 import Utf16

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


def read_task(reading: ParsedDocument, task: Mapping[str, Any]) -> None:
    """A task's latest annotation, or else its prediction."""
    doc, data = reading.doc, task["data"]
    name = data.get("document", task.get("id"))
    doc.id = None if name is None else str(name)
    doc.text = data[_TEXT] if _TEXT in data else max((v for v in data.values() if isinstance(v, str)), key=len)
    if not isinstance(doc.text, str):
        raise TypeError
    regions: dict[str | None, list[Entity]] = {}
    utf16 = Utf16(doc.text)
    for result in sorted(_latest_results(reading, task), key=lambda result: result["type"] != "labels"):
        value = result.get("value", {})
        if result["type"] == "labels" and value["labels"]:
            span = _span(doc, value, utf16)
            regions[result.get("id")] = [doc.entity(str(label), [span]) for label in value["labels"]]
            doc.entities += regions[result.get("id")]
        elif result["type"] == "choices" and result.get("id") in regions and value["choices"]:
            reading.left_out["second values of an attribute"] += len(value["choices"][1:])
            for entity in regions[result["id"]]:
                entity.attributes[result["from_name"]] = str(value["choices"][0])
        elif result["type"] == "relation" and result.get("labels"):
            ends = [regions[result["from_id"]][0], regions[result["to_id"]][0]]
            head, tail = ends[::-1] if result.get("direction") == "left" else ends
            doc.relations += [Relation(str(label), head, tail) for label in result["labels"]]
        else:
            reading.left_out["results that are no labelled span, attribute or relation"] += 1
    doc.settle()


def _latest_results(reading: ParsedDocument, task: Mapping[str, Any]) -> list[dict[str, Any]]:
    made = [item for item in task.get("annotations") or task.get("completions") or [] if not item.get("was_cancelled")]
    reading.left_out["earlier annotations of a task"] += len(made[1:])
    versions = made or [item for item in task.get("predictions") or [] if isinstance(item, dict)]
    return list(versions[-1]["result"]) if versions else []


def _span(doc: Document, value: Mapping[str, Any], utf16: Utf16) -> tuple[int, int]:
    """Older versions count UTF-16 units, and a region's own text may have its line breaks escaped."""
    given, surface = (value["start"], value["end"]), value.get("text")
    for start, end in (given, map(utf16.points, given)):
        if surface is None or _words(surface) == _words(doc.text[start:end]):
            return start, end
    raise MednerError(f"the region at {int(given[0])}-{int(given[1])}: {SHIFTED}")


def _words(text: str) -> list[str]:
    return text.replace("\\n", " ").split()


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
