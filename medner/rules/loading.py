"""Read and check rule files."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from medner.disk import Toml
from medner.errors import MednerError
from medner.labels import SCHEME
from medner.resources import data_folder
from medner.rules.abbreviation_table import is_abbreviation_table, read_abbreviation_table
from medner.rules.exception_list import read_exception_list
from medner.rules.patterns import check_parts, compile_pattern, triggers
from medner.rules.phrases import expand
from medner.rules.schema import (
    NO_ENTITY,
    POSITIONS,
    Abbreviation,
    Cue,
    ExceptionRule,
    Heading,
    Pattern,
    Rule,
    RuleBook,
    SentenceRule,
    Terminator,
)
from medner.text.dates import ORDERS
from medner.text.keys import phrase_key
from medner.text.tokens import Segmenter
from medner.validation import checked, fits

SEGMENTATION, LINKING = "segmentation.toml", "linking.toml"
_RULES: dict[str, tuple[type[Rule], str]] = {
    "cue": (Cue, "cues"),
    "terminator": (Terminator, "terminators"),
    "section": (Heading, "headings"),
    "sentence": (SentenceRule, "sentences"),
    "pattern": (Pattern, "patterns"),
    "exception": (ExceptionRule, "exceptions"),
    "abbreviation": (Abbreviation, "abbreviations"),
}
_TABLES = {"lists": list[str], "words": dict[str, Any], "parts": str}


def languages() -> list[str]:
    return sorted(folder.name for folder in data_folder("rules").iterdir() if folder.is_dir())


def has_rules(lang: str) -> bool:
    """Whether it is a shipped language, or the folder of a user's own."""
    return lang in languages() or (Path(lang) / SEGMENTATION).is_file()


def language_folder(lang: str) -> Path:
    if not has_rules(lang):
        raise MednerError(f"medner has no language {lang!r}; it has: {', '.join(languages())}")
    return data_folder("rules") / lang if lang in languages() else Path(lang)


def lexicon_folder(lang: str) -> Path:
    """Where a language's word lists are. A list that is not there is empty."""
    return data_folder("lexicons") / lang if lang in languages() else Path(lang) / "lexicons"


def load_segmenter(lang: str) -> Segmenter:
    lists = Toml(language_folder(lang) / SEGMENTATION)
    checked(Segmenter, lists, lists)
    return Segmenter(**{name: frozenset(map(phrase_key, words)) for name, words in lists.items()})


def load_rules(lang: str, own: Sequence[Path] = ()) -> RuleBook:
    """The language's rules, behind those in the user's `own` files."""
    shipped = [
        path for path in sorted(language_folder(lang).glob("*.toml")) if path.name not in (SEGMENTATION, LINKING)
    ]
    book = RuleBook(lang)
    for path in own:
        if path.suffix.lower() == ".toml":
            _read_rules(path, book)
        elif is_abbreviation_table(path):
            book.abbreviations += read_abbreviation_table(path)
        else:
            book.exceptions += read_exception_list(path)
    theirs = book.rules
    for path in shipped:
        _read_rules(path, book)
    for rule in theirs:  # the tests do this for the shipped rules, which spares every start-up
        check_rule(rule, book)
    return book


def rules_fingerprint(lang: str, own: Sequence[Path]) -> str:
    rules, shared = language_folder(lang), data_folder("lexicons").glob("*.tsv")
    shipped = [
        *rules.glob("*.toml"),
        *rules.glob("coding/*.toml"),
        data_folder("rules") / "icd10.toml",
        *rules.glob("privacy/*.toml"),
        *lexicon_folder(lang).rglob("*.tsv"),
        *shared,
    ]
    files = [*own, *sorted(shipped)]
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()[:16]


def check_rule(rule: Rule, book: RuleBook) -> None:
    """Refuse a rule whose phrases, lists or regular expression cannot work."""
    try:
        if isinstance(rule, Pattern):
            check_parts(rule.type, {*compile_pattern(rule, book).groupindex, *rule.given})
            triggers(rule, book)
        if isinstance(rule, Abbreviation) and (rule.label not in {*SCHEME, NO_ENTITY} or not rule.expansion.strip()):
            raise MednerError(
                f"it needs an expansion, and as its label {NO_ENTITY} or one of {', '.join(sorted(SCHEME))}"
            )
        for name in (
            "phrases",
            "labels",
            "after_labels",
            "after",
            "before",
            "not_after",
            "not_before",
            "near",
            "not_near",
            "until",
        ):
            spelt = expand(getattr(rule, name, []), book.lists | POSITIONS)
            if name == "phrases" and hasattr(rule, name) and not any(map(phrase_key, spelt)):
                raise MednerError("it has no phrases")
    except MednerError as error:
        raise MednerError(f"{rule.place}: {error}") from None


def _read_rules(path: Path, book: RuleBook) -> None:
    file = Toml(path)
    for kind, content in file.items():
        starts = file.lines_of(kind)
        if kind in _RULES and fits(content, list[dict[str, Any]]):
            rules = getattr(book, _RULES[kind][1])
            for number, fields in enumerate(content):
                start = starts[min(number, len(starts) - 1)]
                rules.append(checked(_RULES[kind][0], fields | {"place": f"{path}, line {start}"}, file, start, "rule"))
        elif kind in _TABLES and isinstance(content, dict) and all(fits(v, _TABLES[kind]) for v in content.values()):
            if kind == "parts" and content.get("date_order", ORDERS[0]) not in ORDERS:
                raise MednerError(f"{file.place('date_order')}: date_order must be one of {', '.join(ORDERS)}")
            _add_tables(book, kind, content)
        else:
            known = ", ".join([*(f"[[{name}]]" for name in _RULES), *(f"[{name}]" for name in _TABLES)])
            raise MednerError(f"{path}, line {starts[0]}: {kind!r} is not a well-formed {known}")


def _add_tables(book: RuleBook, kind: str, tables: dict[str, Any]) -> None:
    """A user's list or word table extends the language's of the same name."""
    for name, content in tables.items():
        if kind == "lists":
            book.lists.setdefault(name, []).extend(content)
        elif kind == "words":
            book.words[name] = content | book.words.get(name, {})
        else:
            book.parts.setdefault(name, content)
