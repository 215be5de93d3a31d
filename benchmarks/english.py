"""English: context on the NegEx test kit, problems in case reports, and entities and codes in abstracts."""

import csv
import tempfile
import time
import zlib
from dataclasses import replace
from pathlib import Path

from common import arguments, count_words, report
from linking import top_1

import medner
from medner.coding.terminology.store import Spelling
from medner.draft import Step
from medner.pipeline.lexicons import open_lexicons
from medner.recognition.terms import TermMatches
from medner.text.definitions import definitions, uses
from medner.text.keys import phrase_key
from medner.text.phrases import PhraseMatcher
from medner.workbench.evaluation.scores import Tally, score

DEV = {"BC5CDR": "bc5cdr/CDR_DevelopmentSet.PubTator.txt", "NCBI Disease": "ncbi-disease/NCBIdevelopset_corpus.txt"}


def kit_rows(data):
    with (data / "negex-context" / "rsAnnotations-1-120-random.txt").open(encoding="ascii", newline="") as table:
        return [row[1:5] for row in csv.reader(table, delimiter="\t")][1:]


def held_out(sentence):
    """Errors are never looked at in this half. The kit repeats a sentence with other words in capitals."""
    return zlib.crc32(phrase_key(sentence).encode()) % 2 == 1


def with_term(pipeline, term):
    """As with a lexicon of this one term, without loading the rules again."""
    matcher = PhraseMatcher({phrase_key(term): [Spelling("DISO", False, 1.0)]})
    return replace(pipeline, steps=[Step("kit", TermMatches("kit", matcher, "override")), *pipeline.steps])


def verdict(doc, condition):
    """In the kit's words, of the mention that it puts in capitals. One that is not found is affirmed and recent."""
    found = [entity for entity in doc.labelled("DISO") if phrase_key(entity.text) == phrase_key(condition)]
    marks = min(found, key=lambda entity: not entity.text.isupper()).attributes.values() if found else ()
    when = "Not particular" if "Hypothetical" in marks else "Historical" if "History_of" in marks else "Recent"
    return "Negated" if "Negated" in marks else "Affirmed", when


def agreement(pairs, *classes):
    figures = [f"accuracy {sum(ours == theirs for ours, theirs in pairs) / len(pairs):.3f}"]
    for name in classes:
        tally = Tally(
            pairs.count((name, name)), sum(ours == name for ours, _ in pairs), sum(gold == name for _, gold in pairs)
        )
        figures.append(f"{name} P {tally.precision:.3f} R {tally.recall:.3f}")
    return "; ".join(figures)


def context(data, model):
    rows, pipeline = kit_rows(data), medner.load("en", model)
    said = [verdict(with_term(pipeline, condition)(sentence), condition) for condition, sentence, *_ in rows]
    for name, halves in (("all rows", (False, True)), ("open half", (False,)), ("held-out half", (True,))):
        part = [(ours, row) for ours, row in zip(said, rows, strict=True) if held_out(row[1]) in halves]
        report(f"NegEx kit, {name} ({len(part)}), negation", agreement([(o[0], r[2]) for o, r in part], "Negated"))
        report("  temporality", agreement([(o[1], r[3]) for o, r in part], "Historical", "Not particular"))
    denied = {(condition, sentence) for condition, sentence, gold, _ in rows if gold == "Negated"}
    found = [
        [e.affirmed for e in pipeline(sentence.lower()).labelled("DISO") if e.start < end and start < e.end]
        for condition, sentence in sorted(denied)
        if (start := sentence.find(condition.upper())) >= 0 and (end := start + len(condition))
    ]
    report(
        f"NegEx kit, no lexicon: of {len(found)} negated conditions",
        f"{sum(map(bool, found))} overlap a DISO, {sum(map(any, found))} an affirmed one",
    )
    with tempfile.TemporaryDirectory() as folder:
        with (terms := Path(folder) / "conditions.csv").open("w", encoding="utf-8", newline="") as table:
            csv.writer(table).writerows(
                [("term", "code", "label"), *((row[0].lower(), n, "DISO") for n, row in enumerate(rows))]
            )
        pipeline = medner.load("en", model, terms)
    pairs = [(verdict(pipeline(sentence), condition)[0], gold) for condition, sentence, gold, _ in rows]
    report("NegEx kit, every condition in one lexicon, negation", agreement(pairs, "Negated"))


def dev_split(data, name):
    documents = medner.read_corpus(data / DEV[name])
    for entity in (entity for doc in documents for entity in doc.entities):
        entity.label = "CHEM" if entity.label == "Chemical" else "DISO"
    return documents


def entities(data, model):
    pipeline = medner.load("en", model)
    for name, labels in (("BC5CDR", ("CHEM", "DISO")), ("NCBI Disease", ("DISO",))):
        gold, started = dev_split(data, name), time.process_time()
        found = list(pipeline.pipe(gold))
        speed = count_words(doc.text for doc in gold) / (time.process_time() - started)
        scores = score(gold, found, labels)
        for label in labels:
            tally = scores[f"entities/{label}"]
            report(f"{name} dev, {label}, strict", f"F1 {tally.f1:.3f}; P {tally.precision:.3f} R {tally.recall:.3f}")
        codes = scores["concepts"]
        report(
            "  codes of the entities found", f"{codes.predicted / codes.gold:.3f} accepted, {codes.precision:.3f} right"
        )
        report("  words a CPU second", f"{speed:.0f}")


def problems(data, model):
    """MACCROBAT is the only clinical English here in which people marked every problem, denied or not."""
    gold = medner.read_corpus(data / "maccrobat" / "dev")
    met, right = [], []
    for marked, doc in zip(gold, medner.load("en", model).pipe(gold), strict=True):
        marks = marked.labelled("Sign_symptom", "Disease_disorder")
        # Its annotators also put diseases under History, without a mark of their own.
        possible = marks + marked.labelled("History", "Family_history")
        found = doc.labelled("DISO")
        met += [any(map(mark.overlaps, found)) for mark in marks]
        right += [any(map(entity.overlaps, possible)) for entity in found]
    report(
        "MACCROBAT dev, problems by overlap",
        f"recall {sum(met) / len(met):.3f} of {len(met)}; precision {sum(right) / len(right):.3f} of {len(right)}",
    )


def abbreviations(data, model):
    pipeline, gold = medner.load("en", model), dev_split(data, "BC5CDR")
    tokens, started = [pipeline.segment(doc.text) for doc in gold], time.process_time()
    found = list(pipeline.pipe(gold))
    whole, started = time.process_time() - started, time.process_time()
    for doc, its_tokens in zip(found, tokens, strict=True):
        list(uses(doc.text, its_tokens, definitions(doc.text, doc.entities)))
    spent = time.process_time() - started
    report("BC5CDR dev, finding defined abbreviations", f"{spent / len(gold) * 1e6:.0f} µs a text, {spent / whole:.2%}")


def linking(data, model):
    linker, known = medner.load_linker("en"), open_lexicons("en", ["default"])[0]
    for name in DEV:
        found = [entity for doc in dev_split(data, name) for entity in doc.entities if entity.concepts]
        mentions = [(entity.text, entity.label, {concept.code for concept in entity.concepts}) for entity in found]
        report(f"{name} dev, top-1 from the mention alone", top_1(linker, mentions, False))
        covered = sum(any(map(known.with_code, codes)) for *_, codes in mentions)
        report("  share of its codes in the lexicon", f"{covered / len(mentions):.3f}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (context, problems, entities, abbreviations, linking)}
    options = arguments(__doc__, list(parts), model="a model, or none, in place of the default")
    for part in options.only:
        parts[part](options.data / "en", options.model)
