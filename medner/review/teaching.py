"""Write a review's lessons as a table of terms, files of rules, and the settings that use them."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path

from medner.document import Concept
from medner.errors import MednerError
from medner.formats.tables import spreadsheet_rows
from medner.labels import SYMPTOM
from medner.review.lessons import Exclusion, LearnedTerm, Lessons, lessons
from medner.review.store import ReviewStore, write_privately

LESSONS = "lessons"
TERMS, EXCEPTIONS, SENTENCES, SETTINGS = "terms.csv", "exceptions.toml", "sentences.toml", "medner.toml"
_HEADING = "# Written by `medner teach`, which replaces this file each time.\n"


def teach(root: Path) -> tuple[Lessons, Path]:
    """The lessons of the review in `root`, and the settings file that applies them."""
    store = ReviewStore(root)
    if not (sources := store.files()):
        raise MednerError(f"{root} has no saved corrections; make some with `medner review`")
    learned, out = lessons(store.all()), store.folder / LESSONS
    if not out.resolve().is_relative_to(root.resolve()):
        raise MednerError(f"{out} is a link, and a review writes only inside its folder")
    settings = f'lexicons = ["{TERMS}"]\n' if learned.terms else ""
    settings += f'rules = ["{EXCEPTIONS}", "{SENTENCES}"]\n'
    files = {
        TERMS: _table(learned.terms),
        EXCEPTIONS: _rules("exception", map(_exception, learned.exclusions)),
        SENTENCES: _rules("sentence", (lesson._asdict() for lesson in learned.sentences)),
        SETTINGS: (_HEADING + settings).encode(),
    }
    for name, content in files.items():
        (out / name).unlink(missing_ok=True)  # it would keep its mode, though a more private note has come since
        write_privately(out / name, content, sources)
    return learned, out / SETTINGS


def _table(terms: list[LearnedTerm]) -> bytes:
    rows = [
        (term.words, term.label, concept.system, concept.code, concept.name)
        for term in terms
        for concept in term.concepts or [Concept("", "")]
    ]
    return b"\xef\xbb\xbf" + spreadsheet_rows([("term", "label", "system", "code", "name"), *rows])


def _exception(rule: Exclusion) -> Mapping[str, object]:
    return {
        "phrases": [rule.words],
        "labels": [rule.label, SYMPTOM] if rule.label == "DISO" else [rule.label],
        "after": rule.after,
        "becomes": "none",
    }


def _rules(kind: str, rules: Iterable[Mapping[str, object]]) -> bytes:
    lines = [_HEADING]
    for number, fields in enumerate(rules, 1):
        lines.append(f'\n[[{kind}]]\nid = "review-{kind}-{number}"\n')
        lines += (f"{name} = {json.dumps(value, ensure_ascii=False)}\n" for name, value in fields.items() if value)
    return "".join(lines).replace("\x7f", "\\u007f").encode(errors="replace")  # JSON leaves it bare, and TOML may not
