"""Small cases, each of one kind of fault, from cases.jsonl and ward-cases.jsonl beside the folder of corpora.

A case has a `kind`, a `text`, perhaps a `lang` and a `date`, and any of the keys of `CHECKS`.
"""

import json
import os
from functools import cache
from pathlib import Path

import pytest

from medner import load

FOLDER = Path(os.environ.get("MEDNER_DATA", Path(__file__).parents[2] / "shared" / "data")).parent
ABOUT_BOUNDARIES = ("offsets_", "subword_", "multiword_", "decimal_")  # in other kinds, an overlap is enough
WORDED_COLUMNS = ("drug", "test", "problem")  # these need only contain the case's words

pipeline_for = cache(load)


def cases():
    for name in ("cases.jsonl", "ward-cases.jsonl"):
        if not (FOLDER / name).is_file():
            reason = f"needs {name} beside the folder that MEDNER_DATA names"
            yield pytest.param(None, id=name, marks=pytest.mark.skip(reason=reason))
            continue
        for number, line in enumerate((FOLDER / name).read_text(encoding="utf-8").splitlines(), 1):
            case = json.loads(line)
            yield pytest.param(case, id=f"{name}:{number}-{case['kind']}")


def entities_on(doc, words, exactly=False):
    start = doc.text.index(words)
    end = start + len(words)
    touching = [entity for entity in doc.entities if entity.start < end and start < entity.end]
    return [entity for entity in touching if not exactly or (entity.start, entity.end) == (start, end)]


def described(entity):
    value = entity.value or {}
    return {
        "label": entity.label,
        "assertion": entity.attributes.get("Assertion", "Affirmed"),
        "subject": entity.attributes.get("Subject", "Patient"),
        "value": value.get("timex"),
        "amount": value.get("amount"),
        "unit": value.get("unit"),
    }


def has_entity(doc, kind, wanted):
    fields = {key: value for key, value in wanted.items() if key != "text"}
    found = entities_on(doc, wanted["text"], exactly=kind.startswith(ABOUT_BOUNDARIES))
    return any(fields.items() <= described(entity).items() for entity in found)


def has_mention(doc, kind, wanted):
    return any(entity.text == wanted["text"] for entity in doc.labelled(wanted["label"]))


def is_affirmed(doc, kind, words):
    return any(entity.affirmed for entity in entities_on(doc, words) if entity.label in ("DISO", "CHEM"))


def has_code(doc, kind, wanted):
    return wanted in {(entity.text, concept.code) for entity in doc.entities for concept in entity.concepts}


def has_row(doc, kind, wanted):
    def agrees(row, column):
        if column in WORDED_COLUMNS:
            return wanted[column].lower() in row[column].lower()
        return row[column] == wanted[column]

    columns = wanted.keys() - {"table"}
    return any(all(agrees(row, column) for column in columns) for row in doc.records[wanted["table"]])


CHECKS = {
    "expect": (has_entity, True),
    "absent": (has_mention, False),
    "affirmed": (is_affirmed, True),
    "not_affirmed": (is_affirmed, False),
    "codes": (has_code, True),
    "not_codes": (has_code, False),
    "rows": (has_row, True),
    "not_rows": (has_row, False),
}


@pytest.mark.parametrize("case", list(cases()))
def test_case(case):
    doc = pipeline_for(case.get("lang", "es"))(case["text"], case.get("date"))
    keys = sorted(case.keys() - {"kind", "text", "lang", "date"})
    assert keys
    for key in keys:
        holds, must_hold = CHECKS[key]
        for wanted in case[key].items() if isinstance(case[key], dict) else case[key]:
            assert holds(doc, case["kind"], wanted) == must_hold, (key, wanted)
