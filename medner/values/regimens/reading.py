"""Which of the phrases after and before a drug are its regimen."""

import re
from collections.abc import Sequence

from medner.coding.medicines.lists import MEASURED, Medicine
from medner.values.numbers import parse_number
from medner.values.regimens.phrases import COUNT_OF_A_STRENGTH, RegimenPhrase, phrase_at
from medner.values.regimens.strengths import MOST_PIECES, PIECE, is_marketed, unit_of
from medner.values.regimens.words import BARRIER, BREAK, NEW, UNKNOWN, Word, symbols_of

_MOST_UNKNOWN = 3  # words between two phrases
_UNMISTAKABLE = ("schedule", "concentration", "strength", "pieces")
_AMOUNT = f"(?:(?:{COUNT_OF_A_STRENGTH})[<jX]*)?[nkh](?:[-|>][nkh])?(?:u(?:/b)?|p)"
_LEADS_UP = re.compile(f"(?:{_AMOUNT}[rf]*|f)<j?$|(?<=[&+]){_AMOUNT}[rf]*$")
_NEXT_STEP = re.compile("[^$T]{1,10}(?=T[j<C}]*[nkh][up])")
_OPENS_A_CHANGE = re.compile("C|<(?=nu)")
_CHANGED_TO = re.compile("C[?!jXP@tw]{0,6}}")  # "increased today by her GP to"
_RUNS_UP = re.compile(f"(?:{_AMOUNT})?[rf]*$")


class RegimenReading:
    """The phrases of the words after a drug. Those that a change of dose has `replaced` are no longer its regimen.

    `before` are the symbols of the words before the drug.
    """

    def __init__(self, words: Sequence[Word], medicine: Medicine | None, before: str, decimal: str) -> None:
        self.words, self._medicine, self._decimal = words, medicine, decimal
        self.symbols = _with_changes(words, "C" in before)
        self.phrases: list[RegimenPhrase] = []
        self.replaced: list[RegimenPhrase] = []
        self._read()
        if re.search("C[j<]*$", before) and NEW not in self.symbols:
            self._drop_the_increment()

    def _drop_the_increment(self) -> None:
        """In "subir Lantus 2 unidades cada día", with nothing to rise to, the amount is how much more."""
        if not any(phrase.kind in ("schedule", "moments") for phrase in self.phrases):
            self.replaced += [phrase for phrase in self.phrases if phrase.label in ("Dose", "Frequency")]
            self.phrases = [phrase for phrase in self.phrases if phrase not in self.replaced]

    def _read(self) -> None:
        single = bool(self._medicine and len(self._medicine.parts) == 1)
        place, skipped = 0, ""
        while place < len(self.words):
            symbol = self.symbols[place]
            phrase = phrase_at(self.words, self.symbols, place, single)
            if phrase and self._is_strength_and_form(phrase):
                phrase = RegimenPhrase("number", "Dose", place, place + 1)
            if phrase and self._belongs(phrase, skipped):
                if NEW in skipped and not self._starts_a_step(skipped):
                    self._replace_with(phrase)
                self.phrases.append(phrase)
                place, skipped = phrase.stop, ""
                continue
            if symbol == BARRIER and self._has("Dose") and (until := _NEXT_STEP.match(self.symbols, place)):
                place = until.end()  # "hasta el 5 de marzo, luego 15 mg"
                continue
            if change := _CHANGED_TO.match(self.symbols, place):
                place, skipped = change.end(), skipped + NEW
                continue
            skipped += symbol
            if (
                phrase
                or symbol in (BARRIER, "I")
                or self._is_a_step_up(place)
                or skipped.count(UNKNOWN) > _MOST_UNKNOWN
            ):
                return
            place += 1

    def _is_a_step_up(self, place: int) -> bool:
        """A verb of change with nothing to change to, unless it is only a remark: "cambia dosis, 1 comprimido"."""
        rest = self.symbols[place:]
        return rest[0] == "C" and NEW not in rest and not re.match("C[jp<]*[,:]", rest)

    def _is_strength_and_form(self, phrase: RegimenPhrase) -> bool:
        """As "Enantyum 25 sobres" is, which counts no sachets, and "Dogmatil 50 - 1 comprimido", which is no range."""
        is_first = not self.phrases and self.symbols[phrase.start : phrase.stop] in ("np", "n-np", "n-hp")
        return is_first and self._is_marketed(phrase) and self._amount(phrase) > 2 * MOST_PIECES

    def _starts_a_step(self, skipped: str) -> bool:
        return "T" in skipped or (bool(self.phrases) and self.phrases[-1].label == "Duration")

    def _replace_with(self, new: RegimenPhrase) -> None:
        """A new strength replaces the whole regimen; a new count or schedule keeps the strength."""
        keeps_strength = new.kind in ("pieces", "schedule") or self.symbols[new.start] in "kh" or new.label != "Dose"
        first_dose = next((phrase for phrase in self.phrases if phrase.label == "Dose"), None)
        for old in self.phrases if new.label in ("Dose", "Frequency") else ():
            is_strength = old is first_dose and old.kind != "pieces"
            if old.label in ("Dose", "Frequency") and not (keeps_strength and is_strength):
                self.replaced.append(old)
        self.phrases = [phrase for phrase in self.phrases if phrase not in self.replaced]

    def _belongs(self, phrase: RegimenPhrase, skipped: str) -> bool:
        """The further from the last phrase, the surer a phrase must be."""
        if self._is_an_everyday_word(phrase, skipped) or self._is_when_it_was_given(phrase, skipped):
            return False
        if BREAK in skipped:
            opens_the_line = skipped.count(BREAK) == 1 and UNKNOWN not in skipped
            sure = phrase.kind in ("schedule", "pieces") or (phrase.kind == "strength" and self._starts_a_step(skipped))
            return opens_the_line and (sure or (phrase.kind in ("strength", "every") and not self._has(phrase.label)))
        if UNKNOWN in skipped:
            return self._belongs_after_other_words(phrase, skipped)
        if phrase.kind == "number":
            return self._is_a_dose(phrase, skipped)
        if phrase.kind == "combined":
            return not self._has("Dose") or "u" in self.symbols[phrase.start : phrase.stop] or NEW in skipped
        if phrase.kind == "duration":
            return skipped[-1:] in ("D", "X") or (bool(self.phrases) and not set(skipped) & set("j<>&"))
        return True

    def _belongs_after_other_words(self, phrase: RegimenPhrase, skipped: str) -> bool:
        if phrase.kind == "pieces" or (phrase.kind in ("schedule", "strength") and NEW in skipped):
            return True
        if re.search("[,&:].*[?]", skipped) or skipped.count(UNKNOWN) >= _MOST_UNKNOWN:
            return False  # they open a clause of their own
        if phrase.kind == "moments" and re.search("[?].*[,&]", skipped):
            return False  # one of them may be a misspelt moment
        if phrase.kind == "duration":
            return skipped.endswith("D")
        if phrase.kind == "number":
            return not self.phrases and self._is_marketed(phrase) and self._has_schedule(phrase)
        return phrase.kind in _UNMISTAKABLE or bool(self.phrases)

    def _is_an_everyday_word(self, phrase: RegimenPhrase, skipped: str) -> bool:
        """A word for a piece may be no form ("sobre la presión"), and "una dosis" no count ("una dosis estable")."""
        last, following = self.words[phrase.stop - 1], self.symbols[phrase.stop : phrase.stop + 1]
        if last.symbol != "p":
            return False
        if phrase.kind == "form":
            runs_on = following in (UNKNOWN, "j", "<") and not self.phrases
            return last.meaning == PIECE or UNKNOWN in skipped or runs_on
        return last.meaning == PIECE and following == UNKNOWN

    def _is_when_it_was_given(self, phrase: RegimenPhrase, skipped: str) -> bool:
        """One clock time after a bare strength, or after other words, tells of one dose and not of a schedule."""
        if phrase.kind != "clocks" or re.search("[-,&]", self.symbols[phrase.start : phrase.stop]):
            return False
        in_units = any(word.meaning in ("U", "[iU]") for word in self.words[: phrase.start] if word.symbol == "u")
        is_prescribed = in_units or any(earlier.kind in ("pieces", "clocks", "moments") for earlier in self.phrases)
        return UNKNOWN in skipped or not is_prescribed

    def _is_a_dose(self, number: RegimenPhrase, skipped: str) -> bool:
        if self._has_schedule(number):
            return True
        after_a_moment = bool(self.phrases) and self.phrases[-1].kind == "moments" and set(skipped) <= set(":-")
        if re.match(r"<[?]", self.symbols[number.stop :]) and "j" in skipped:  # "el 9 de abril"
            return False
        ends = self.symbols[number.stop : number.stop + 1] != UNKNOWN
        if after_a_moment or self.symbols[number.start] != "n":
            return after_a_moment and ends
        medicine = self._medicine
        amount = self._amount(number)
        if not medicine or not amount or medicine.guard == MEASURED:
            return False
        if "&" in skipped or (self._has("Dose") and NEW not in skipped and "T" not in skipped):
            return False
        is_list_number = amount < 20 and self.symbols[number.stop :].startswith(")") and "(" not in skipped
        if self._is_marketed(number):
            return not is_list_number and (ends or amount > MOST_PIECES)
        return ends and not is_list_number and amount > MOST_PIECES and unit_of(amount, medicine) is not None

    def _has_schedule(self, number: RegimenPhrase) -> bool:
        """Whether a frequency or a count of pieces comes straight after a bare number."""
        place = number.stop
        while self.symbols[place : place + 1] in tuple(",(:rfp-") and place < number.stop + 4:
            place += 1
        following = phrase_at(self.words, self.symbols, place, True) if place < len(self.words) else None
        if following and following.kind == "number" and self.symbols[number.start] == "n" and not self._has("Dose"):
            following = (
                phrase_at(self.words, self.symbols, following.stop) if following.stop < len(self.words) else None
            )
        is_first_dose = not self._has("Dose")
        return bool(following and (following.label == "Frequency" or (following.kind == "pieces" and is_first_dose)))

    def _is_marketed(self, number: RegimenPhrase) -> bool:
        return bool(self._medicine and is_marketed(self._amount(number), self._medicine))

    def _amount(self, number: RegimenPhrase) -> float:
        return parse_number(self.words[number.start].meaning, self._decimal) or 0

    def _has(self, label: str) -> bool:
        return any(phrase.label == label for phrase in self.phrases)


def _with_changes(words: Sequence[Word], changing: bool) -> str:
    """After a verb of change, "de 80 a 40" is no range, and "hasta 40 mg" straight after the drug no ceiling.

    A word that only ever means "from" needs no verb before a strength.
    """
    symbols = symbols_of(words).replace(";", BREAK)
    if changing and re.match("![nkh][up]", symbols) and words[0].meaning == "up_to":
        symbols = NEW + symbols[1:]
    openers = (found.start() for found in _OPENS_A_CHANGE.finditer(symbols))
    start = 0 if changing else next((i for i in openers if words[i].meaning in ("change", "from")), None)
    if start is None:
        return symbols
    return symbols[:start] + re.sub(r">(?=[j<]*[nkhs])", NEW, symbols[start:])


def leading_phrases(words: Sequence[Word], joined: bool) -> list[RegimenPhrase]:
    """The phrases that end at a drug: `joined` to it ("500 mg de amoxicilina") or not ("2 g IV ceftriaxone")."""
    symbols = symbols_of(words)
    found = (_LEADS_UP if joined else _RUNS_UP).search(symbols)
    if not found or symbols[: found.start()].endswith(("/", "-")):
        return []
    phrases, place = [], found.start()
    while place < len(words) and (phrase := phrase_at(words, symbols, place)):
        phrases.append(phrase)
        place = phrase.stop
    return phrases
