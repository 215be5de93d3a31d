"""The words in which a language's speakers ask for patients, from its patients/criteria.toml."""

import re
from dataclasses import dataclass, field
from functools import cache

from medner.coding.codebook.wording import Stems
from medner.disk import Toml
from medner.pipeline.lexicons import shelf
from medner.rules.loading import language_folder
from medner.rules.phrases import expand
from medner.text.keys import TOKEN
from medner.validation import checked


@dataclass(frozen=True)
class _File:
    endings: list[str] = field(default_factory=list)
    qualifiers: list[str] = field(default_factory=list)
    openers: list[str] = field(default_factory=list)
    closers: list[str] = field(default_factory=list)
    either: list[str] = field(default_factory=list)
    both: list[str] = field(default_factory=list)
    denials: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    ages: list[str] = field(default_factory=list)
    levels: list[str] = field(default_factory=list)
    links: list[str] = field(default_factory=list)
    between: list[str] = field(default_factory=list)
    pack_years: list[str] = field(default_factory=list)
    allergy_before: list[str] = field(default_factory=list)
    allergy_after: list[str] = field(default_factory=list)
    any_allergy: list[str] = field(default_factory=list)
    drug_allergy: list[str] = field(default_factory=list)
    no_allergy: list[str] = field(default_factory=list)
    comparators: dict[str, list[str]] = field(default_factory=dict)
    comparators_after: dict[str, list[str]] = field(default_factory=dict)
    habits: dict[str, list[str]] = field(default_factory=dict)
    same: dict[str, list[str]] = field(default_factory=dict)
    any_of: dict[str, list[str]] = field(default_factory=dict)
    all_of: dict[str, list[str]] = field(default_factory=dict)
    same_test: dict[str, list[str]] = field(default_factory=dict)
    same_allergen: dict[str, list[str]] = field(default_factory=dict)


class Phrasing:
    """Phrases match in any gender and number."""

    def __init__(self, lang: str) -> None:
        path = language_folder(lang) / "patients" / "criteria.toml"
        self.lists = checked(_File, Toml(path), Toml(path), noun="file of criteria") if path.exists() else _File()
        self._forms = shelf(lang).wording.forms
        self._spelt = cache(self._spell)

    def _spell(self, phrases: tuple[str, ...]) -> set[Stems]:
        return set(map(self._forms, expand(phrases, {})))

    def is_among(self, term: str, phrases: list[str]) -> bool:
        return self._forms(term) in self._spelt(tuple(phrases))

    def meaning(self, term: str, meanings: dict[str, list[str]]) -> str | None:
        return next((meaning for meaning, phrases in meanings.items() if self.is_among(term, phrases)), None)

    def after(self, term: str, phrases: list[str]) -> str | None:
        """What follows the longest of these phrases that the term starts with."""
        cuts = _word_starts(term)[::-1]
        return next((term[cut:] for cut in cuts if self.is_among(term[:cut], phrases)), None)

    def before(self, term: str, phrases: list[str]) -> str | None:
        return next((term[:cut].strip(" -") for cut in _word_starts(term) if self.is_among(term[cut:], phrases)), None)

    def bare(self, term: str) -> str:
        """Without openers such as "pacientes con"."""
        while (rest := self.after(term, self.lists.openers)) is not None:
            term = rest
        return self.before(term, self.lists.closers) or term


def any_phrase(phrases: list[str]) -> str:
    """As a regular expression, which matches nothing if there are none."""
    return "|".join(map(re.escape, expand(phrases, {}))) or "(?!)"


def _word_starts(term: str) -> list[int]:
    """Those after the first. "A1c" is one word."""
    return [token.start() for token in TOKEN.finditer(term) if token.start() and not term[token.start() - 1].isalnum()]
