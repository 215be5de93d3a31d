"""SNOMED CT in RF2: Snapshot or Full, with any extensions."""

import re
from collections.abc import Callable, Iterator

from medner.coding.terminology.importers.distribution import File, Options
from medner.coding.terminology.rows import CrossMap, Dropped, Entry, Parent, Row, Term
from medner.reading.file_words import FILE_WORDS

_SYSTEM = "SNOMEDCT"
_FULLY_SPECIFIED, _PREFERRED, _IS_A, _ICD10_MAP = "900000000000003001", "900000000000548007", "116680003", "447562003"
_TAG = re.compile(r"(.+) \(([^()]+)\)")
_GROUP_OF = {tag: group for group, tags in FILE_WORDS.snomed_tags.items() for tag in tags}


def reads(file: File) -> bool:
    return file.named(r"x?sct2_Description_\w*(Snapshot|Full).*\.txt")


def _latest(
    files: list[File], kind: str, width: int, wanted: Callable[[list[str]], bool] = bool
) -> Iterator[list[str]]:
    """The newest version of each row, active or not. A Full file is read only if its Snapshot is absent."""
    names = {file.name for file in files}
    newest: dict[str, str] = {}
    for file in files:
        has_snapshot = "Full" in file.name and file.name.replace("Full", "Snapshot") in names
        if file.named(rf"x?{kind}\w*(Snapshot|Full).*\.txt") and not has_snapshot:
            for fields in file.fields("\t", width):
                if fields[0] != "id" and wanted(fields) and fields[1] >= newest.get(fields[0], "")[:8]:
                    newest[fields[0]] = "\t".join(fields[1:])  # one string takes a fifth of the memory of a list
    return ([key, *row.split("\t")] for key, row in newest.items())


def rows(files: list[File], options: Options) -> Iterator[Row]:
    """Descriptions in the pipeline's language and in English. An extension imports without the base edition too."""
    yield from _descriptions(files, options.lang)
    for row in _latest(files, "sct2_Relationship_", 10, lambda row: row[7] == _IS_A):
        if row[2] == "1":
            yield Parent(_SYSTEM, row[4], row[5])
    yield from _icd10_maps(files)


def _descriptions(files: list[File], lang: str) -> Iterator[Row]:
    inactive = {row[0] for row in _latest(files, "sct2_Concept_", 5) if row[2] != "1"}
    preferred = {row[5] for row in _latest(files, "der2_cRefset_Language", 7) if row[2] == "1" and row[6] == _PREFERRED}
    for key, _, active, _, concept, language, kind, term, *_ in _latest(files, "sct2_Description_", 9):
        if active != "1" or concept in inactive:
            yield Dropped("inactive")
        elif language not in (lang, "en"):
            yield Dropped("in another language")
        else:
            tagged = _TAG.fullmatch(term) if kind == _FULLY_SPECIFIED else None
            term, tag = tagged.groups() if tagged else (term, "")
            rank = 1 if tagged else 0 if key in preferred else 2
            if language != lang:
                rank += 3
            yield Entry(_SYSTEM, concept, term, _GROUP_OF.get(tag, ""), tag, rank)
            yield Term(term, _SYSTEM, concept)


def _icd10_maps(files: list[File]) -> Iterator[CrossMap]:
    targets: dict[str, list[tuple[str, str]]] = {}
    for row in _latest(files, "der2_iisssccRefset_ExtendedMap", 13, lambda row: row[4] == _ICD10_MAP):
        if row[2] == "1" and row[6] == "1":
            targets.setdefault(row[5], []).append((row[8], row[10]))
    # A map whose target depends on the patient's age or sex is left out.
    for concept, [(rule, target), *others] in targets.items():
        if rule == "TRUE" and target and not others:
            yield CrossMap(_SYSTEM, concept, "ICD10", target)
