"""A language's words and shapes for identifiers, from rules/LANG/privacy and lexicons/LANG/privacy."""

import gzip
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from medner.disk import Toml
from medner.rules.loading import language_folder, lexicon_folder
from medner.text.keys import phrase_key
from medner.text.phrase_table import PhraseTable
from medner.validation import checked


@dataclass(frozen=True)
class IdentifierCue:
    """Words that come before an identifier."""

    label: str
    phrases: list[str]
    examples: list[str]
    digits: int = 0  # the fewest that the number has; 0 for a name
    listed: bool = False  # the name must start with a listed name, or with a capitalised word that is no usual one


@dataclass(frozen=True)
class Shape:
    """An identifier that shows by its spelling alone. If the pattern has a group, that is the identifier."""

    label: str
    pattern: str
    examples: list[str]
    needs: str = ""  # a text without these characters is not searched


@dataclass(frozen=True)
class IdentifierWording:
    """The shipped files say what each field is for."""

    cue: list[IdentifierCue] = field(default_factory=list)
    shape: list[Shape] = field(default_factory=list)
    words: dict[str, list[str]] = field(default_factory=dict)
    masks: dict[str, str] = field(default_factory=dict)
    surrogates: dict[str, list[str]] = field(default_factory=dict)
    months: list[list[str]] = field(default_factory=list)
    ordinals: list[str] = field(default_factory=list)
    old_age: str = "(?!)"
    unmarked: list[str] = field(default_factory=list)

    def keys(self, name: str) -> frozenset[str]:
        return frozenset(map(phrase_key, self.words.get(name, ())))


@cache
def load_wording(lang: str) -> IdentifierWording:
    """A language without the file has no rules for identifiers."""
    path = language_folder(lang) / "privacy" / "identifiers.toml"
    return checked(IdentifierWording, file := Toml(path), file) if path.is_file() else IdentifierWording()


@cache
def load_list(lang: str, name: str) -> defaultdict[str, list[str]]:
    """The entries of each kind in one of the language's lists."""
    entries: defaultdict[str, list[str]] = defaultdict(list)
    path = lexicon_folder(lang) / "privacy" / f"{name}.tsv"
    for line in path.read_text(encoding="utf-8").splitlines()[1:] if path.is_file() else ():
        kind, listed = line.split("\t")
        entries[kind] += listed.split("|")
    return entries


class Names:
    """Match keys of given names and surnames."""

    def __init__(self, lang: str) -> None:
        listed = load_list(lang, "names")
        self.female, self.male = frozenset(listed["female"]), frozenset(listed["male"])
        self.given = self.female | self.male
        self.surnames = frozenset(listed["surname"])
        self.any = self.given | self.surnames
        self.everyday = frozenset(listed["everyday"])  # also ordinary words: Blanco, Luz
        self.clinical = frozenset(listed["clinical"])  # also in a drug's, disease's or test's name: Yasmin, Wilson


class Vocabulary:
    """Tells the words of clinical text, eponyms and brands among them, from those that may name someone."""

    def __init__(self, lang: str) -> None:
        path, wording = lexicon_folder(lang) / "privacy" / "words.txt.gz", load_wording(lang)
        self.names = Names(lang)
        self._usual = frozenset(gzip.decompress(path.read_bytes()).decode().split() if path.is_file() else ())
        self._usual |= self.names.everyday | self.names.clinical | wording.keys("never_names")
        self._before_eponyms = PhraseTable(dict.fromkeys(wording.keys("before_eponyms"), True))
        self._after_eponyms = PhraseTable(dict.fromkeys(wording.keys("after_eponyms"), True))

    def is_an_eponym(self, keys: list[str], i: int) -> bool:
        return bool(self._before_eponyms.before(keys, i) or self._after_eponyms.after(keys, i + 1))

    def is_unusual(self, key: str) -> bool:
        return key not in self._usual

    def is_only_a_word(self, key: str) -> bool:
        return len(key) > 2 and key in self._usual and key not in self.names.any

    def looks_proper(self, word: str, key: str) -> bool:
        return len(word) > 2 and word.istitle() and word.isalpha() and key not in self._usual


load_vocabulary = cache(Vocabulary)


def files_of(lang: str) -> list[Path]:
    return sorted([*language_folder(lang).glob("privacy/*.toml"), *lexicon_folder(lang).glob("privacy/*")])
