"""The corrections that a reviewer can make. Each names its entities by their ids in the document."""

from dataclasses import dataclass
from typing import Literal

from medner.review.states import State, Whose


@dataclass(frozen=True)
class Add:
    action: Literal["add"]
    label: str
    start: int
    end: int


@dataclass(frozen=True)
class Remove:
    action: Literal["remove"]
    entity: str


@dataclass(frozen=True)
class Move:
    """Other boundaries. Attributes, codes and relations stay."""

    action: Literal["move"]
    entity: str
    start: int
    end: int


@dataclass(frozen=True)
class Relabel:
    """Its codes and relations go, since they were those of another kind of thing."""

    action: Literal["relabel"]
    entity: str
    label: str


@dataclass(frozen=True)
class SetState:
    action: Literal["state"]
    entity: str
    state: State


@dataclass(frozen=True)
class SetWhose:
    action: Literal["whose"]
    entity: str
    whose: Whose


@dataclass(frozen=True)
class SetAttribute:
    """Without a value, the attribute goes."""

    action: Literal["attribute"]
    entity: str
    name: str
    value: str = ""


@dataclass(frozen=True)
class SetCode:
    """It replaces the codes that the pipeline gave, in every system. Without a code, the entity has none."""

    action: Literal["code"]
    entity: str
    system: str = ""
    code: str = ""
    name: str = ""


@dataclass(frozen=True)
class Attach:
    """Give a dose, a result or another detail to its one owner, or to none."""

    action: Literal["attach"]
    entity: str
    owner: str | None = None


@dataclass(frozen=True)
class Relate:
    action: Literal["relate", "unrelate"]
    entity: str
    label: str
    head: str
    tail: str


@dataclass(frozen=True)
class SetDate:
    """The note's own."""

    action: Literal["date"]
    date: str


Describing = SetState | SetWhose | SetAttribute | SetCode  # these move no mention and no detail
Correction = Add | Remove | Move | Relabel | Describing | Attach | Relate | SetDate
