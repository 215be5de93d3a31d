"""Every identifier of a note: the model's, the rules', the user's, and each repeat of them."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import get_args

from medner.privacy.clues import Clues
from medner.privacy.kinds import HARMLESS, PATIENT, RECORD, Identifier, Kind, identifier
from medner.privacy.model import IdentifierModel
from medner.privacy.repeats import Repeats
from medner.privacy.strays import Strays
from medner.privacy.wording import load_vocabulary, load_wording
from medner.text.keys import fold

# The model reads sentence by sentence, and an abbreviation's stop or a wrapped line can seem to end one.
_JOINED: frozenset[Kind] = frozenset({"name", "address", "institution", "email", "country"})
_AFTER_ABBREVIATION = re.compile(r"/?\. ?")
_WITHIN_ADDRESS = re.compile(r"[,/]? ?")
_TRADE_MARKS, _STRAY_MARKS = ("®", "™"), " ,;:-/"
_LONGEST_ABBREVIATION, _LONGEST_ADDRESS = 5, 60
_NUMBER, _RANGE = re.compile(r"\d\D*\d\D*\d"), re.compile(r"\d+[.,]\d\d? ?- ?\d+(?:[.,]\d\d?)?")
_INITIAL_BEFORE = re.compile(r"\b[A-Z](?:\.?ª\.? |\.[A-Z]\. ?)$")
_SURNAME_AFTER_INITIAL = re.compile(r"(?<=\b[A-Z])\.? ?[A-ZÁÉÍÓÚ][^\W\d]{2,}\b(?!:)")
_WORD, _LAST_WORD = re.compile(r"[^\W\d]+"), re.compile(r"[^\W\d]*$")


class Finder:
    def __init__(self, lang: str, model: IdentifierModel) -> None:
        wording, self._vocabulary = load_wording(lang), load_vocabulary(lang)
        self._model, self._clues = model, Clues(lang, get_args(Kind), self._vocabulary)
        self.names, self._strays = self._vocabulary.names, Strays(wording, self._vocabulary)
        self._never_names = wording.keys("never_names") | wording.keys("particles")
        self._repeats = Repeats(wording, self._vocabulary)
        self._germs = wording.keys("germs")
        self._old_age = re.compile(wording.old_age, re.IGNORECASE)

    def __call__(self, text: str, known: Iterable[str] = ()) -> list[Identifier]:
        """In order, and without overlaps. `known` are names and numbers that the text may hold."""
        tokens = self._model.segment(text)
        proposed = (
            _trimmed(text, item) for item in self._model(tokens, self._vocabulary) if self._is_plausible(text, item)
        )
        found = _merged(_joined(text, _merged(proposed)))
        found = _with(text, found, (clue for _, clue in self._clues(text, tokens)))
        found = _with(text, found, self._strays(text, tokens))
        found = _with(text, found, self._strays.beside(text, tokens, found))
        found = _merged(_completed(text, item) for item in found)
        found = _with(text, found, self._repeats(tokens, _sought(text, found, known)))
        return [item._replace(kind="old_age") if self._is_old_age(text, item) else item for item in found]

    def _is_plausible(self, text: str, item: Identifier) -> bool:
        """The model can take a germ for a person, a brand for a firm, a range for a number, a long word for e-mail."""
        written = text[item.start : item.end]
        if text.startswith(_TRADE_MARKS, item.end):
            return False
        if item.kind == "name":
            keys = [fold(word) for word in _WORD.findall(written)]
            are_initials = written.isupper() and all(len(key) == 1 for key in keys)
            return are_initials or (not self._never_names.issuperset(keys) and keys[0] not in self._germs)
        if item.kind in ("number", "phone"):
            return bool(_NUMBER.search(written)) and not _RANGE.fullmatch(written)
        if item.kind == "email":
            return "." in written or "@" in text[max(item.start - _LONGEST_ADDRESS, 0) : item.end + _LONGEST_ADDRESS]
        return any(map(str.isalnum, written))

    def _is_old_age(self, text: str, item: Identifier) -> bool:
        """MEDDOCAN counts a relative's age as kinship."""
        return item.kind in ("age", "kinship") and bool(self._old_age.search(text[item.start : item.end]))


def _trimmed(text: str, item: Identifier) -> Identifier:
    written = text[item.start : item.end]
    start, end = item.end - len(written.lstrip(_STRAY_MARKS)), item.start + len(written.rstrip(_STRAY_MARKS))
    return item._replace(start=start, end=end)


def _completed(text: str, item: Identifier) -> Identifier:
    """A name takes in the initials before it; one that is only an initial, the word after it."""
    if item.kind == "phone":  # MEDDOCAN leaves out the "+"
        return item._replace(start=item.end - len(text[item.start : item.end].lstrip("+ ")))
    if item.kind != "name":
        return item
    before = _INITIAL_BEFORE.search(text, max(item.start - _LONGEST_ABBREVIATION, 0), item.start)
    after = _SURNAME_AFTER_INITIAL.match(text, item.end) if item.end - item.start == 1 else None
    return item._replace(start=before.start() if before else item.start, end=after.end() if after else item.end)


def _sought(text: str, found: list[Identifier], known: Iterable[str]) -> Mapping[str, Identifier]:
    given = {value: identifier(0, 0, RECORD if re.search(r"\d", value) else PATIENT) for value in known}
    return given | {text[item.start : item.end]: item for item in found}


def _merged(found: Iterable[Identifier]) -> list[Identifier]:
    """Those that overlap become one, with the label of the longest that is not harmless."""
    merged: list[Identifier] = []
    for item in sorted(found):
        if merged and item.start < merged[-1].end:
            last = merged[-1]
            leader = max(last, item, key=lambda one: (one.kind not in HARMLESS, one.end - one.start))
            merged[-1] = leader._replace(start=last.start, end=max(last.end, item.end))
        else:
            merged.append(item)
    return merged


def _joined(text: str, found: list[Identifier]) -> Iterator[Identifier]:
    """Stretch each identifier back over an earlier piece of itself."""
    last = None
    for item in found:
        if last and last.label == item.label and item.kind in _JOINED:
            word = _LAST_WORD.search(text, max(last.start, last.end - 2 * _LONGEST_ABBREVIATION), last.end)
            short = word and len(word[0]) <= (2 if item.kind == "name" else _LONGEST_ABBREVIATION)
            one_address = item.kind == "address" and _WITHIN_ADDRESS.fullmatch(text, last.end, item.start)
            if one_address or (short and _AFTER_ABBREVIATION.fullmatch(text, last.end, item.start)):
                item = item._replace(start=last.start)
        yield (last := item)


def _with(text: str, found: list[Identifier], more: Iterable[Identifier]) -> list[Identifier]:
    """What is already covered keeps its boundaries and its label. An e-mail address is always whole."""
    hidden, taken = bytearray(len(text)), bytearray(len(text))
    for item in found:
        taken[item.start : item.end] = b"\1" * (item.end - item.start)
        if item.kind not in HARMLESS:
            hidden[item.start : item.end] = taken[item.start : item.end]

    def adds(item: Identifier) -> bool:
        covered = taken if item.kind in HARMLESS else hidden
        return item.kind == "email" or any(text[i].isalnum() and not covered[i] for i in range(item.start, item.end))

    return _merged([*found, *filter(adds, more)])
