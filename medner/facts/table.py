"""How a table of facts is declared: its name, the type of its rows, and what builds them."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from types import NoneType, UnionType
from typing import Any, Generic, TypedDict, TypeVar, cast, get_args, get_origin, get_type_hints

from medner.document import Document, Entity
from medner.facts.index import NoteIndex
from medner.rules.schema import RuleBook

Row = TypeVar("Row", bound=Mapping[str, object], covariant=True)


class MentionRow(TypedDict):
    """The columns that say which entity a row is about, and how far it is true of the patient."""

    entity: str
    system: str | None
    code: str | None
    affirmed: bool
    assertion: str
    subject: str
    section: str | None


def mention(entity: Entity) -> MentionRow:
    concept = entity.concepts[0] if entity.concepts else None
    return {
        "entity": entity.id,
        "system": concept.system if concept else None,
        "code": concept.code if concept else None,
        "affirmed": entity.affirmed,
        "assertion": entity.attributes.get("Assertion", "Affirmed"),
        "subject": entity.attributes.get("Subject", "Patient"),
        "section": entity.section,
    }


def column_types(row: type) -> dict[str, type]:
    """A TypedDict's columns in the order that they are shown, each `str`, `int`, `float`, `bool` or `list`.

    A row about a mention shows its own first column, which holds the mention's words, straight after `entity`.
    """
    types = {name: _plain_type(hint) for name, hint in get_type_hints(row).items()}
    if list(types)[: len(MentionRow.__required_keys__)] == list(get_type_hints(MentionRow)):
        words = list(types)[len(MentionRow.__required_keys__)]
        return {"entity": str, words: types[words]} | types
    return types


def _plain_type(hint: Any) -> type:
    if isinstance(hint, UnionType):
        hint = next(option for option in get_args(hint) if option is not NoneType)
    plain: type = get_origin(hint) or hint
    return plain if plain in (int, float, bool, list) else str


@dataclass(frozen=True)
class Table(Generic[Row]):
    """One of `doc.records`. Every format takes its columns and their types from `row`, a TypedDict.

    `builder` is called once with the language's rules, and returns the function that gives a note's rows.
    """

    name: str
    row: type[Row]
    builder: Callable[[RuleBook], Callable[[NoteIndex], Iterable[Row]]]

    @staticmethod
    def of(
        name: str, row: type, rows: Callable[[Document], Iterable[Mapping[str, object]]] | None = None
    ) -> "AnyTable":
        """A user's table. `rows` is given the finished document; without it, the user's stage fills the table."""
        build = rows or (lambda doc: doc.records.get(name, ()))
        return Table(name, row, lambda book: lambda note: build(note.doc))

    @cached_property
    def columns(self) -> dict[str, type]:
        return column_types(self.row)

    def rows_of(self, doc: Document) -> list[Row]:
        """The rows that a document has in this table. They are the document's own, not copies."""
        return cast(list[Row], doc.records.get(self.name, []))


AnyTable = Table[Mapping[str, object]]
