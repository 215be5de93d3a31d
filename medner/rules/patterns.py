"""Regular-expression rules over match keys, run only around the words that they need."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, cast

from medner.errors import MednerError
from medner.rules.parts import Parts
from medner.rules.schema import Pattern, RuleBook
from medner.text.keys import TOKEN, fold
from medner.text.tokens import Gap, Tokens

NUMBER, YEAR, JOINED_NUMBERS = "<digits>", "<4digits>", "<digits/digits>"
_CONTEXT = 9  # tokens on each side of a needed word
_NEARBY, _MARGIN = 2, 4  # tokens beside a mention that may be a needed word, and beyond those that a pattern sees
_REFERENCE = re.compile(r"(?<!\?P)<(_?)([a-z_]+)(\d?)>")
# A match starts and ends between tokens, and never inside a number or at its margin of error.
# The first two guards only repeat the others for the commonest cases, at a fraction of their cost.
_LETTER = r"[^\W\d_ºª²³¹¼½¾]"
_OPEN = rf"(?<![a-z](?=[a-z]))(?! )(?<!{_LETTER}(?={_LETTER}))(?<![\d±](?=\d))(?<!(?:\d[.,]|±\s)(?=\d))"
_CLOSE = rf"(?<!{_LETTER}(?={_LETTER}))(?<!\d(?=[.,]?\d))"
_UNITS = ("unit", "period", "fraction")
_NEEDED_PARTS = {
    "DURATION": _UNITS,
    "SET": (*_UNITS, "schedule", "weekday", "part"),
    "DATE": (*_UNITS, "reference", "since_event", "year", "month", "day", "first", "weekday", "days", "shift"),
    "TIME": ("hour", "part"),
}


class Match(NamedTuple):
    first: int
    stop: int
    rule: Pattern
    found: re.Match[str]  # `PatternEngine.parts` reads it, which few matches need


def _word_table(book: RuleBook, name: str) -> dict[str, Any]:
    """A table's words, `|` between synonyms, in the spelling that patterns see."""
    numbers = {} if name == "number" else _word_table(book, "number")
    return {
        TOKEN.sub(lambda token: str(numbers.get(fold(token[0]), fold(token[0]))), word): meaning
        for words, meaning in book.words.get(name, {}).items()
        for word in words.split("|")
    }


def _any_of(words: Iterable[str]) -> str:
    """A regex for the longest of these words. Those that start alike share a branch, so that few are tried.

    >>> _any_of(["mg", "mes", "meses", "g"])
    'm(?:eses|es|g)|g(?:)'
    """
    rests = defaultdict(list)
    for word in sorted(filter(None, words), key=len, reverse=True):
        rests[word[0]].append(re.escape(word[1:]))
    return "|".join(f"{re.escape(start)}(?:{'|'.join(ends)})" for start, ends in rests.items()).replace("\\ ", " ")


def compile_pattern(rule: Pattern, book: RuleBook) -> re.Pattern[str]:
    """`<name>` is a word table or a part, captured under that name; `<_name>` is not captured.
    A space is optional, and «...» marks the entity within its context."""

    def resolve(reference: re.Match[str], depth: int = 0) -> str:
        hidden, name, number = reference.groups()
        if name in book.words:
            body = _any_of(_word_table(book, name))
        elif name in book.parts and depth < 8:
            body = _REFERENCE.sub(lambda inner: resolve(inner, depth + 1), book.parts[name])
        else:
            raise MednerError(f"there is no word table or part named <{name}>, or it includes itself")
        return f"(?:{body})" if hidden else f"(?P<{name}{number}>{body})"

    regex = "".join(letter if letter.isascii() or letter in "«»" else fold(letter) for letter in rule.regex)
    regex = _REFERENCE.sub(resolve, regex if "«" in regex else f"«{regex}»").replace(" ", " ?")
    try:
        if rule.regex.count("[") != rule.regex.count("]"):
            re.compile(rule.regex)  # an open bracket would take in the guards that are put round it
        return re.compile(
            _OPEN + regex.replace("«", f"{_OPEN}(?P<span>").removeprefix(_OPEN).replace("»", f"){_CLOSE}")
        )
    except re.error as error:
        raise MednerError(f"its regex is not valid: {error.msg}") from None


def check_parts(kind: str, parts: set[str]) -> None:
    """Refuse a pattern that names too little for a value of its kind."""
    needed = _NEEDED_PARTS.get(kind, ())
    if needed and {part.rstrip("0123456789") for part in parts}.isdisjoint(needed):
        raise MednerError(f"a {kind} pattern must name one of {', '.join(needed)}, in its regex or in `given`")


def triggers(rule: Pattern, book: RuleBook) -> set[str]:
    """The keys of the tokens that make a rule worth trying."""
    keys = set()
    for need in rule.needs:
        if need in (NUMBER, YEAR, JOINED_NUMBERS):
            keys.add(need)
        elif need.startswith("<") and need[1:-1] not in book.words:
            raise MednerError(f"it needs {need}, but there is no word table of that name")
        else:
            phrases = "|".join(book.words[need[1:-1]]) if need.startswith("<") else need
            keys.update(fold(max(TOKEN.findall(phrase) or ["?"], key=len)) for phrase in phrases.split("|"))
    return keys


class PatternEngine:
    """Patterns see keys with number words as digits, and one space wherever the text has any.

    "Forty-two" is "40&2", which no range or pair of numbers can be taken for.
    """

    def __init__(self, book: RuleBook) -> None:
        self._book = book
        self.tables = {name: _word_table(book, name) for name in book.words}
        self._unspaced = {
            name: {w.replace(" ", ""): m for w, m in table.items()} for name, table in self.tables.items()
        }
        self._numbers = {word: str(number) for word, number in self.tables.get("number", {}).items()}
        self._ones = {word for word, number in self._numbers.items() if re.fullmatch("[1-9]", number)}
        self._tens = {word for word, number in self._numbers.items() if re.fullmatch("[2-9]0", number)}
        self._needed: defaultdict[str, list[Pattern]] = defaultdict(list)
        for rule in book.patterns:
            for key in triggers(rule, book):
                self._needed[key].append(rule)
        self._order = {rule: place for place, rule in enumerate(book.patterns)}
        self._regex = lru_cache(maxsize=None)(lambda rule: compile_pattern(rule, book))

    def is_number(self, key: str) -> bool:
        return key.isdigit() or key in self._numbers

    def find(self, tokens: Tokens, rules: frozenset[Pattern]) -> list[Match]:
        """Every match of these rules, longest first; among equals, the earlier rule first."""
        keys, needed = tokens.keys, self._needed
        candidates = [i for i, key in enumerate(keys) if key in needed or key.isdigit() or key in self._numbers]
        stretches: defaultdict[tuple[int, int], set[Pattern]] = defaultdict(set)
        current = (0, 0)
        for i in candidates:
            if wanted := rules.intersection(self._rules_at(tokens, i)):
                if not (current[0] <= i < current[1] - _CONTEXT // 2 - 1):
                    current = _stretch(tokens, i, _CONTEXT + 3, 2 * _CONTEXT)
                stretches[current] |= wanted
        return self._matches(tokens, stretches)

    def around(self, tokens: Tokens, first: int, stop: int, rules: frozenset[Pattern]) -> list[Match]:
        """The matches in and just around these tokens that have a needed word among them, or next to them."""
        places = range(max(first - _NEARBY, 0), min(stop + 1, len(tokens)))
        wanted = rules.intersection(rule for i in places for rule in self._rules_at(tokens, i))
        stretch = _stretch(tokens, first, _MARGIN + _NEARBY, stop - first + _MARGIN + _NEARBY)
        return self._matches(tokens, {stretch: wanted}) if wanted else []

    def parts(self, match: Match) -> Parts:
        """What the rule gives, and the meaning of each part that it captured."""
        groups = {name: self._meaning(name, part) for name, part in match.found.groupdict().items() if part}
        return cast(Parts, match.rule.given | groups)

    def _matches(self, tokens: Tokens, stretches: Mapping[tuple[int, int], Collection[Pattern]]) -> list[Match]:
        found = {
            match[:3]: match
            for (first, stop), wanted in stretches.items()
            for match in self._search(tokens, first, stop, wanted)
        }
        return sorted(
            found.values(), key=lambda match: (match.first - match.stop, self._order[match.rule], match.first)
        )

    def _rules_at(self, tokens: Tokens, i: int) -> Sequence[Pattern]:
        key, needed = tokens.keys[i], self._needed
        if not key.isdigit():
            return [*needed.get(key, ()), *needed.get(NUMBER, ())] if key in self._numbers else needed.get(key, ())
        following = tokens.keys[i + 1 : i + 3]
        joined = len(following) == 2 and following[0] in "/-.:" and following[1].isdigit()
        kinds = (NUMBER, YEAR if len(key) == 4 else "", JOINED_NUMBERS if joined else "")
        return [rule for kind in kinds for rule in needed.get(kind, ())]

    def _search(self, tokens: Tokens, first: int, stop: int, rules: Collection[Pattern]) -> Iterator[Match]:
        text, opening, closing = "", {}, {}
        keys, words, gaps, numbers = tokens.keys, tokens.words, tokens.gaps, self._numbers
        for i, key in enumerate(keys[first:stop], first):
            if key in self._ones and self._follows_tens(keys[max(first, i - 2) : i]):
                text = text.removesuffix("-") + "&"
            elif text and gaps[i]:
                text += " "
            opening[len(text)] = i
            # Keys make "10³" look like 103, and "1½" like 11/2.
            text += numbers[key] if key in numbers else words[i] if words[i] in "²³½¼¾" else key
            closing[len(text)] = i + 1
        cut_before, cut_after = gaps[first] < Gap.SENTENCE, gaps[stop : stop + 1] < [Gap.SENTENCE]
        for rule in rules:
            for found in self._regex(rule).finditer(text):
                start, end = found.span("span")
                start += text[start : start + 1] == " "
                end -= text[end - 1 : end] == " "
                if start not in opening or end not in closing or start >= end:
                    continue
                # What touches the edge of a stretch may go on beyond it.
                if (cut_before and not start) or (cut_after and end == len(text) and stop < len(tokens)):
                    continue
                yield Match(opening[start], closing[end], rule, found)

    def _follows_tens(self, before: list[str]) -> bool:
        return not self._tens.isdisjoint(before[:1] if before[-1:] == ["-"] else before[-1:])

    def _meaning(self, group: str, text: str) -> Any:
        table = self._unspaced.get(group.rstrip("0123456789"), {})
        return table.get(text.replace(" ", ""), text.strip())


def _stretch(tokens: Tokens, i: int, before: int, after: int) -> tuple[int, int]:
    """The tokens around `i`, within its sentence."""
    first, stop = tokens.sentence_at(i)
    return max(first, i - before), min(stop, i + after)
