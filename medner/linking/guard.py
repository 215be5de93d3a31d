"""Tell terms that look alike but mean different things."""

from typing import Any

from medner.text.keys import phrase_key


class Guard:
    """`settings` is the `[guard]` table of a language's linking.toml."""

    def __init__(self, settings: dict[str, Any]) -> None:
        self._negators = set(map(phrase_key, settings["negators"]))
        self._groups = [tuple(sorted(map(phrase_key, group), key=len, reverse=True)) for group in settings["opposites"]]

    def opposed(self, words: list[str], others: list[str]) -> bool:
        """Judged on the words that only one side has."""
        ours, theirs = set(words) - set(others), set(others) - set(words)
        if self._negators.isdisjoint(words) != self._negators.isdisjoint(others):
            return True
        if not (ours and theirs):
            return False
        if any(all(any(map(kind, side)) for side in (ours, theirs)) for kind in (str.isdigit, _is_letter)):
            return True
        for group in self._groups:
            if any(word.startswith(group) for word in ours) and any(word.startswith(group) for word in theirs):
                poles = [{next((pole for pole in group if word.startswith(pole)), "") for word in side} - {""} for side in (ours, theirs)]
                if poles[0] != poles[1]:
                    return True
        return False


def _is_letter(word: str) -> bool:
    return len(word) == 1 and word.isalpha() or word in ("iv", "vi", "vii", "viii", "ix", "xi", "xii")
