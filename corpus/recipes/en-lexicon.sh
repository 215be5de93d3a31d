#!/bin/sh
# Makes the store, encoder and ranker of lexicons/en from the public corpora: en-lexicon.sh DATA
set -eu
work=$(mktemp -d)
python - "$1" > "$work/train.jsonl" <<'END'
import json
import sys
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

from medner import read_corpus
from medner.pipeline.lexicons import shelf
from medner.workbench.codebooks.sources import ontology_terms

drugs = read_corpus(f"{sys.argv[1]}/en/bc5cdr/CDR_TrainingSet.PubTator.txt")
genetics = read_corpus(f"{sys.argv[1]}/en/ncbi-disease/NCBItrainset_corpus.txt")
# An abstract's short forms are its own: DM is myotonic dystrophy in genetics, and diabetes on a ward.
# One is kept only if several abstracts about drugs use it, all for the same thing.
meanings, users = defaultdict(set), defaultdict(set)
for doc in drugs:
    for entity in doc.entities:
        meanings[entity.text].update(concept.code for concept in entity.concepts)
        users[entity.text].add(doc.id)
# The corpora give codes without names, and some by the abstract's subject. A mention that is an ontology's name for
# one MeSH concept has that code. A concept is named by such a mention, else by a listed name, else by most abstracts.
named = defaultdict(set)
for code, term in ontology_terms(Path(sys.argv[1]), "MeSH", "en"):
    named[term.lower()].add(code)
# For these, the ontologies give a wider or another concept, and the annotators were right.
for term in ("stroke", "chronic kidney disease", "respiratory insufficiency", "impaired glucose tolerance",
             "acute leukemia", "drug-induced hepatitis", "dystonia"):
    named[term].clear()
listed = {item.name.lower() for item in shelf("en").listed("ICD10CM")}
spellings = defaultdict(Counter)
for doc in drugs + genetics:
    for entity in doc.entities:
        if len(entity.concepts) == 1 and entity.concepts[0].system == "MeSH" and len(named[entity.text.lower()]) == 1:
            entity.concepts = [replace(entity.concepts[0], code=min(named[entity.text.lower()]))]
    for code, text in {(e.concepts[0].code, e.text) for e in doc.entities if len(e.concepts) == 1}:
        spellings[code][text] += 1


def name(code):
    def standing(text):
        return not text.isupper(), code in named[text.lower()], text.lower() in listed, spellings[code][text], text

    return max(spellings[code], key=standing, default="")


for doc in drugs + genetics:
    doc.lang, doc.records = "en", {}
    doc.entities = [
        entity
        for entity in doc.entities
        if len(entity.text) > 3
        or entity.text.islower()
        or (len(users[entity.text]) > 1 and {concept.code for concept in entity.concepts} == meanings[entity.text])
    ]
    for entity in doc.entities:
        entity.label = "CHEM" if entity.label == "Chemical" else "DISO"
        entity.concepts = [replace(concept, name=name(concept.code)) for concept in entity.concepts]
    print(json.dumps(doc.to_dict()))
END
medner lexicon mine "$work/train.jsonl" --lang en --out lexicons/en/default.sqlite
python -m medner.workbench.training.term_encoder lexicons/en "$work/train.jsonl" \
    "$1/terminologies/hpo" "$1/terminologies/drugbank-vocabulary"
rm -r "$work"
