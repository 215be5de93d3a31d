"""Cohorts and patients' tables: python benchmarks/patients.py DATA [--only accuracy scale] [--notes 1000000]

`accuracy` asks questions of all four kinds of the model-labelled notes in DATA/ward-notes/es.txt, whose marks give each
note's true codes and values. `scale` copies those notes' tables into a run of many notes, five to a patient.
"""

import csv
import operator
import re
import shutil
import tempfile
from collections import Counter, defaultdict
from itertools import chain
from pathlib import Path

import numpy
import pyarrow
from common import arguments, cpu_seconds, timed
from pyarrow import compute, parquet

from medner.batch.run import Job, run_batch
from medner.coding.codebook.hierarchy import is_under
from medner.config import Config
from medner.errors import MednerError
from medner.formats.tables import ROW_GROUP_BYTES
from medner.patients.selection import cohort

MARK = re.compile(r"\{\{(.*?)\|(.*?)\}\}")
TERMS = {
    "diabetes": "E08-E13", "diabéticos tipo 2": "E11", "hipertensión": "I10-I16", "HTA": "I10-I16",
    "dislipemia": "E78", "fibrilación auricular": "I48", "insuficiencia cardiaca": "I50", "EPOC": "J44", "asma": "J45",
    "anemia": "D50-D64", "enfermedad renal crónica": "N18", "neumonía": "J12-J18", "cáncer": "C00-C96",
    "fiebre": "R50", "obesidad": "E66", "hipotiroidismo": "E03", "cardiopatía isquémica": "I20-I25",
    "ictus": "I60-I64", "depresión": "F32-F33", "tos": "R05", "dolor abdominal": "R10", "edemas": "R60",
    "cefalea": "R51 G43 G44", "diarrea": "R19 A09", "demencia": "F01-F03 G30", "insuficiencia respiratoria": "J96",
    "artrosis": "M15-M19", "dolor torácico": "R07", "cirrosis": "K70 K74",
}  # fmt: skip
CLASSES = {
    "anticoagulantes": "B01AA B01AB B01AE B01AF B01AX", "antiagregantes": "B01AC", "betabloqueantes": "C07",
    "estatinas": "C10AA C10BA", "antibióticos": "J01", "diuréticos": "C03 C09BA C09DA", "IECA": "C09A C09B",
    "insulina": "A10A", "corticoides": "H02A", "AINE": "M01A", "opioides": "N02A", "IBP": "A02BC",
    "paracetamol": "N02BE N02AJ", "benzodiacepinas": "N05BA N05CD N03AE", "antidepresivos": "N06A",
    "metformina": "A10BA02 A10BD",
}  # fmt: skip
CODES = ["E11", "I10", "I48", "N18", "J44", "E78", "R06", "R11", "C00-C96", "ATC:C07", "ATC:B01", "ATC:A10", "ATC:N02"]
THRESHOLDS = {
    "creatinina > 1,3": "2160-0", "Hb < 12": "718-7", "HbA1c > 7": "4548-4", "TA sistólica >= 140": "8480-6",
    "FC > 100": "8867-4", "temperatura >= 38": "8310-5", "SatO2 < 94": "59408-5", "potasio > 4,5": "2823-3",
    "sodio < 137": "2951-2", "glucosa > 125": "2345-7", "PCR > 20": "1988-5", "INR > 1,5": "6301-6",
    "peso > 70": "29463-7",
}  # fmt: skip
SIGNS = {">": operator.gt, ">=": operator.ge, "<": operator.lt}


def read_notes(path):
    """Each note's id, date, text and marks."""
    for block in re.split(r"^=== ", path.read_text(encoding="utf-8"), flags=re.MULTILINE)[1:]:
        header, _, body = block.partition("\n")
        name, _, date = header.split()
        yield name, date, MARK.sub(r"\1", body), [fact.split() for _, fact in MARK.findall(body)]


def has_problem(marks, codes):
    marked = (code for mark in marks if mark[0] == "problem" for code in mark[1].split("/")[:1])
    return any(is_under(code, wanted) for code in marked for wanted in codes.split())


def takes(marks, prefixes):
    """None where it is open to dispute. A drug that is taken and then marked off is no longer taken."""
    last = {m[1]: m[2] for m in marks if m[0] == "drug" and any(c.startswith(prefixes) for c in m[1].split("/"))}
    return "taken" in last.values() or (None if "any" in last.values() else False)


def passes(marks, question, loinc):
    *_, sign, limit = question.split()
    values = (float(mark[2]) for mark in marks if mark[0] == "test" and loinc in mark[1].split("/"))
    return any(SIGNS[sign](value, float(limit.replace(",", "."))) for value in values)


def truths(marks):
    yield from (("terms", term, has_problem(marks, codes)) for term, codes in TERMS.items())
    yield from (("drug classes", name, takes(marks, tuple(codes.split()))) for name, codes in CLASSES.items())
    for code in CODES:
        yield "codes", code, takes(marks, (code[4:],)) if code.startswith("ATC:") else has_problem(marks, code)
    yield from (("thresholds", text, passes(marks, text, loinc)) for text, loinc in THRESHOLDS.items())


def annotated(notes, folder):
    with (folder / "notes.csv").open("w", encoding="utf-8", newline="") as file:
        rows = ([name, name, date, text] for name, date, text, _ in notes)
        csv.writer(file).writerows([("id", "patient", "date", "text"), *rows])
    run_batch(Config(), Job(folder / "notes.csv", folder / "run", ["parquet"], workers=1))
    return folder / "run"


def accuracy(notes, run):
    answers, counts = defaultdict(dict), defaultdict(Counter)
    for name, _, _, marks in notes:
        for kind, question, truth in truths(marks):
            answers[kind, question][name] = truth
    for (kind, question), truth in answers.items():
        try:
            found = set(cohort(run, question).document)
        except MednerError:
            found = set()
        true = {name for name in truth if truth[name]}
        found -= {name for name in truth if truth[name] is None}
        for group in (kind, "all"):
            counts[group].update(questions=1, true=len(true), found=len(found), right=len(true & found))
        if true != found:
            print(f"  {question}: missed {sorted(true - found)}, wrong {sorted(found - true)}")
    print("| kind | questions | true notes | sensitivity | precision |\n|---|---|---|---|---|")
    for kind, n in sorted(counts.items(), key=lambda pair: pair[0] == "all"):
        sensitivity, precision = n["right"] / n["true"], n["right"] / n["found"]
        print(f"| {kind} | {n['questions']} | {n['true']} | {sensitivity:.3f} | {precision:.3f} |")


def as_text(values):
    return compute.cast(values, "string")


def copies(table, seeds, notes):
    """Row groups as large as a run's, which together hold `table` again and again; and each row's note number."""
    times = min(max(ROW_GROUP_BYTES // table.nbytes, 1), notes // len(seeds))
    places = compute.index_in(table["document"], seeds).to_numpy()
    places = numpy.concatenate([places + copy * len(seeds) for copy in range(times)])
    # Text that is coded already is written several times as fast.
    coded = [column.dictionary_encode() if column.type == "string" else column for column in table.columns]
    group = pyarrow.table(coded, table.column_names).take(numpy.tile(numpy.arange(len(table)), times))
    for first in range(0, notes, times * len(seeds)):
        kept = places[places < notes - first]
        names = pyarrow.DictionaryArray.from_arrays(kept, as_text(first + numpy.arange(times * len(seeds))))
        yield first + kept, group.slice(0, len(kept)).set_column(0, "document", names)


def enlarged(run, notes, folder):
    """Each copy of a note has its own id, date and text; its facts are the original's. A patient's notes lie apart."""
    folder.mkdir()
    shutil.copy(run / "run.manifest", folder)
    seeds, random = parquet.read_table(run / "documents.parquet")["document"], numpy.random.default_rng(0)
    patients = random.permutation(notes) // 5
    days = numpy.datetime64("2020-01-01") + random.integers(1500, size=notes)

    def own(numbers, group):
        text = compute.binary_join_element_wise(as_text(group["text"]), as_text(numbers), " ")
        columns = [as_text(numbers), as_text(patients[numbers]), as_text(days[numbers]), text]
        return pyarrow.table(columns, group.column_names)

    for path in (path for path in run.glob("*.parquet") if path.stem not in ("relations", "timeline", "criteria")):
        groups = copies(parquet.read_table(path), seeds, notes)
        groups = (own(numbers, group) if path.stem == "documents" else group for numbers, group in groups)
        first = next(groups)
        with parquet.ParquetWriter(folder / path.name, first.schema, compression="zstd", store_schema=False) as writer:
            for group in chain([first], groups):
                writer.write_table(group)
    return folder


def scale(run, notes, folder):
    large = enlarged(run, notes, folder / "large")
    question = ["--with", "diabéticos tipo 2", "--with", "anticoagulantes", "--with", "creatinina > 1,3"]
    commands = {
        "a cohort of four criteria": ["cohort", large, *question, "--without", "fumadores", "--by", "patient"],
        "all patients' tables": ["patients", large],
    }
    print(f"| {notes:,} notes | seconds | peak MB | CPU seconds |\n|---|---|---|---|")
    for name, command in commands.items():
        before = cpu_seconds()
        seconds, memory = timed(*command)
        print(f"| {name} | {seconds:.1f} | {memory:.0f} | {cpu_seconds() - before:.1f} |", flush=True)


def main():
    options = arguments(__doc__, ("accuracy", "scale"), notes="how many notes the large run has")
    notes = list(read_notes(options.data / "ward-notes" / "es.txt"))
    with tempfile.TemporaryDirectory() as folder:
        run = annotated(notes, Path(folder))
        if "accuracy" in options.only:
            accuracy(notes, run)
        if "scale" in options.only:
            scale(run, int(options.notes or 1_000_000), Path(folder))


if __name__ == "__main__":
    main()
