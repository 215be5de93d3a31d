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
        for block in range(entity.start // _BLOCK, entity.end // _BLOCK + 1):
            self._blocks[block].append(entity)

    def remove(self, entity: Entity) -> None:
        for block in range(entity.start // _BLOCK, entity.end // _BLOCK + 1):
            self._blocks[block].remove(entity)

    def overlapping(self, start: int, end: int) -> list[Entity]:
        near = (entity for block in range(start // _BLOCK, end // _BLOCK + 1) for entity in self._blocks.get(block, ()))
        return [entity for entity in dict.fromkeys(near) if entity.start < end and start < entity.end]
