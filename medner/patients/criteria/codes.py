"""Criteria that are codes."""

import re
from collections.abc import Sequence

from medner.coding.codebook.systems import ICD10CM, ICD10PCS, SNOMEDCT
from medner.coding.terminology.rows import system_name
from medner.coding.terminology.store import Store
from medner.errors import MednerError
from medner.patients.criteria.conditions import Alternative, Condition, EvidenceSource, all_of, among, under, where
from medner.patients.criteria.drugs import Drugs
from medner.text.keys import phrase_key

_DIAGNOSIS = r"[A-Z]\d[\dAB](?:\.?\d[\dA-Z]{0,3}|\.[\dA-Z]{1,4})?"
_SHAPES = {
    ICD10CM: re.compile(rf"{_DIAGNOSIS}(?:-{_DIAGNOSIS})?"),
    "ATC": re.compile(r"[A-V](?:\d\d(?:[A-Z](?:[A-Z](?:\d\d)?)?)?)?"),
    ICD10PCS: re.compile(r"[\dBCDFGHX][\dA-Z]{1,6}"),
    "LOINC": re.compile(r"\d{1,6}-\d"),
    "UMLS": re.compile(r"C\d{7}"),
    "MeSH": re.compile(r"[CD]\d{6}(?:\d{3})?"),
    SNOMEDCT: re.compile(r"\d{6,18}"),
}
_ANY_ENDING = re.compile(r"\.?\*$|\.X*$|(?<=\.\d)X+$")  # as in "E11.*" and "E11.2x"
_UNNAMED = ("UMLS", "MeSH", ICD10CM, "ATC", "LOINC", SNOMEDCT)  # the systems that a code's shape tells, in order


def system_and_code(term: str) -> tuple[str, str] | None:
    """
    >>> system_and_code("e119"), system_and_code("atc:c07"), system_and_code("C09AA02"), system_and_code("DM2")
    (('ICD10CM', 'E11.9'), ('ATC', 'C07'), ('ATC', 'C09AA02'), None)
    """
    named, _, code = term.rpartition(":" if ":" in term else " ")
    system, code = system_name(named.strip()), _ANY_ENDING.sub("", code.strip().upper())
    system = ICD10CM if system == "ICD10" else system
    if named and ":" not in term and not any(map(str.isdigit, code)):
        return None
    if not named:
        system = next((name for name in _UNNAMED if len(code) > 2 and _SHAPES[name].fullmatch(code)), "")
    if system not in _SHAPES:
        return None
    if not _SHAPES[system].fullmatch(code):
        raise MednerError(f"{code!r} is not a code of {system}")
    return system, "-".join(map(_dotted, code.split("-"))) if system == ICD10CM else code


def _dotted(code: str) -> str:
    return code if "." in code or len(code) == 3 else f"{code[:3]}.{code[3:]}"


def diagnosed(codes: Sequence[str]) -> list[tuple[EvidenceSource, Condition]]:
    """A mention of two things has its second code only in the note's list of codes."""
    listed = all_of(where("system = ?", ICD10CM), under("code", codes))
    return [(EvidenceSource.PROBLEMS, under("icd10", codes)), (EvidenceSource.CODES, listed)]


def read_code(system: str, code: str, drugs: Drugs) -> Alternative:
    if system == ICD10CM:
        return Alternative(f"a problem under {system} {code}", diagnosed([code]))
    if system == ICD10PCS:
        return Alternative(
            f"a procedure under {system} {code}", [(EvidenceSource.PROCEDURES, under("icd10pcs", [code]))]
        )
    if system == "ATC":
        named = drugs.medicines.described(code)
        meaning = f"a drug under ATC {code}" + (f" ({named.ingredients})" if named else "")
        return Alternative(meaning, [(EvidenceSource.DRUGS, drugs.coded([code], "drug"))])
    if system == "LOINC":
        return Alternative(f"a result of LOINC {code}", [(EvidenceSource.RESULTS, where("loinc = ?", code))])
    return Alternative(f"a mention coded {code}", [(EvidenceSource.CONCEPTS, among("code", [code]))])


def in_lexicons(term: str, stores: Sequence[Store], descendants: bool) -> list[str]:
    """The codes that the user's lexicons have for a code or a term, and with `descendants` those below them."""
    codes = []
    for store in stores:
        hits = store.with_code(term) + store.with_code(term.upper()) + store.with_keys([phrase_key(term)])
        concepts = {(hit.system, hit.code) for hit in hits if hit.code}
        concepts |= {target for system in ("UMLS", SNOMEDCT) for target in store.maps(system, term) if descendants}
        for system, code in sorted(concepts):
            codes += [code, *(store.descendants(system, code) if descendants else ())]
    return list(dict.fromkeys(codes))
