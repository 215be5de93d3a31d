"""Tell terms that look alike but mean different things."""

from functools import lru_cache
from typing import TypedDict

from medner.text.keys import phrase_key


class GuardSettings(TypedDict):
    """The `[guard]` table of a language's linking.toml."""

    negators: list[str]
    opposites: list[list[str]]


class Guard:
    def __init__(self, settings: GuardSettings) -> None:
        self._negators = set(map(phrase_key, settings["negators"]))
        self._groups = [tuple(sorted(map(phrase_key, group), key=len, reverse=True)) for group in settings["opposites"]]
        self._poles = lru_cache(maxsize=1 << 16)(self._find_poles)

    def opposed(self, words: list[str], others: list[str]) -> bool:
        """Judged on the words that only one side has."""
        ours, theirs = set(words) - set(others), set(others) - set(words)
        if self._negators.isdisjoint(words) != self._negators.isdisjoint(others):
            return True
        if not (ours and theirs):
            return False
        if any(all(any(map(kind, side)) for side in (ours, theirs)) for kind in (str.isdigit, _is_letter)):
            return True
        poles = [frozenset().union(*map(self._poles, side)) for side in (ours, theirs)]
        groups = [{group for group, _ in side} for side in poles]
        return any(group in groups[0] and group in groups[1] for group, _ in poles[0] ^ poles[1])

    def _find_poles(self, word: str) -> frozenset[tuple[int, str]]:
        """Each group that the word begins with a member of, and the longest such member."""
        beginnings = ((number, group) for number, group in enumerate(self._groups) if word.startswith(group))
        return frozenset(
            (number, next(pole for pole in group if word.startswith(pole))) for number, group in beginnings
        )


def _is_letter(word: str) -> bool:
    return (len(word) == 1 and word.isalpha()) or word in ("iv", "vi", "vii", "viii", "ix", "xi", "xii")
