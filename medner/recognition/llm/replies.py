"""Turn a model's replies into entities and relations, keeping only what the text and the task bear out."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from medner.document import Document, Entity, Reason, Relation
from medner.errors import EndpointError
from medner.labels import UNMARKED_VALUES
from medner.recognition.llm.locating import Quote, locate
from medner.recognition.llm.task import NO_VALUE, Task
from medner.recognition.llm.windows import TextWindow

OUTSIDE_TASK, BAD_RELATION = "mentions with an unknown label or value", "relations that do not fit"


@dataclass
class WindowFindings:
    """What the replies about one window come to."""

    task: Task
    doc: Document
    window: TextWindow
    why: Reason
    entities: list[Entity] = field(default_factory=list)
    relations: list[Relation] = field(default_factory=list)
    dropped: Counter[str] = field(default_factory=Counter)

    @property
    def text(self) -> str:
        return self.doc.text[self.window.start : self.window.end]

    def add_entities(self, reply: Any) -> dict[str, Entity]:
        """Returns them by the ids that the reply gave them, where an id names just one."""
        usable = []
        for item in _items(reply, "entities", "text", "label"):
            label, attributes = _spelt(item["label"], self.task.labels), self._attributes(item)
            if label and attributes is not None:
                usable.append((Quote(item["text"], str(item.get("context") or ""), label), attributes, item.get("id")))
            else:
                self.dropped[OUTSIDE_TASK] += 1
        named, uses = {}, Counter(str(id) for _, _, id in usable)
        places = locate(self.text, [quote for quote, _, _ in usable])
        for (quote, attributes, id), place in zip(usable, places, strict=True):
            if isinstance(place, str):
                self.dropped[place] += 1
                continue
            kept = {name: value for name, value in attributes.items() if self.task.kept_value(name, quote.label, value)}
            offsets = (self.window.start + place[0], self.window.start + place[1])
            why = dict.fromkeys(["entity", *kept], self.why)
            self.entities.append(self.doc.entity(quote.label, [offsets], attributes=kept, why=why))
            if uses[str(id)] == 1:
                named[str(id)] = self.entities[-1]
        self.entities.sort(key=lambda entity: (entity.start, -entity.end))
        return named

    def _attributes(self, item: dict[str, Any]) -> dict[str, str] | None:
        """None if a value is unknown: it may be the model's own word for a denial."""
        attributes = {}
        for name, attribute in self.task.attributes.items():
            known = [*attribute.values, NO_VALUE, UNMARKED_VALUES.get(name, NO_VALUE)]
            if (value := _spelt(str(item.get(name) or NO_VALUE), known)) is None:
                return None
            attributes[name] = value
        return attributes

    def add_relations(self, reply: Any, named: Mapping[str, Entity]) -> None:
        for item in _items(reply, "relations", "label"):
            label = _spelt(item["label"], self.task.relations) or ""
            head, tail = named.get(str(item.get("head"))), named.get(str(item.get("tail")))
            if head and tail and head is not tail and self.task.allows(label, head.label, tail.label):
                self.relations.append(Relation(label, head, tail))
            else:
                self.dropped[BAD_RELATION] += 1


def _items(reply: Any, key: str, *fields: str) -> list[dict[str, Any]]:
    items = reply.get(key) if isinstance(reply, dict) else None
    if isinstance(items, list) and all(
        isinstance(item, dict) and all(isinstance(item.get(name), str) for name in fields) for item in items
    ):
        return items
    raise EndpointError(f"the LLM's reply has no well-formed list of {key}; use a server that supports JSON schemas")


def _spelt(word: str, names: Iterable[str]) -> str | None:
    """The name that `word` is, in any case."""
    return min((name for name in names if name.casefold() == word.strip().casefold()), key=word.__ne__, default=None)
