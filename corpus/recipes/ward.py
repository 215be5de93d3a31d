"""Gather the ward text that the recipes train on: python corpus/recipes/ward.py DATA OUT

It writes corpora in medner's JSON lines, and lists of terms to swap into them. corpus/ward/README.md has the sources.
"""

import csv
import gzip
import json
import random
import re
import sys
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from medner import Document, read_corpus
from medner.formats.brat import parse_brat
from medner.formats.json import to_json
from medner.text.tags import flat
from medner.workbench.corpora.ward import labelled_lines, labelled_sentences, parse_note, written_notes

ROOT = Path(__file__).parents[2]
WARD, LEXICONS = ROOT / "corpus" / "ward", ROOT / "lexicons"
HELD_OUT = 20  # one text in this many is kept for benchmarks/ward.py
GENERATED_NOTES = 2500
LISTED_DRUGS = 2500
CWLC = {
    "Disease": "DISO",
    "Sign_or_Symptom": "DISO",
    "Medication": "CHEM",
    **dict.fromkeys(["Procedure", "Therapeutic_Procedure", "Diagnostic_Procedure", "Laboratory_Procedure"], "PROC"),
}
CWLC_UNDECIDED = {"Clinical_Finding", "Laboratory_or_Test_Result"}  # some of these are problems, and some are not
MACCROBAT = {
    "Sign_symptom": "DISO",
    "Disease_disorder": "DISO",
    "Medication": "CHEM",
    "Diagnostic_procedure": "PROC",
    "Therapeutic_procedure": "PROC",
}


def rows(*paths: Path) -> Iterator[dict[str, str]]:
    for path in paths:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8", newline="") as file:
            yield from csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)


def names(listed: Iterable[dict[str, str]], *columns: str) -> list[str]:
    spellings = {name for row in listed for column in columns for name in (row[column] or "").split("|")}
    return sorted(name for name in spellings if name and not re.search(r"[][{}<>]", name))


def terms_of(lang: str, chance: random.Random) -> dict[str, list[str]]:
    folder = LEXICONS / lang
    registered = names(
        (r for r in rows(folder / "medicines/registered.tsv") if r["strengths"] and not r["guard"]), "name"
    )
    problems = rows(*sorted(folder.glob("terms/problems/*.tsv")))
    written = names((row for row in rows(folder / "medicines/written.tsv") if not row["guard"]), "names")
    return {
        "DISO": names((row for row in problems if not row["code"].startswith("Z")), "name", "variants"),
        "CHEM": written + chance.sample(registered, min(LISTED_DRUGS, len(registered))),
        "PROC": names(rows(*sorted(folder.glob("terms/procedures/*.tsv"))), "name", "variants"),
    }


class Generator:
    """Fills the templates of one language with listed terms, so its labels are exact."""

    def __init__(self, lang: str, terms: dict[str, list[str]], chance: random.Random) -> None:
        *self.templates, dose = (WARD / f"templates-{lang}.txt").read_text(encoding="utf-8").splitlines()
        self.dose, self.terms, self.chance = dose.removeprefix("dose: "), terms, chance
        self.decimal_marks = ",,." if lang == "es" else "."
        usual = {row["analyte"]: row["common"] for row in rows(LEXICONS / "analytes.tsv") if not row["variant_of"]}
        self.tests = [
            (spellings, usual[row["analyte"]])
            for row in rows(LEXICONS / lang / "analytes.tsv")
            if row["analyte"] in usual and (spellings := names([row], "name", "variants", "short"))
        ]

    def note(self) -> Document:
        lines = [self.line() + self.chance.choice(["\n", "\n", " "]) for _ in range(self.chance.randint(2, 6))]
        return parse_note("".join(lines))

    def line(self) -> str:
        line = self.chance.choice(self.templates).replace("<dose>", self.dose).replace("\\n", "\n")
        while choice := re.search(r"\[([^][]*)]", line):
            line = line[: choice.start()] + self.chance.choice(choice[1].split("|")) + line[choice.end() :]
        line = re.sub(r"<(\w[-?a-z]*)\*>", lambda slot: ", ".join([f"<{slot[1]}>"] * self.chance.randint(2, 6)), line)
        return re.sub(r"<(\w[-?a-z]*)>", self.filling, re.sub(" +", " ", line).strip())

    def filling(self, slot: re.Match[str]) -> str:
        if slot[1] == "T":
            spellings, usual = self.chance.choice(self.tests[: self.chance.choice([40, len(self.tests)])])
            amount = self.chance.uniform(*map(float, usual.split("..")))
            number = f"{amount:.{int(amount < 30)}f}".replace(".", self.chance.choice(self.decimal_marks))
            return f"{{{self.chance.choice(spellings)}|P}} {number}"
        term = self.chance.choice(self.terms[{"D": "DISO", "C": "CHEM", "P": "PROC"}[slot[1][0]]])
        capital = slot.start() == 0 or self.chance.random() < 0.3
        return f"{{{term[0].upper() + term[1:] if capital else term}|{slot[1]}}}"


def relabelled(doc: Document, labels: dict[str, str]) -> Document:
    marks = [doc.entity(labels[e.label], e.fragments) for e in doc.labelled(*labels) if not e.discontinuous]
    return Document(doc.text, doc.id, entities=flat(marks))


def referrals(path: Path) -> Iterator[Document]:
    for item in map(json.loads, path.read_text(encoding="utf-8").split("\n")[:-1]):
        reading = parse_brat(item["text"], item["ann"], item["id"])
        if not reading.faults and not reading.doc.labelled(*CWLC_UNDECIDED):
            yield relabelled(reading.doc, CWLC)


def without_status(doc: Document) -> Document:
    """The marks for past and future on real lines were not checked."""
    for entity in doc.entities:
        entity.attributes.pop("Status", None)
    return doc


def in_fours(lines: list[Document], chance: random.Random) -> Iterator[Document]:
    chance.shuffle(lines)
    for first in range(0, len(lines), 4):
        doc = Document("")
        for line in lines[first : first + 4]:
            shift = len(doc.text)
            doc.text += line.text + "\n"
            doc.entities += [
                doc.entity(e.label, [(e.start + shift, e.end + shift)], attributes=e.attributes) for e in line.entities
            ]
        yield doc


def english_notes(folder: Path) -> dict[str, list[str]]:
    with gzip.open(folder / "aci-bench/train.jsonl.gz", "rt", encoding="utf-8") as lines:
        visits = [json.loads(line)["text"] for line in lines]
    return {"aci": visits, "mts": [row["text"] for row in rows(folder / "mts-dialog-sections/train.tsv.gz")]}


def write(path: Path, documents: Iterable[Document]) -> None:
    with path.open("w", encoding="utf-8") as file:
        for number, doc in enumerate(documents):
            doc.id = str(number)
            doc.settle()
            file.write(to_json(doc))


def hold_out(path: Path, documents: Iterable[Document]) -> list[Document]:
    """Write the held-out texts beside `path`, and return the rest."""
    kept, held = [], []
    for doc in documents:
        (kept if zlib.crc32(doc.text.encode()) % HELD_OUT else held).append(doc)
    write(path.with_suffix(".held-out.jsonl"), held)
    return kept


def main(data: Path, out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    chance, notes = random.Random(0), english_notes(data / "en/notes")
    real = {
        "es-nubes": map(without_status, labelled_lines(WARD / "nubes", data / "es/nubes/train")),
        "en-notes": labelled_sentences(WARD / "en-notes", notes),
    }
    for name, lines in real.items():
        write(out / f"{name}.jsonl", in_fours(hold_out(out / name, lines), chance))
    write(out / "es-cwlc.jsonl", referrals(data / "es/cwlc/train.jsonl"))
    cases = read_corpus(data / "en/maccrobat/train")
    write(out / "en-cases.jsonl", (relabelled(doc, MACCROBAT) for doc in cases))
    # E3C's few English cases are left out, since they would make the English weights non-commercial.
    write(out / "en-unlabelled.jsonl", map(Document, [*notes["aci"], *notes["mts"]]))
    for lang in ("es", "en"):
        write(out / f"{lang}-written.jsonl", hold_out(out / f"{lang}-written", written_notes(WARD / lang)))
        terms = terms_of(lang, chance)
        generator = Generator(lang, terms, chance)
        write(out / f"{lang}-generated.jsonl", (generator.note() for _ in range(GENERATED_NOTES)))
        for label, listed in terms.items():
            (out / f"{lang}-{label}.tsv.gz").write_bytes(gzip.compress("\n".join(["term", *listed]).encode()))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
