"""medner beside medspaCy on marked ward notes: python benchmarks/peer_english.py NOTES medner|medspacy

Run each in an environment that has it. medspaCy finds only the terms that it is given, so it gets medner's lists of
problems and medicines, with its own default rules for context and sections. A stated fact and a mark agree if they
overlap. Times are CPU seconds.
"""

import csv
import re
import sys
import time
from pathlib import Path

LEXICONS = Path(__file__).parents[1] / "lexicons" / "en"
MARK = re.compile(r"\{\{(.+?)\|([^|{}]+)\}\}", re.DOTALL)
PASSES = 3


def marked_notes(path):
    """Each note's text, and its marks as (start, end, kind). A drug's kind is "drug" only if it is taken."""
    for body in re.split(r"^=== .*\n", path.read_text(encoding="utf-8"), flags=re.MULTILINE)[1:]:
        text, marks, reached = "", [], 0
        for found in MARK.finditer(body):
            text += body[reached : found.start()]
            kind, *fields = found[2].split()
            if kind == "drug":
                kind = {"taken": "drug", "any": "maybe"}.get(fields[1], "other")
            marks.append((len(text), len(text) + len(found[1]), kind))
            text, reached = text + found[1], found.end()
        yield text + body[reached:], marks


def load_medner():
    import medner

    pipeline = medner.load("en", device="cpu")

    def stated(text):
        doc = pipeline(text)
        spans = {entity.id: (entity.start, entity.end) for entity in doc.entities}
        problems = {(*spans[row["entity"]], "problem") for row in doc.records["problems"] if row["affirmed"]}
        drugs = (row for row in doc.records["medications"] if row["state"] in ("taken", "planned"))
        return problems | {(*spans[row["entity"]], "drug") for row in drugs}

    return stated


def listed(pattern, *columns):
    """Without the names that are also words, and the codes for states and allergies."""
    for path in sorted(LEXICONS.glob(pattern)):
        with path.open(encoding="utf-8", newline="") as table:
            for row in csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE):
                if not row.get("guard") and not row.get("code", "").startswith(("Z", "T78.4")):
                    yield from (term for column in columns for term in (row.get(column) or "").split("|") if term)


def load_medspacy():
    import medspacy
    from loguru import logger
    from medspacy.ner import TargetRule

    logger.remove()
    nlp = medspacy.load()
    nlp.add_pipe("medspacy_sectionizer")
    problems = {*listed("terms/problems/*.tsv", "name", "variants"), *listed("abbreviations-problems.tsv", "short")}
    drugs = {*listed("medicines/*.tsv", "name", "names"), *listed("abbreviations-drugs.tsv", "short")}
    rules = [TargetRule(term, kind) for kind, terms in (("problem", problems), ("drug", drugs)) for term in terms]
    nlp.get_pipe("medspacy_target_matcher").add(rules)

    def is_stated(entity):
        said = entity._
        if said.is_negated or said.is_uncertain or said.is_hypothetical or said.is_family:
            return False
        return entity.label_ == "problem" or said.section_category not in ("allergy", "allergies")

    return lambda text: {(e.start_char, e.end_char, e.label_) for e in nlp(text).ents if is_stated(e)}


def meets(span, others, kind):
    return any(span[0] < end and start < span[1] for start, end, its_kind in others if its_kind == kind)


def report_facts(notes, found, kind):
    true, met = [], []
    for (_, marks), stated in zip(notes, found, strict=True):
        judged = [s for s in stated if s[2] == kind and (meets(s, marks, kind) or not meets(s, marks, "maybe"))]
        true += [meets(span, marks, kind) for span in judged]
        met += [meets(mark, stated, kind) for mark in marks if mark[2] == kind]
    print(f"{kind}s: true {sum(true) / len(true):.3f} of {len(true)}, found {sum(met) / len(met):.3f} of {len(met)}")


def main(path, system):
    notes, started = list(marked_notes(Path(path))), time.process_time()
    stated = {"medner": load_medner, "medspacy": load_medspacy}[system]()
    found = [stated(text) for text, _ in notes]
    print(f"{system}: loading and a first pass {time.process_time() - started:.1f} s")
    started = time.process_time()
    for text, _ in notes * PASSES:
        stated(text)
    words = PASSES * sum(len(text.split()) for text, _ in notes)
    print(f"words a second after that: {words / (time.process_time() - started):.0f}")
    for kind in ("problem", "drug"):
        report_facts(notes, found, kind)


if __name__ == "__main__":
    main(*sys.argv[1:])
