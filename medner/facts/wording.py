"""Tell from its words whether a mention says something, and whether that is something wrong."""

from collections.abc import Callable, Sequence
from functools import lru_cache

from medner.rules.phrases import expand, keys_of
from medner.rules.schema import RuleBook
from medner.text.keys import fold


def words_of(name: str, book: RuleBook) -> frozenset[str]:
    """The match keys of one of a language's lists."""
    return frozenset(keys_of(book.lists.get(name, ()), book.lists))


class GenericWords:
    """ "Otras patologías de interés" names no problem: it has only generic nouns and words that add nothing to one."""

    def __init__(self, nouns: str, book: RuleBook) -> None:
        self._words = words_of(nouns, book) | words_of("empty_words", book)

    def __call__(self, keys: Sequence[str]) -> bool:
        return self._words.issuperset(keys)


def word_test(name: str, book: RuleBook) -> Callable[[str], bool]:
    """Tells whether a match key is in a list, where "hyper-" is any word's beginning and "-itis" its ending."""
    listed = frozenset(map(fold, expand(book.lists.get(name, ()), book.lists)))
    beginnings = tuple(word[:-1] for word in listed if word.endswith("-"))
    endings = tuple(word[1:] for word in listed if word.startswith("-"))
    return lru_cache(maxsize=1 << 14)(lambda key: key in listed or key.startswith(beginnings) or key.endswith(endings))
