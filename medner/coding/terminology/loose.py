"""Loose keys: one spelling for a term's inflections, word orders and slips of the ear."""

import re
from functools import lru_cache
from typing import TypedDict

from medner.text.keys import phrase_key

_SHORTEST_REWRITTEN = 5


class LooseSettings(TypedDict):
    """The `[loose]` table of a language's linking.toml."""

    ignored: list[str]
    ordered: list[str]  # words that make the order of a term's words matter
    same: dict[str, str]
    rewrites: list[list[str]]  # each a regex and its replacement


class Loosener:
    def __init__(self, settings: LooseSettings) -> None:
        self.settings = settings
        self._ignored = set(map(phrase_key, settings["ignored"]))
        self._ordered = set(map(phrase_key, settings["ordered"]))
        self._same = settings["same"]
        self._rewrites = [(re.compile(pattern), replacement) for pattern, replacement in settings["rewrites"]]
        self.stem = lru_cache(maxsize=1 << 17)(self._stem)

    def _stem(self, word: str) -> str:
        word = self._same.get(word, word)
        if len(word) >= _SHORTEST_REWRITTEN and word.isalpha():
            for pattern, replacement in self._rewrites:
                word = pattern.sub(replacement, word)
        return word

    def words(self, key: str) -> list[str]:
        """A match key's words that carry meaning."""
        words = key.split()
        return [self._same.get(word, word) for word in words if word not in self._ignored] or words

    def __call__(self, key: str) -> str:
        words = self.words(key)
        stems = list(map(self.stem, words))
        ordered = not self._ordered.isdisjoint(words) or sum(map(str.isdigit, words)) > 1
        return " ".join(stems if ordered else sorted(stems))
