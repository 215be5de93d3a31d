"""Annotate documents with a language model, a window at a time."""

import hashlib
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import permutations
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import NamedTuple

from medner.document import Document, Entity, Reason, Relation
from medner.errors import EndpointError, MednerError
from medner.formats.corpus import read_corpus
from medner.recognition.llm.endpoint import Ask, Endpoint
from medner.recognition.llm.examples import Examples
from medner.recognition.llm.prompts import PromptPassage, entity_request, relates_at_once, relation_request
from medner.recognition.llm.replies import WindowFindings
from medner.recognition.llm.task import Task
from medner.recognition.llm.windows import TextWindow, windows
from medner.text.tokens import Tokens


class Extraction(NamedTuple):
    entities: list[Entity]
    relations: list[Relation]
    dropped: Counter[str]


class Extractor:
    """`folder` is the task file's, which its `examples` are counted from."""

    def __init__(self, task: Task, folder: Path, url: str, model: str, segment: Callable[[str], Tokens]) -> None:
        self.task, self._endpoint, self._why = task, Endpoint(url, model, task), Reason("llm", model)
        self._examples = Examples(read_corpus(folder / task.examples) if task.examples else [], task, segment)
        if task.examples and not any(passage.entities for passage in self._examples.passages):
            raise MednerError(f"the examples in {folder / task.examples} have none of the task's labels")
        wording = repr([task.wording(), entity_request(task, PromptPassage(""), self._examples.passages)])
        links = repr([[(r.label, r.head.start, r.tail.start) for r in p.relations] for p in self._examples.passages])
        self.fingerprint = hashlib.sha256((wording + links).encode()).hexdigest()[:16]

    def __call__(self, documents: Sequence[Document]) -> list[Extraction | EndpointError]:
        """A document fails if any of its windows does, and its other windows are then not sent."""
        jobs = [(doc, window) for doc in documents for window in windows(doc, self.task.window)]
        failures: dict[Document, EndpointError] = {}
        readings: dict[Document, list[WindowFindings]] = {doc: [] for doc in documents}
        if jobs:
            # Unlike an executor's, this pool's threads do not hold up the exit after Ctrl-C.
            with self._endpoint.connected() as ask, ThreadPool(min(self.task.concurrency, len(jobs))) as pool:

                def read(job: tuple[Document, TextWindow]) -> WindowFindings | None:
                    try:
                        return None if job[0] in failures else self._read(ask, *job)
                    except EndpointError as error:
                        failures.setdefault(job[0], error)
                        return None

                for reading in filter(None, pool.imap(read, jobs)):
                    readings[reading.doc].append(reading)
        return [failures.get(doc) or _joined(readings[doc]) for doc in documents]

    def _read(self, ask: Ask, doc: Document, window: TextWindow) -> WindowFindings:
        task = self.task
        reading = WindowFindings(task, doc, window, self._why)
        examples = self._examples.nearest(reading.text, task.shots)
        reply = ask(*entity_request(task, PromptPassage(reading.text), examples))
        named = reading.add_entities(reply)
        labels = [entity.label for entity in reading.entities]
        if relates_at_once(task):
            reading.add_relations(reply, named)
        elif any(task.allows(name, *pair) for name in task.relations for pair in set(permutations(labels, 2))):
            passage = PromptPassage(reading.text, window.start, reading.entities)
            reply = ask(*relation_request(task, passage, examples))
            reading.add_relations(reply, {id: entity for entity, id in passage.ids.items()})
        return reading


def _joined(readings: list[WindowFindings]) -> Extraction:
    """Where windows overlap, a mention counts in the one that has it in the middle, with its context."""
    entities = {
        (entity.label, entity.fragments): entity
        for reading in readings
        for entity in reading.entities
        if reading.window.own_start <= entity.start < reading.window.own_end
    }
    relations = []
    for relation in (relation for reading in readings for relation in reading.relations):
        head, tail = (entities.get((end.label, end.fragments)) for end in (relation.head, relation.tail))
        if head and tail:
            relations.append(Relation(relation.label, head, tail))
    dropped = sum((reading.dropped for reading in readings), Counter[str]())
    return Extraction(list(entities.values()), list(dict.fromkeys(relations)), dropped)
