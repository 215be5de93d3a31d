"""OMOP vocabularies, as Athena hands them out."""

import csv
from collections.abc import Iterator
from itertools import chain

from medner.coding.terminology.importers.distribution import File, Options
from medner.coding.terminology.rows import CrossMap, Dropped, Entry, Parent, Row, Term, system_name
from medner.errors import MednerError

_SYSTEM = "OMOP"
_LANGUAGES = {"es": "4182511", "en": "4180186"}
_LABELS = {
    "Condition": "DISO", "Drug": "CHEM", "Procedure": "PROC", "Measurement": "PROC PHYS CHEM", "Device": "DEVI",
    "Spec Anatomic Site": "ANAT", "Route": "Route",
}  # fmt: skip


def reads(file: File) -> bool:
    return file.named(r"CONCEPT\.csv") and (file.starts_with(b"concept_id") or file.starts_with(b"CONCEPT_ID"))


def _table(files: list[File], name: str, *columns: str) -> Iterator[list[str]]:
    """Athena's .csv files have tabs and no quoting; exports from a database have commas and quotes."""
    for file in files:
        if file.named(rf"{name}\.csv"):
            lines = file.lines()
            first = next(lines, "")
            whole = chain([first], lines)
            reader = (line.split("\t") for line in whole) if "\t" in first else csv.reader(whole)
            header = [cell.lower() for cell in next(reader)]
            if missing := [column for column in columns if column not in header]:
                raise MednerError(f"{file.name} has no column {missing[0]}")
            places = [header.index(column) for column in columns]
            for number, cells in enumerate(reader, 2):
                if len(cells) <= max(places):
                    raise MednerError(f"{file.name}, row {number}, has too few fields; is the file cut short?")
                yield [cells[place] for place in places]


def rows(files: list[File], options: Options) -> Iterator[Row]:
    """A standard concept is coded by its concept_id; any other keeps its own code and maps to the standard ones."""
    codes: dict[str, str] = {}  # concept_id -> "" if standard, else its system and code
    columns = ("concept_id", "concept_name", "domain_id", "vocabulary_id", "standard_concept", "concept_code")
    for key, name, domain, vocabulary, standard, code, invalid in _table(files, "CONCEPT", *columns, "invalid_reason"):
        if invalid:
            yield Dropped("inactive")
            continue
        own = (system_name(vocabulary), code)
        codes[key] = "" if standard == "S" else "\t".join(own)
        if standard == "S":
            yield from CrossMap(*own, _SYSTEM, key).both_ways()
        concept = (_SYSTEM, key) if standard == "S" else own
        yield Entry(*concept, name, _LABELS.get(domain, ""), domain)
        yield Term(name, *concept)
    yield from _synonyms(files, codes, options.lang)
    yield from _relationships(files, codes)


def _coded(key: str, codes: dict[str, str]) -> tuple[str, str]:
    system, _, code = codes[key].partition("\t")
    return (system, code) if system else (_SYSTEM, key)


def _synonyms(files: list[File], codes: dict[str, str], lang: str) -> Iterator[Row]:
    spoken = (_LANGUAGES.get(lang), _LANGUAGES["en"])
    columns = ("concept_id", "concept_synonym_name", "language_concept_id")
    for key, term, language in _table(files, "CONCEPT_SYNONYM", *columns):
        if key not in codes:
            yield Dropped("inactive")
        else:
            yield Term(term, *_coded(key, codes)) if language in spoken else Dropped("in another language")


def _relationships(files: list[File], codes: dict[str, str]) -> Iterator[Row]:
    columns = ("concept_id_1", "concept_id_2", "relationship_id", "invalid_reason")
    for source, target, relationship, invalid in _table(files, "CONCEPT_RELATIONSHIP", *columns):
        if invalid or source == target or source not in codes or codes.get(target) != "":
            continue
        if relationship == "Maps to":
            yield CrossMap(*_coded(source, codes), _SYSTEM, target)
        elif relationship == "Is a" and not codes[source]:
            yield Parent(_SYSTEM, source, target)
