"""The task file: what to ask a language model for, and how. docs/llm.md describes every key."""

import re
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar

import msgspec
from msgspec import Meta

from medner.disk import Toml
from medner.errors import MednerError
from medner.labels import UNMARKED_VALUES
from medner.validation import checked

NO_VALUE = "none"  # how a reply says that an attribute does not apply

Definition = TypeVar("Definition")
_NAME = re.compile(r"\w[\w-]*")  # one word, since BRAT separates its fields with spaces
_REPLY_FIELDS = {"id", "text", "context", "label", "entity", "value"}
_OWN_PARAMETERS = {"model", "messages", "stream", "n"}
_NOT_WORDING = ("examples", "max_tokens", "concurrency", "retries", "timeout")


def _between(least: int, most: int) -> Meta:
    return Meta(ge=least, le=most, description=f"a whole number from {least} to {most}")


@dataclass(frozen=True)
class Label:
    means: str
    like: str = "DISO"  # whose context rules apply, if the label is not one of medner's


@dataclass(frozen=True, kw_only=True)
class Attribute:
    means: str = ""
    values: Annotated[dict[str, str], Meta(min_length=1, description="a table of values, each with its meaning")]
    labels: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class RelationKind:
    means: str
    heads: list[str] = field(default_factory=list)
    tails: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Task:
    labels: Annotated[dict[str, Label], Meta(min_length=1, description="a table of one label or more")]
    attributes: dict[str, Attribute] = field(default_factory=dict)
    relations: dict[str, RelationKind] = field(default_factory=dict)
    instructions: str = ""
    examples: str = ""
    shots: Annotated[int, _between(1, 50)] = 3
    two_steps: bool = False
    window: Annotated[int, _between(100, 100_000)] = 1000
    request: dict[str, Any] = field(default_factory=dict)
    max_tokens: Annotated[int, Meta(ge=1, description="a whole number above 0")] = 2000
    concurrency: Annotated[int, _between(1, 256)] = 4
    retries: Annotated[int, _between(0, 10)] = 2
    timeout: Annotated[float, Meta(gt=0, le=3600, description="a number of seconds above 0, up to 3600")] = 300

    def with_context(self) -> Self:
        """Also ask whether each mention is true, and of whom, for when no rule will tell."""
        return replace(self, attributes=_CONTEXT | self.attributes)

    def wording(self) -> str:
        """All that decides a reply. Raising a limit is no reason to pay for finished notes again."""
        fields = {name: value for name, value in asdict(self).items() if name not in _NOT_WORDING}
        return msgspec.json.encode(fields).decode()

    def kept_value(self, name: str, label: str, value: str) -> bool:
        """Whether an entity with this label carries the value, rather than saying it by lacking the attribute."""
        attribute = self.attributes[name]
        return (
            value in attribute.values and value != UNMARKED_VALUES.get(name) and label in (attribute.labels or [label])
        )

    def allows(self, relation: str, head: str, tail: str) -> bool:
        link = self.relations.get(relation)
        return link is not None and head in (link.heads or [head]) and tail in (link.tails or [tail])


_CONTEXT = {
    "Assertion": Attribute(
        values={"Negated": "denied or absent", "Speculated": "only suspected", "Hypothetical": "only a possibility"}
    ),
    "Subject": Attribute(values={"Family_member": "about a relative", "Other": "about someone else, not the patient"}),
}


def read_task(path: Path) -> Task:
    file = Toml(path)
    definitions = {
        **_definitions(file, "labels", Label),
        **_definitions(file, "attributes", Attribute),
        **_definitions(file, "relations", RelationKind),
    }
    task = checked(Task, file | definitions, file, noun="task")
    _check_names(task, file)
    return task


def _definitions(file: Toml, table: str, kind: type[Definition]) -> dict[str, dict[str, Definition]]:
    """One of the file's tables, if it is there. `NAME = "text"` is short for `NAME = { means = "text" }`."""
    if not isinstance(file.get(table), dict):
        return {}
    start, definitions = file.lines_of(table)[0], {}
    for name, written in file[table].items():
        fields = written if isinstance(written, dict) else {"means": written}
        line = file.lines_of(f"{table}.{name}", file.lines_of(name, start)[0])[0]
        definitions[name] = checked(kind, fields, file, line, noun=table.removesuffix("s"))
    return {table: definitions}


def _check_names(task: Task, file: Toml) -> None:
    values = [value for attribute in task.attributes.values() for value in attribute.values]
    for name in (*task.labels, *task.attributes, *task.relations, *values):
        if not _NAME.fullmatch(name):
            raise MednerError(f"{file.path}: {name!r} cannot be a name; write one word of letters, digits, '_' and '-'")
    named = [label for attribute in task.attributes.values() for label in attribute.labels]
    named += [label for relation in task.relations.values() for label in relation.heads + relation.tails]
    if unknown := [label for label in named if label not in task.labels]:
        raise MednerError(f"{file.path}: {unknown[0]} is not one of the [labels]")
    if taken := _REPLY_FIELDS & task.attributes.keys():
        raise MednerError(f"{file.path}: an attribute cannot be named {min(taken)}")
    if taken := _OWN_PARAMETERS & task.request.keys():
        raise MednerError(f"{file.path}: [request] cannot set {min(taken)}")
