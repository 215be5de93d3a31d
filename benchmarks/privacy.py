"""De-identification: accuracy, leaks, effect on the facts, and speed.

With --presidio PYTHON, the interpreter of an environment that has presidio-analyzer and es_core_news_md, it also
scores and times Presidio.
"""

import json
import subprocess
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path

from common import arguments, count_words, cpu_seconds, report, timed, write_notes

import medner
from medner.privacy.kinds import HARMLESS, KIND_OF
from medner.workbench.corpora.ward import parse_note

HERE = Path(__file__).parent
KEY = "a key for the benchmark"
FACTS = {
    "problems": ("problem", "affirmed", "icd10"),
    "medications": ("ingredient", "state", "daily_dose"),
    "measurements": ("analyte", "amount", "affirmed"),
    "procedures": ("procedure", "state"),
}
PRESIDIO = """
import json, sys, time, tldextract
tldextract.extract = tldextract.TLDExtract(suffix_list_urls=(), cache_dir=None)  # or it would download a list
from presidio_analyzer import AnalyzerEngine
from presidio_analyzer.nlp_engine import NlpEngineProvider
models = {"nlp_engine_name": "spacy", "models": [{"lang_code": "es", "model_name": "es_core_news_md"}]}
nlp = NlpEngineProvider(nlp_configuration=models).create_engine()
engine = AnalyzerEngine(nlp_engine=nlp, supported_languages=["es"])
texts, started = json.load(sys.stdin), time.process_time()
spans = [[(found.start, found.end) for found in engine.analyze(text, "es")] for text in texts]
json.dump([spans, time.process_time() - started], sys.stdout)
"""


def with_medner(texts, lang="es"):
    medner.deidentify("", lang)
    started = time.process_time()
    found = [medner.deidentify(text, lang).identifiers for text in texts]
    return found, time.process_time() - started


def with_presidio(texts, python):
    done = subprocess.run(
        [python, "-c", PRESIDIO], input=json.dumps(texts), stdout=subprocess.PIPE, text=True, check=True
    )
    return json.loads(done.stdout)


def places(text, spans):
    return {place for start, end, *_ in spans for place in range(start, end) if text[place].isalnum()}


def f1(reference, found):
    right, wanted, given = len(reference & found), len(reference), len(found)
    return f"{2 * right / (wanted + given):.3f} (precision {right / given:.3f}, recall {right / wanted:.3f})"


def meddocan(name, documents, found, seconds):
    reference = {(doc.id, e.start, e.end, e.label) for doc in documents for e in doc.entities}
    given = {(doc.id, *span[:3]) for doc, spans in zip(documents, found, strict=True) for span in spans}
    report(f"{name}, MEDDOCAN dev: strict span F1", f1({item[:3] for item in reference}, {item[:3] for item in given}))
    if all(len(item) == 4 for item in given):
        report(f"{name}, MEDDOCAN dev: strict F1 with labels", f1(reference, given))
    for what, left_out in {"identifier": (), "identifier (without age, sex, kinship)": HARMLESS}.items():
        counts = Counter()
        for doc, spans in zip(documents, found, strict=True):
            wanted = places(doc.text, [(e.start, e.end) for e in doc.entities if KIND_OF.get(e.label) not in left_out])
            counts.update(wanted=len(wanted), covered=len(wanted & places(doc.text, spans)))
        report(f"{name}, MEDDOCAN dev: {what} characters covered", f"{counts['covered'] / counts['wanted']:.4f}")
    report(f"{name}, MEDDOCAN dev: words a CPU second", f"{count_words(doc.text for doc in documents) / seconds:,.0f}")


def leaks(name, documents, found):
    """An identifier leaks if any letter or digit of it is left."""
    counts, kinds = Counter(), defaultdict(list)
    for doc, spans in zip(documents, found, strict=True):
        hidden = places(doc.text, [span for span in spans if len(span) == 2 or span.kind not in HARMLESS])
        for entity in doc.entities:
            own = places(doc.text, [(entity.start, entity.end)])
            if entity.label.startswith("I"):
                counts.update(identifiers=1, leaked=not own <= hidden)
                kinds[entity.label[1:]].append(not own <= hidden)
            else:
                counts.update(terms=1, lost=bool(own & hidden))
    report(f"{name}: identifiers leaked", f"{counts['leaked']} of {counts['identifiers']}")
    report(f"{name}: by kind", ", ".join(f"{kind} {sum(own)}/{len(own)}" for kind, own in sorted(kinds.items())))
    report(f"{name}: clinical terms hidden", f"{counts['lost']} of {counts['terms']}")


def fresh_notes(lang):
    markup = (HERE / f"privacy-notes/{lang}-held-out.txt").read_text(encoding="utf-8")
    return list(map(parse_note, markup.split("===\n")[1:]))


def facts_of(doc):
    return Counter((table, *map(row.get, columns)) for table, columns in FACTS.items() for row in doc.records[table])


def same_facts(name, texts):
    pipeline = medner.load()
    originals = [facts_of(pipeline(text)) for text in texts]
    for manner in ("masks", "surrogates"):
        same = either = 0
        for text, before in zip(texts, originals, strict=True):
            after = facts_of(pipeline(medner.deidentify(text, surrogates=manner == "surrogates", key=KEY).text))
            same, either = same + (before & after).total(), either + max(before.total(), after.total())
        report(f"{name}: facts that are the same with {manner}", f"{same / either:.4f} of {either:,}")


def speed(texts):
    with tempfile.TemporaryDirectory() as folder:
        notes, key = write_notes(Path(folder) / "in", texts), Path(folder) / "key"
        key.write_text(KEY)
        for command in (["batch"], ["deidentify", "--key-file", key], ["batch", "--deidentify", "--key-file", key]):
            name, before = " ".join(command[:2]).removesuffix(" --key-file"), cpu_seconds()
            seconds, _ = timed(*command, "--in", notes, "--out", Path(folder) / name, "--workers", 1)
            rates = [count_words(texts) / spent for spent in (seconds, cpu_seconds() - before)]
            report(f"medner {name}, one worker: words a second, and a CPU second", "{:,.0f}, {:,.0f}".format(*rates))


def main():
    given = arguments(__doc__, ("meddocan", "leaks", "facts", "speed"), presidio="A Python that has Presidio.")
    documents = medner.read_corpus(given.data / "es/meddocan/dev")
    texts = [doc.text for doc in documents]
    if "meddocan" in given.only:
        meddocan("medner", documents, *with_medner(texts))
        if given.presidio:
            meddocan("Presidio", documents, *with_presidio(texts, given.presidio))
    for lang in ("es", "en") if "leaks" in given.only else ():
        notes = fresh_notes(lang)
        leaks(f"medner, ward notes ({lang})", notes, with_medner([note.text for note in notes], lang)[0])
        if given.presidio and lang == "es":
            leaks("Presidio, ward notes (es)", notes, with_presidio([note.text for note in notes], given.presidio)[0])
    if "facts" in given.only:
        same_facts("MEDDOCAN dev, first 60", texts[:60])
        same_facts("ward notes (es)", [note.text for note in fresh_notes("es")])
    if "speed" in given.only:
        speed(texts)


if __name__ == "__main__":
    main()
