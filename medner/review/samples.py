"""Samples and their answers, a file each beside the reviewed notes."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import TypedDict

from medner.errors import MednerError
from medner.formats.json import json_bytes
from medner.review.drawing import EVIDENCE, SampledFact, draw_evidence, draw_facts
from medner.review.precision import Judged, Precision, precisions
from medner.review.queue import ReviewQueue
from medner.review.sources import REVIEWED
from medner.review.store import FORMAT, StaleError, read_versioned, write_privately

_SUFFIX = ".sample"


class Sample(TypedDict):
    name: str
    questions: list[SampledFact]
    results: list[Precision]


class Samples:
    """A sample's name says how it was drawn. To draw it again opens the one that is there, with its answers."""

    def __init__(self, root: Path) -> None:
        self._folder = root / REVIEWED

    def names(self) -> list[str]:
        """The one that was last used comes first."""
        paths = sorted(self._folder.glob(f"*{_SUFFIX}"), key=lambda path: -path.stat().st_mtime_ns)
        return [path.stem for path in paths]

    def of_facts(self, queue: ReviewQueue, size: int, seed: int, table: str | None = None) -> Sample:
        name = f"{table or 'facts'}-{size}-seed-{seed}"
        return self._drawn(name, queue, lambda: draw_facts(queue, size, seed, table), [])

    def of_evidence(self, queue: ReviewQueue, size: int, seed: int, path: Path) -> Sample:
        digest = hashlib.sha256(path.read_bytes() if path.is_file() else b"").hexdigest()[:8]
        name = f"{EVIDENCE}-{digest}-{size}-seed-{seed}"
        return self._drawn(name, queue, lambda: draw_evidence(queue, size, seed, path), [path])

    def _drawn(
        self, name: str, queue: ReviewQueue, draw: Callable[[], list[SampledFact]], sources: list[Path]
    ) -> Sample:
        if name not in self.names():
            questions = draw()
            notes = {queue.folder / queue.entry(queue.position_of(asked["note"])).name for asked in questions}
            self._write(name, questions, [*sources, *notes])
        self._path(name).touch()
        return self.load(name)

    def load(self, name: str) -> Sample:
        if name not in self.names():
            raise MednerError("there is no such sample")
        questions: list[SampledFact] = read_versioned(self._path(name))["questions"]
        answered = (asked for asked in questions if asked["answer"] is not None)
        results = precisions(Judged(asked["table"], asked["concept"], bool(asked["answer"])) for asked in answered)
        return {"name": name, "questions": questions, "results": results}

    def answer(self, name: str, number: int, answer: bool | None, earlier: bool | None) -> Sample:
        """`earlier` is the answer that the page last saw."""
        questions = self.load(name)["questions"]
        if not 0 <= number < len(questions):
            raise MednerError("the sample has no such question")
        if questions[number]["answer"] != earlier:
            raise StaleError("it was answered in another tab")
        questions[number]["answer"] = answer
        self._write(name, questions, [self._path(name)])
        return self.load(name)

    def _path(self, name: str) -> Path:
        return self._folder / f"{name}{_SUFFIX}"

    def _write(self, name: str, questions: list[SampledFact], sources: list[Path]) -> None:
        write_privately(self._path(name), json_bytes({"format": FORMAT, "questions": questions}), sources)
