"""Which specimen a run of results comes from, as in "Orina: pH 6, sodio 20"."""

from bisect import bisect_left
from functools import cached_property
from typing import NamedTuple

from medner.text.tokens import Gap, Tokens, heading_length
from medner.values.results.judging import BLOOD, Verdict
from medner.values.results.vocabulary import ResultVocabulary

_LONGEST_SCOPE = 400  # tokens
_LONGEST_LEAD = 5  # tokens between a specimen and the colon or verb that opens its results


class SpecimenScope(NamedTuple):
    first: int
    stop: int
    kind: str
    wording: str


class Specimens:
    """A specimen that opens a list of results holds to the end of its sentence; as a heading, to the next one."""

    def __init__(self, words: ResultVocabulary, tokens: Tokens) -> None:
        self._words, self._tokens = words, tokens
        self._ended: set[SpecimenScope] = set()

    def at(self, i: int) -> tuple[str, str] | None:
        """The kind of specimen at a token, and the words that name it."""
        scope = self._scope(i)
        return (scope.kind, scope.wording) if scope else None

    def note(self, i: int, verdict: Verdict) -> None:
        """A value that only blood can have shows that the specimen's results are over."""
        scope = self._scope(i)
        analyte = verdict.reading.analyte
        belongs = scope and (analyte.specimen or analyte.panel == scope.kind or verdict.elsewhere)
        if scope and scope.kind not in BLOOD and not belongs:
            self._ended.add(scope)

    def _scope(self, i: int) -> SpecimenScope | None:
        place = bisect_left(self._places, i) - 1
        scope = self._opened(self._places[place]) if place >= 0 else None
        return scope if scope and i < scope.stop and scope not in self._ended else None

    @cached_property
    def _places(self) -> list[int]:
        specimens, keys = self._words.specimens, self._tokens.keys
        places, reached = [], 0
        for i in [i for i, key in enumerate(keys) if key in specimens.openers]:
            if i >= reached and (reached := specimens.skip(keys, i)) > i and self._leads(i, reached):
                places.append(i)
        return places

    def _leads(self, first: int, stop: int) -> bool:
        """It opens results, as it does not in "infección de orina con creatinina de 2"."""
        keys, gaps = self._tokens.keys, self._tokens.gaps
        if self._words.other_things.before(keys, first):
            return False
        if stop == len(keys) or (gaps[first] >= Gap.LINE and gaps[stop] >= Gap.SHORT_LINE):
            return True
        return bool(self._words.specimen_leads.after(keys, stop)) or ":" in self._heading_rest(stop)

    def _heading_rest(self, stop: int) -> list[str]:
        """The words after a specimen that may still be its heading's: a date, or a word or two."""
        rest = self._tokens.keys[stop : stop + _LONGEST_LEAD + 3]
        words = [key for key in rest[: rest.index(":")] if not (key.isdigit() or key in "/-()")] if ":" in rest else []
        return rest if len(words) <= 2 and not {",", ".", ";"} & set(words) else []

    def _opened(self, first: int) -> SpecimenScope | None:
        tokens = self._tokens
        found = self._words.specimens.after(tokens.keys, first)
        if found is None:
            return None
        stop, kind = found
        limit = min(len(tokens), stop + _LONGEST_SCOPE)
        body = stop + (tokens.keys[stop : stop + 1] == [":"])
        if body < limit and tokens.gaps[body] >= Gap.SHORT_LINE:
            ends = (i for i in range(body + 1, limit) if self._starts_a_block(i))
        else:
            ends = (i for i in range(body, limit) if tokens.gaps[i] >= Gap.SENTENCE or tokens.keys[i] == ")")
        return SpecimenScope(first, next(ends, limit), kind, " ".join(tokens.words[first:stop]))

    def _starts_a_block(self, i: int) -> bool:
        tokens = self._tokens
        if tokens.gaps[i] != Gap.LINE:
            return tokens.gaps[i] == Gap.PARAGRAPH
        after = i + heading_length(tokens, i) + 1
        return after > i + 1 and after < len(tokens) and tokens.gaps[after] >= Gap.SHORT_LINE
