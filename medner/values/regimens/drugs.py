"""A drug's mention, with the details that were read beside it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from medner.coding.medicines.lists import Medicine
from medner.document import Entity
from medner.values.regimens.words import Word


class Detail(NamedTuple):
    label: str
    words: Sequence[Word]


@dataclass
class Drug:
    """`first`, `stop` and `reached` count tokens."""

    entity: Entity
    first: int
    stop: int
    medicine: Medicine | None
    details: list[Detail] = field(default_factory=list)
    replaced: list[Detail] = field(default_factory=list)
    is_changed: bool = False  # its words lead from one dose to another
    reached: int = 0  # the token after its last detail
    barred: int | None = None  # the character from which nothing is its regimen, as after "máximo"
    following: "Drug | None" = None

    def has(self, label: str) -> bool:
        return any(detail.label == label for detail in self.details)

    def is_last_before(self, mention: Entity) -> bool:
        has_one_between = self.following is not None and self.following.entity.start <= mention.start
        return self.entity.end <= mention.start and not has_one_between
