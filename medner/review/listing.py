"""The queue's notes in order. A thread lists them, so that the first can be shown before the last is known."""

import threading
from collections.abc import Callable, Iterator

from medner.errors import MednerError, describe
from medner.review.sources import ListedNote


class Listing:
    def __init__(self, found: Iterator[ListedNote]) -> None:
        self._entries: list[ListedNote] = []
        self._positions: dict[str, int] = {}
        self._failure = ""
        self._ended = threading.Event()
        threading.Thread(target=self._fill, args=(found,), daemon=True).start()

    def _fill(self, found: Iterator[ListedNote]) -> None:
        try:
            for entry in found:
                self._entries.append(entry)
                self._positions[entry.id] = len(self._entries) - 1
        except Exception as error:  # it is raised again for whoever asks for a note that was not reached
            self._failure = describe(error)
        self._ended.set()

    def __len__(self) -> int:
        """So far."""
        return len(self._entries)

    @property
    def is_complete(self) -> bool:
        return self._ended.is_set()

    def _wait(self, is_there: Callable[[], bool]) -> bool:
        while not is_there() and not self._ended.wait(0.01):
            pass
        if self._failure and not is_there():
            raise MednerError(f"the notes cannot all be listed: {self._failure}")
        return is_there()

    def at(self, position: int) -> ListedNote | None:
        return self._entries[position] if position >= 0 and self._wait(lambda: position < len(self)) else None

    def position_of(self, key: str) -> int | None:
        return self._positions[key] if self._wait(lambda: key in self._positions) else None

    def all(self) -> list[ListedNote]:
        self._wait(lambda: False)
        return list(self._entries)
