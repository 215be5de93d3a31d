"""Find the entities on a stretch of text without scanning them all."""

from collections import defaultdict
from collections.abc import Iterable

from medner.document import Entity

_BLOCK = 32


class SpanIndex:
    def __init__(self, entities: Iterable[Entity] = ()) -> None:
        self._blocks: defaultdict[int, list[Entity]] = defaultdict(list)
        for entity in entities:
            self.add(entity)

    def add(self, entity: Entity) -> None:
        first, last = entity.start // _BLOCK, entity.end // _BLOCK
        self._blocks[first].append(entity)
        while first < last:
            first += 1
            self._blocks[first].append(entity)

    def remove(self, entity: Entity) -> None:
        for block in range(entity.start // _BLOCK, entity.end // _BLOCK + 1):
            self._blocks[block].remove(entity)

    def overlapping(self, start: int, end: int) -> list[Entity]:
        first, last = start // _BLOCK, end // _BLOCK
        near: Iterable[Entity] = self._blocks.get(first, ())
        if first < last:
            near = dict.fromkeys([entity for block in range(first, last + 1) for entity in self._blocks.get(block, ())])
        return [entity for entity in near if entity.start < end and start < entity.end]
