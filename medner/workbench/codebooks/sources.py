"""Read the coded corpora and the terminologies that the codebooks learn from."""

import csv
import gzip
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from medner.coding.codebook.systems import ICD10CM, ICD10PCS, SNOMEDCT
from medner.coding.codebook.wording import Wording
from medner.text.keys import phrase_key

Spans = tuple[tuple[int, int], ...]

_LINKED = {
    "distemist": ("train.tsv", "span", "semantic_rel"),
    "medprocner": ("train.tsv", "text", "sem_rel"),
    "symptemist": ("train.tsv.gz", "span", "semantic_rel"),
}
_MONDO = {SNOMEDCT: "sctid", ICD10CM: "icd10cm", "UMLS": "umls", "MeSH": "mesh"}
_DO = {SNOMEDCT: "SNOMEDCT", ICD10CM: "ICD10CM", "UMLS": "UMLS_CUI", "MeSH": "MESH"}
_JOINED = {SNOMEDCT: "sctids", "UMLS": "cuis"}
_NEOPLASM_COLUMNS = {"2": "cancer", "3": "metastasis", "7": "tumor"}


class Coded(NamedTuple):
    """A mention in a corpus. `exact` says that the code means no more and no less."""

    document: str
    text: str
    system: str
    code: str
    procedure: bool = False
    exact: bool = True
    spans: Spans = ()


def table(path: Path, quoted: bool = False) -> Iterator[dict[str, str]]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8", newline="") as lines:
        rows = (line for line in lines if line[0] != "#")
        yield from csv.DictReader(rows, delimiter="\t", quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE)


def without_encounter(code: str) -> str:
    """An ICD-10-CM code without its seventh character, or the placeholders before it.

    >>> without_encounter("W19.XXXA"), without_encounter("S72.001A"), without_encounter("I10")
    ('W19', 'S72.001', 'I10')
    """
    return code[:7].rstrip("X").rstrip(".")


def _case(name: str) -> str:
    """The corpora annotate the same cases, and only some of them put a prefix before a case's name."""
    return name.removeprefix("es-")


def brat(data: Path, corpus: str, split: str) -> Iterator[tuple[str, str, Spans, str, str]]:
    """Each span's document, label, offsets, text and note."""
    for path in sorted((data / "es" / "spaccc" / corpus / split).glob("*.ann")):
        lines = [line.split("\t") for line in path.read_text(encoding="utf-8").splitlines()]
        notes = {line[1].split()[1]: line[2] for line in lines if line[0].startswith("#")}
        for mark, where, text in (line for line in lines if line[0].startswith("T")):
            spans = tuple((int(start), int(end)) for start, end in re.findall(r"(\d+) (\d+)", where))
            yield _case(path.stem), where.split()[0], spans, text, notes.get(mark, "")


def codiesp(data: Path, split: str) -> Iterator[Coded]:
    for document, label, spans, text, code in brat(data, "codiesp", split):
        if label == "PROCEDIMIENTO":
            yield Coded(document, text, ICD10PCS, code.upper(), procedure=True, spans=spans)
        else:
            yield Coded(document, text, ICD10CM, without_encounter(code.upper()), spans=spans)


def cases(data: Path, split: str) -> Iterator[tuple[str, str]]:
    """Each case's name and text."""
    for path in sorted((data / "es" / "spaccc" / "codiesp" / split).glob("*.txt")):
        yield _case(path.stem), path.read_text(encoding="utf-8")


def linked(data: Path, split: str) -> Iterator[Coded]:
    """The mentions of DisTEMIST, MedProcNER and SympTEMIST. A code may be a composite, or say that there is none."""
    for corpus, (name, text, relation) in _LINKED.items():
        folder = data / "es" / "spaccc" / corpus
        documents = {_case(path.stem) for path in (folder / split).glob("*.ann")}
        for row in table(folder / "linking" / name):
            if (document := _case(row["filename"])) in documents:
                yield Coded(
                    document, row[text], SNOMEDCT, row["code"], corpus == "medprocner", row[relation] == "EXACT"
                )


def distemist_icd10(data: Path) -> dict[str, str]:
    """SNOMED CT id -> the ICD-10 code that DisTEMIST gives it in the training documents."""
    folder = data / "es" / "spaccc" / "distemist"
    documents = {_case(path.stem) for path in (folder / "train").glob("*.ann")}
    rows = (row for row in table(folder / "linking" / "train.tsv") if _case(row["filename"]) in documents)
    return {row["code"]: row["icd10_code"] for row in rows}


def titles(data: Path, system: str, lang: str) -> Iterator[tuple[str, str]]:
    """Each final code of CIE-10-ES, or of ICD-10-CM for English diagnoses, with its title."""
    if (system, lang) == (ICD10CM, "en"):
        for row in table(data / "terminologies" / "icd10cm" / "order_2021.tsv.gz"):
            if row["billable"] == "1":
                yield f"{row['code'][:3]}.{row['code'][3:]}".rstrip("."), row["long"]
    else:
        name = "diagnoses" if system == ICD10CM else "procedures"
        rows = table(data / "terminologies" / "cie10-es" / f"{name}_2018.tsv.gz")
        yield from ((row["code"], row[lang]) for row in rows if row[lang])


def inclusion_terms(data: Path) -> Iterator[tuple[str, str]]:
    """The English terms that ICD-10-CM's tabular list and table of neoplasms give each code."""
    folder = data / "terminologies" / "icd10cm"
    with gzip.open(folder / "tabular_2021.xml.gz") as tabular:
        for entry in ElementTree.parse(tabular).iter("diag"):
            for note in (*entry.findall("inclusionTerm/note"), *entry.findall("includes/note")):
                yield entry.findtext("name", ""), note.text or ""
    with gzip.open(folder / "neoplasm_2026.xml.gz") as neoplasms:
        for site in ElementTree.parse(neoplasms).iterfind(".//term[@level='1']"):
            for cell in site.findall("cell"):
                if kind := _NEOPLASM_COLUMNS.get(cell.get("col", "")):
                    yield (cell.text or "").rstrip(".-"), f"{kind} {site.findtext('title', '').partition(',')[0]}"


def _mondo(data: Path, other: str) -> Iterator[dict[str, str]]:
    return table(data / "terminologies" / "mondo" / f"mondo_exactmatch_{other}.sssom.tsv.gz")


def ontology_terms(data: Path, system: str, lang: str) -> Iterator[tuple[str, str]]:
    """The names in HPO, the Disease Ontology, Mondo and Orphanet of what has just one code in the system."""
    folder = data / "terminologies"
    codes: defaultdict[str, set[str]] = defaultdict(set)
    names: set[tuple[str, str]] = set()
    for row in _mondo(data, _MONDO[system]):
        codes[row["subject_id"]].add(row["object_id"].partition(":")[2])
        names |= {(row["subject_id"], row["subject_label"])} if lang == "en" else set()
    for row in table(folder / "disease-ontology" / "allXREFinDO.tsv.gz", quoted=True):
        if row["xref"].startswith(_DO[system]):
            codes[row["id"]].add(row["xref"].partition(":")[2])
            names |= {(row["id"], row["label"])} if lang == "en" else set()
    for row in (*_mondo(data, "doid"), *_mondo(data, "orphanet")):
        codes[row["object_id"]] = codes[row["subject_id"]] or codes[row["object_id"]]
    for ontology in ("hpo", "disease-ontology"):
        for row in table(folder / ontology / "es_terms.derived.tsv.gz", quoted=True):
            names.add((row["id"], row[f"term_{lang}"]))
            if system in _JOINED and row[_JOINED[system]] and not codes[row["id"]]:
                codes[row["id"]] = set(row[_JOINED[system]].split("|")[: 1 if system == SNOMEDCT else None])
    if lang == "es":
        names |= {(f"Orphanet:{row['orpha']}", row["name"]) for row in table(folder / "orphanet" / "names_es.tsv.gz")}
    for concept, name in sorted(names):
        if len(codes[concept]) == 1 and not name.isupper():
            yield min(codes[concept]), name


def word_counts(data: Path, lang: str, wording: Wording) -> Counter[str]:
    """How many well-edited texts have each word's form."""
    patterns = ("es/spaccc/codiesp/train", "es/ct-ebm-sp/train") if lang == "es" else ("en/maccrobat/train",)
    texts = [path.read_text(encoding="utf-8") for folder in patterns for path in (data / folder).rglob("*.txt")]
    return Counter(
        form for text in texts for form in set(map(wording.form, phrase_key(text).split())) if form.isalpha()
    )
