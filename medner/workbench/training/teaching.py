"""Have a teacher model, with the rules, mark the entities and attributes that a corpus's annotators did not."""

import multiprocessing
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path

import torch

from medner.context.headings import SectionFinder
from medner.context.sections import Sections
from medner.context.stage import Context
from medner.disk import writing_whole
from medner.document import Document, Entity, Reason
from medner.draft import Draft, Stage
from medner.formats.json import read_json, to_json
from medner.labels import CUE_LABELS, CUES, SYMPTOM
from medner.pipeline.models import engine_for
from medner.recognition.neural.bundle import Bundle
from medner.recognition.neural.recogniser import Findings, Recogniser
from medner.recognition.neural.scheme import Scheme
from medner.rules.loading import load_rules, load_segmenter
from medner.text.spans import SpanIndex
from medner.workbench.training.corpora import Corpus
from medner.workbench.training.correcting import corrected
from medner.workbench.training.labelling import Marks, marks_of
from medner.workbench.training.recipe import Source

_CHARACTERS_AT_ONCE = 60_000
_GPU_BYTES_A_WORKER = 8e9
# NUBes's label for the event in a scope -> the labels of the entities that it decides.
_EVENTS = {"DISO": ("DISO", SYMPTOM, "Observation"), "PROC": ("PROC",), "SUBS": ("CHEM",)}


def teach(
    corpora: Sequence[Corpus], scheme: Scheme, teacher: Bundle, work: Path, device: str, report: Callable[[str], None]
) -> None:
    """Complete the documents of each taught corpus. They are kept in `work`, for a resumed run."""
    saved = {work / f"taught-{n}.jsonl": corpus for n, corpus in enumerate(corpora) if corpus.source.taught}
    with _workers(device) as pool:
        jobs = {
            path: pool.map(
                partial(_complete, teacher.folder, device, corpus.source, marks_of(corpus, scheme)),
                _chunks(corpus.documents),
            )
            for path, corpus in saved.items()
            if not path.exists()
        }
        try:
            for path, corpus in saved.items():
                if path in jobs:
                    report(f"The teacher is labelling {corpus.source.paths[0]}.")
                    with writing_whole(path, work / "partial") as stream:
                        stream.writelines(jobs[path])
                corpus.documents = read_json(path)
        finally:
            pool.shutdown(cancel_futures=True)
            _teacher.cache_clear()


def _workers(device: str) -> Executor:
    """On a GPU the Python around the model is the slow part, and threads would not share it out."""
    if device == "cpu":
        return ThreadPoolExecutor(torch.get_num_threads())
    fitting = int(torch.cuda.mem_get_info()[0] // _GPU_BYTES_A_WORKER)
    return ProcessPoolExecutor(max(1, min(fitting, (os.cpu_count() or 1) // 2)), multiprocessing.get_context("spawn"))


def _chunks(documents: list[Document]) -> Iterator[list[Document]]:
    count = max(1, _CHARACTERS_AT_ONCE * len(documents) // (1 + sum(len(doc.text) for doc in documents)))
    return (documents[start : start + count] for start in range(0, len(documents), count))


def _complete(folder: Path, device: str, source: Source, marks: Marks, documents: list[Document]) -> bytes:
    return "".join(map(to_json, _teacher(folder, device)(documents, source, marks))).encode()


class _Teacher:
    def __init__(self, folder: Path, device: str) -> None:
        bundle = Bundle.open(folder)
        book = load_rules(bundle.lang)
        self._recognise = Recogniser(bundle, engine_for(bundle, device), "teacher")
        self._judged = bundle.scheme.judged
        self._segment = load_segmenter(bundle.lang)
        self._stages: list[Stage] = [Sections(SectionFinder(book)), Context(book, "merged")]

    def __call__(self, documents: list[Document], source: Source, marks: Marks) -> Iterator[Document]:
        results = self._recognise([(Document(doc.text), self._segment(doc.text)) for doc in documents])
        return map(partial(self._complete, source, marks), documents, results)

    def _complete(self, source: Source, marks: Marks, doc: Document, found: Findings) -> Document:
        """The annotators' entities pass through the rules as twins, to get the attributes that they lack."""
        if source.corrects:
            return self._correct(source, marks, doc, found)
        taught, gold = found.doc, doc.entities if source.layers else []
        theirs = {(entity.label, entity.fragments): entity for entity in found.entities}
        twins = {
            e: theirs.get((e.label, e.fragments))
            or taught.entity(e.label, e.fragments, why={"entity": Reason("corpus")})
            for e in gold
        }
        unmarked = [entity for entity in found.entities if entity.label not in marks.labels]
        taught.entities, taught.relations = list(dict.fromkeys([*unmarked, *twins.values()])), found.relations
        taught.settle()
        draft = Draft(taught, found.tokens, judged={e for e in found.entities if e.label in self._judged})
        for stage in self._stages:
            stage(draft)
        if source.scopes:
            _follow_scopes(draft, doc, source.scopes)
        for entity, twin in twins.items():
            entity.attributes |= {k: value for k, value in twin.attributes.items() if k not in marks.attributes}
        added = [entity for entity in taught.entities if entity.label not in marks.labels]
        if "Assertion" in marks.attributes:
            _follow_annotators([entity for entity in added if entity.label == SYMPTOM], gold)
        for entity in added:
            entity.why.clear()
        whole = Document(doc.text, doc.id, entities=added + gold, relations=doc.relations if source.layers else [])
        whole.settle()
        return whole

    def _correct(self, source: Source, marks: Marks, doc: Document, found: Findings) -> Document:
        taught = found.doc
        for mark in doc.entities:
            mark.why = dict.fromkeys(["entity", *mark.attributes], Reason("corpus"))
        given = {mark: dict(mark.attributes) for mark in doc.entities}
        standing, others = corrected(found.entities, doc.entities, marks.labels, source.partly_marked)
        taught.entities, taught.relations = [*standing, *others], found.relations
        taught.settle()
        draft = Draft(taught, found.tokens, judged={e for e in found.entities if e.label in self._judged})
        for stage in self._stages:
            stage(draft)
        for entity, mark in standing.items():
            # Marks leave out what a history's heading says of a disease, which the scheme does not.
            past = entity.label != "CHEM" and entity.attributes.get("Status") == "History_of"
            unmarked = {name: value for name, value in entity.attributes.items() if name not in marks.attributes}
            entity.attributes = unmarked | ({"Status": "History_of"} if past else {}) | given[mark]
        _follow_annotators(taught.labelled(SYMPTOM), list(standing))
        for entity in taught.entities:
            entity.why.clear()
        return Document(doc.text, doc.id, entities=taught.entities)


_teacher = cache(_Teacher)


def _follow_annotators(symptoms: list[Entity], gold: list[Entity]) -> None:
    """A symptom has the attributes that annotators gave the finding that starts with it."""
    findings = {entity.start: entity for entity in reversed(gold) if entity.label in _EVENTS["DISO"]}
    for symptom in symptoms:
        if symptom.start in findings:
            symptom.attributes = dict(findings[symptom.start].attributes)


def _follow_scopes(draft: Draft, gold: Document, assertions: dict[str, str]) -> None:
    """Correct assertions by a corpus that marks cues, their scopes and the events in them, as NUBes does."""
    taught = draft.doc
    scopes = {r.tail: r.head for r in gold.relations if r.label.endswith("Scope") and r.head.label in assertions}
    marked, found = SpanIndex(gold.entities), SpanIndex(taught.entities)
    for entity in list(taught.entities):
        touched = marked.overlapping(entity.start, entity.end)
        # A rule's word stands where it affirms, and where the corpus marks nothing ("para descartar").
        ruled = entity in draft.ruled
        affirmed_by_rule = ruled and "Assertion" not in entity.attributes
        cues = [scopes[span] for span in touched if span in scopes]
        if not touched and entity.attributes.get("Assertion") in CUES and not ruled:
            del entity.attributes["Assertion"]
        if affirmed_by_rule or not cues or any(span.label.endswith("Marker") for span in touched):
            continue
        if any(entity.label in _EVENTS.get(span.label, ()) for span in touched):
            cue = max(cues, key=lambda cue: assertions[cue.label] == "Speculated")
            entity.attributes["Assertion"] = assertions[cue.label]
            if not any(other.label in CUE_LABELS for other in found.overlapping(cue.start, cue.end)):
                taught.entities.append(taught.entity(CUES[assertions[cue.label]][0], cue.fragments))
                found.add(taught.entities[-1])
