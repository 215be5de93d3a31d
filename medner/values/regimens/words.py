"""Reduce the words near a drug to one symbol each, so that a small grammar can read them in any language."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import OSA

from medner.rules.schema import RuleBook
from medner.text.keys import phrase_key
from medner.text.tokens import Gap, Tokens
from medner.values.numbers import parse_number

DIGITS, NUMBER_WORD, FRACTION, SCHEDULE, UNKNOWN, BARRIER, BREAK = "n", "k", "h", "s", "?", "!", "$"
NEW = "}"  # an arrow, or "to" after a verb of change: what follows replaces what came before
# The roles that a language's [words.regimen] gives its small words.
ROLES = {
    "every": "e", "times": "x", "by": "X", "per": "P", "at": "@", "during": "D", "to": ">", "or": "|", "and": "&",
    "of": "<", "from": "<", "filler": "j", "then": "T", "change": "C", "respectively": "R", "barrier": BARRIER,
    "irregular": "I", "before": "V", "up_to": "^", "now": "N",
}  # fmt: skip
# Three roles tell of a change only between amounts: "desde 50 mg hasta 100 mg", "antes 5 mg, ahora 10 mg".
# Each has its symbol there, the pattern whose group finds it there, and its symbol anywhere else.
_IN_A_CHANGE = {
    "V": ("<", re.compile(r"(V)j*[nkh][^$?!]{0,8}[N^>][j<]*[nkh][up]"), BARRIER),
    "^": (">", re.compile(r"(?:Cj*|[<V]j*[nkh][^$?!,;&C]{0,6})(\^)[j<]*[nkh][up]"), BARRIER),
    "N": (NEW, re.compile(r"[nkh][up][^$?!]{0,8}(N)[j<]*[nkh][up]"), "j"),
}
# The word tables, a later one winning over an earlier.
_TABLES = {
    "number": NUMBER_WORD, "regimen_number": NUMBER_WORD, "route": "r", "short_route": "r", "regimen_route": "r",
    "form": "f", "form_of_a_drug": "f", "regimen_form": "f", "count": "p", "regimen_count": "p", "measure": "u",
    "regimen_measure": "u", "body_size": "b", "unit": "t", "period": "d", "regimen_period": "d", "times_a_day": "q",
    "regimen_times_a_day": "q", "regimen_times": "z", "weekday": "w", "meridiem": "c", "moment": "m",
    "moment_or_day": "M",
}  # fmt: skip
_SIGNS = {sign: sign for sign in ",;/()-+:"} | {".": ",", "=": ":", "[": "(", "]": ")", "%": BARRIER}
_SIGNS |= dict.fromkeys(["→", "- >", "- - >", "= >"], NEW)
_ONE_SLIP = 8  # the shortest word in which a letter may be wrong
_ABBREVIATED = "uptHrfq"  # a full stop after one of these need not end the sentence

_SMALL_TALK = "?!V^NjCPT@<>&|,:-p"  # symbols that alone say nothing of a dose or its time
_LONGEST_TALK = 6  # unknown words, after which no regimen goes on

_FRACTION = r"(?:1 ?/ ?[24]|3/4|[½¼¾])"
_ENTRY = rf"(?:\d ?(?:[a-z&] |\+ ?)?{_FRACTION}|{_FRACTION}|\d{{1,3}}(?:[.,'´]\d\d?)?|[oO](?![a-z]))"
_SMALL = r"(?:[01][.,]5|1/[24]|[0-3])"
_SCHEDULES = [
    (re.compile(rf"{_ENTRY}( ?[-–+] ?){_ENTRY}(?:\1{_ENTRY}){{1,2}}(?![/\d])"), r" ?[-–+] ?"),
    (re.compile(rf"({_SMALL}) ?\. ?({_SMALL}) ?\. ?({_SMALL})(?![.,/]?\d)"), None),
    (re.compile(r"(\d\d?)\.(0)\.(\d\d?)(?![.,/]?\d)|([0-3])/([0-3])/([0-3])(?![.,/]?\d)"), None),
]
_PIECES_BY_TIMES = re.compile(r"(1/2|[12]) ?[xX] ?([1-4])(?![.,/]?\d| ?[a-wyzA-WYZ])")
_DATE = re.compile(r"[0-3]?\d([-/.])(?:0?[1-9]|1[0-2])\1(?:\d\d){1,2}(?!\d)")
_NUMBER = re.compile(rf"{_FRACTION}(?![\d/]|[.,]\d| ?h\b)|\d{{1,3}}(?: 000)+(?!\d)|\d+(?:[.,]\d+)*(?: ?['´’`] ?\d+)?")


class Word(NamedTuple):
    symbol: str
    first: int
    stop: int
    meaning: Any = None  # as in its word table; digits keep their text, and a schedule is a list of numbers


class RegimenVocabulary:
    """The words of regimens, from the tables of rules/*/regimens.toml, amounts.toml and time.toml."""

    def __init__(self, book: RuleBook) -> None:
        self.decimal = book.parts.get("decimal_mark", ".")
        self._phrases: dict[str, tuple[str, Any]] = {sign: (symbol, None) for sign, symbol in _SIGNS.items()}
        for name, symbol in _TABLES.items():
            for words, meaning in book.words.get(name, {}).items():
                self._phrases |= {phrase_key(word): (_refined(symbol, meaning), meaning) for word in words.split("|")}
        for words, role in book.words.get("regimen", {}).items():
            self._phrases |= {phrase_key(word): (ROLES[role], role) for word in words.split("|")}
        self._longest: dict[str, int] = {}
        for first, *rest in map(str.split, self._phrases):
            self._longest[first] = max(self._longest.get(first, 0), len(rest) + 1)

        self._long = [key for key, (symbol, _) in self._phrases.items() if symbol in "pm" and len(key) >= _ONE_SLIP]
        self._misspelt = lru_cache(maxsize=1 << 12)(self._nearest)

    def _nearest(self, key: str) -> tuple[str, Any]:
        """A piece or a meal with one letter wrong: "comprimodo"."""
        near = process.extractOne(key, self._long, scorer=OSA.distance, score_cutoff=1)
        return self._phrases[near[0]] if near else (UNKNOWN, None)

    def words(self, text: str, tokens: Tokens, first: int, stop: int, after_a_drug: bool = False) -> list[Word]:
        """With a BREAK, which covers no token, before each new line or sentence, and without asides: "(nuevo)".

        Straight `after_a_drug`, "1 1/2" is a strength and a count, not one and a half; and the words end once they
        have turned to something else.
        """
        words: list[Word] = []
        i, talk = first, 0
        while i < stop and not (after_a_drug and talk > _LONGEST_TALK):
            word = self._word(text, tokens, i, stop)
            last = words[-1] if words else Word(UNKNOWN, i, i)
            if tokens.keys[i] == "." and _is_abbreviated(last, tokens, i + 1):
                word = Word("", i, i + 1)
            elif tokens.gaps[i] >= Gap.SHORT_LINE and i > first and not (last.stop < i and _goes_on(tokens, i)):
                words.append(Word(BREAK, i, i))
            if word.symbol == FRACTION and len(words) > after_a_drug and (whole := self._whole_before(words)):
                word = Word(FRACTION, words[-whole].first, word.stop, int(words[-whole].meaning) + word.meaning)
                del words[-whole:]
            if word.symbol == ")" and (aside := _aside_before(words)):
                del words[-aside:]
            elif word.symbol:
                words.append(word)
            i, talk = word.stop, 0 if word.symbol in "nkhsmM" else talk + (word.symbol == UNKNOWN)
        return _with_changes_settled(words)

    def _whole_before(self, words: list[Word]) -> int:
        """How many words make the whole part of "1 y medio"."""
        length = 2 if words and words[-1].symbol in "&+" else 1
        whole = words[-length] if len(words) >= length else None
        return length if whole and whole.symbol in "nk" and str(whole.meaning) in ("1", "2", "3") else 0

    def _word(self, text: str, tokens: Tokens, i: int, stop: int) -> Word:
        keys = tokens.keys
        if keys[i][0].isdigit() and (number := _number(text, tokens, i, stop)):
            return number
        for end in range(min(i + self._longest.get(keys[i], 0), stop), i, -1):
            if found := self._phrases.get(" ".join(keys[i:end])):
                return Word(found[0], i, end, found[1])
        symbol, meaning = self._misspelt(keys[i]) if len(keys[i]) >= _ONE_SLIP else (UNKNOWN, None)
        return Word(symbol, i, i + 1, meaning)


def symbols_of(words: Sequence[Word]) -> str:
    return "".join([word.symbol for word in words])


def _with_changes_settled(words: list[Word]) -> list[Word]:
    symbols = symbols_of(words)
    for role, (inside, pattern, outside) in _IN_A_CHANGE.items():
        if role in symbols:
            places = {found.start(1) for found in pattern.finditer(symbols)}
            words = [
                word._replace(symbol=inside if place in places else outside) if word.symbol == role else word
                for place, word in enumerate(words)
            ]
    return words


def _refined(symbol: str, meaning: Any) -> str:
    if symbol == NUMBER_WORD and meaning < 1:
        return FRACTION
    return {"TH": "H", "TM": "i", "TS": UNKNOWN}.get(meaning, symbol) if symbol == "t" else symbol


def _aside_before(words: list[Word]) -> int:
    """How many words, from their opening bracket, are a remark that holds no dosing."""
    for length, word in enumerate(reversed(words), 1):
        if word.symbol not in _SMALL_TALK:
            is_a_remark = any(inside.symbol in "?!V^C" for inside in words[-length:])
            return length if word.symbol == "(" and is_a_remark else 0
    return 0


def _is_abbreviated(word: Word, tokens: Tokens, following: int) -> bool:
    """Whether the full stop after a word is only its own. After "8 horas.", a number starts a new sentence."""
    if word.symbol not in _ABBREVIATED or not _goes_on(tokens, following):
        return False
    return word.symbol in "upf" or not tokens.keys[following].isdigit()


def _goes_on(tokens: Tokens, i: int) -> bool:
    """Whether the token after an abbreviation's full stop continues its sentence."""
    return i < len(tokens) and tokens.gaps[i] not in (Gap.LINE, Gap.PARAGRAPH) and not tokens.words[i].istitle()


def _number(text: str, tokens: Tokens, i: int, stop: int) -> Word | None:
    start, end = tokens.starts[i], min(tokens.ends[stop - 1], tokens.starts[i] + 40)

    def word(symbol: str, found: re.Match[str], meaning: Any = None) -> Word:
        return Word(symbol, i, tokens.covering(start, found.end())[1], meaning)

    date = _DATE.match(text, start, end)
    for pattern, separator in _SCHEDULES:
        if found := pattern.match(text, start, end):
            entries = re.split(separator, found[0]) if separator else list(filter(None, found.groups()))
            if not date or entries[0] == entries[-1]:
                return word(SCHEDULE, found, list(map(_entry, entries)))
    if found := _PIECES_BY_TIMES.match(text, start, end):
        return word(SCHEDULE, found, [_entry(found[1])] * int(found[2]))
    if date:
        return word(BARRIER, date)
    if not (found := _NUMBER.match(text, start, end)):
        return None
    if re.fullmatch(_FRACTION, found[0]):
        return word(FRACTION, found, _entry(found[0]))
    return word(DIGITS, found, re.sub(" ?['´’`] ?", "'", found[0]))


def _entry(text: str) -> float:
    if mixed := re.fullmatch(rf"(\d)\D*({_FRACTION})", text):
        return int(mixed[1]) + _entry(mixed[2])
    return parse_number(text.replace("´", "'").replace(" ", ""), ",") or 0
