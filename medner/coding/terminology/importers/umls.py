"""The UMLS Metathesaurus, in Rich Release Format."""

from collections.abc import Iterator
from functools import cache

from medner.coding.terminology.importers.distribution import File, Options
from medner.coding.terminology.rows import CrossMap, Dropped, Entry, Parent, Row, Term, system_name

_LANGUAGES = {"es": "SPA", "en": "ENG"}
_MAPPED_SOURCES = {"SNOMEDCT_US", "SCTSPA", "ICD10", "ICD10CM"}
# The numbers of the semantic types in each of NLM's semantic groups that is a label here.
_GROUPS = {
    "ANAT": "17 18 21 22 23 24 25 26 29 30 31",
    "CHEM": "103 104 109 114 116 120 121 122 123 125 126 127 129 130 131 192 195 196 197 200",
    "CONC": "77 78 79 80 81 82 89 102 169 170 171 185",
    "DEVI": "74 75 203",
    "DISO": "19 20 33 37 46 47 48 49 50 184 190 191",
    "GENE": "28 85 86 87 88",
    "LIVB": "1 2 4 5 7 8 10 11 12 13 14 15 16 96 97 98 99 100 101 194 204",
    "PHYS": "32 34 39 40 41 42 43 44 45 201",
    "PROC": "58 59 60 61 62 63 65",
    "Food": "168",
}
_GROUP_OF = {f"T{int(number):03}": group for group, numbers in _GROUPS.items() for number in numbers.split()}


def reads(file: File) -> bool:
    return file.named(r"MRCONSO\.RRF")


@cache
def _joined(kinds: tuple[str, str], group: str, name: str) -> tuple[str, str]:
    """Cached, so that millions of concepts share a few hundred pairs."""
    groups, types = kinds
    return " ".join(dict.fromkeys([*groups.split(), *group.split()])), f"{types} · {name}" if types else name


def rows(files: list[File], options: Options) -> Iterator[Row]:
    """Terms in the pipeline's language, and English preferred names, which many drugs and genes have alone."""
    kinds = _semantic_types(files)
    for file in filter(reads, files):
        yield from _names(file, _LANGUAGES.get(options.lang), kinds)
    for file in files:
        if file.named(r"MRREL\.RRF"):
            yield from _parents(file)


def _semantic_types(files: list[File]) -> dict[str, tuple[str, str]]:
    """Each concept's labels, and the names of its types."""
    kinds: dict[str, tuple[str, str]] = {}
    for file in files:
        if file.named(r"MRSTY\.RRF"):
            for cui, tui, _, name, *_ in file.fields("|", 7):
                kinds[cui] = _joined(kinds.get(cui, ("", "")), _GROUP_OF.get(tui, ""), name)
    return kinds


def _names(file: File, language: str | None, kinds: dict[str, tuple[str, str]]) -> Iterator[Row]:
    for fields in file.fields("|", 19):
        cui, spoken, source, code, term = fields[0], fields[1], fields[11], fields[13], fields[14]
        if fields[16] != "N":
            yield Dropped("suppressed or obsolete")
            continue
        if source in _MAPPED_SOURCES:
            yield from CrossMap("UMLS", cui, system_name(source), code).both_ways()
        preferred = (fields[2], fields[4], fields[6]) == ("P", "PF", "Y")
        if spoken == language or (spoken == "ENG" and preferred):
            rank = 2 if spoken != language else 0 if preferred else 1
            yield Entry("UMLS", cui, term, *kinds.get(cui, ("", "")), rank)
            yield Term(term, "UMLS", cui)
        else:
            yield Dropped("in another language")


def _parents(file: File) -> Iterator[Parent]:
    """REL is what the second concept is to the first."""
    for fields in file.fields("|", 17):
        if (fields[3], fields[7], fields[14]) == ("PAR", "inverse_isa", "N") and fields[0] != fields[4]:
            yield Parent("UMLS", fields[0], fields[4])
