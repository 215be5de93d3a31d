"""The queue's notes in order. They are listed as they are needed, so the first shows before the last is known."""

import threading
from collections.abc import Callable, Iterator

from medner.errors import MednerError, describe
from medner.review.sources import ListedNote

_AT_ONCE = 200  # so that a short queue shows its length from the start


class Listing:
    """Threads may share one."""

    def __init__(self, found: Iterator[ListedNote]) -> None:
        self._found, self._lock = found, threading.Lock()
        self._entries: list[ListedNote] = []
        self._positions: dict[str, int] = {}
        self._failure = ""
        self.is_complete = False

    def __len__(self) -> int:
        """So far."""
        return len(self._entries)

    def _list_more(self) -> None:
        with self._lock:
            try:
                for _ in range(_AT_ONCE):
                    self._entries.append(entry := next(self._found))
                    self._positions[entry.id] = len(self._entries) - 1
            except StopIteration:
                self.is_complete = True
            except Exception as error:  # it is raised again for whoever asks for a note that was not reached
                self._failure, self.is_complete = describe(error), True

    def finish(self) -> None:
        while not self.is_complete:
            self._list_more()

    def _reach(self, is_there: Callable[[], bool]) -> bool:
        while not is_there() and not self.is_complete:
            self._list_more()
        if self._failure and not is_there():
            raise MednerError(f"the notes cannot all be listed: {self._failure}")
        return is_there()

    def at(self, position: int) -> ListedNote | None:
        return self._entries[position] if position >= 0 and self._reach(lambda: position < len(self)) else None

    def position_of(self, key: str) -> int | None:
        return self._positions[key] if self._reach(lambda: key in self._positions) else None

    def all(self) -> list[ListedNote]:
        self._reach(lambda: False)
        return list(self._entries)
