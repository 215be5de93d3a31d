"""Train and score each approach at each size."""

import shutil
import time
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from pathlib import Path

from medner.config import NO_MODEL, Config
from medner.document import Document
from medner.draft import Draft, Step
from medner.errors import MednerError
from medner.formats.json import to_json
from medner.pipeline.assembly import assemble
from medner.pipeline.models import choose_device
from medner.recognition.neural.bundle import MANIFEST
from medner.recognition.vote import vote
from medner.rules.loading import load_segmenter
from medner.workbench.comparison.dictionary import dictionary_alone, write_dictionary
from medner.workbench.comparison.plan import Plan
from medner.workbench.comparison.results import BIO, DICTIONARY, HYBRID, LLM, NAMES, SPAN, Point, SavedResults, Speed
from medner.workbench.evaluation.scores import OVERLAP, STRICT, Scores, score_each, total
from medner.workbench.training.recipe import Recipe, Source

MODEL, LEXICON = "model", "dictionary.sqlite"
_CORPUS = "train.jsonl"
_TIMED_WORDS = 20_000

_Pipe = Callable[[Sequence[Document]], Iterable[Document]]


def compare(
    plan: Plan, approaches: Collection[str], out: Path, overwrite: bool, report: Callable[[str], None]
) -> list[Point]:
    """What `out` already has for this plan is not measured again. The largest size leaves its model and lexicon."""
    results = SavedResults(out, plan.identity(), overwrite)
    found = [_ask_llm(plan, report)] if LLM in approaches else []  # first, since a wrong address fails at once
    for size in plan.sizes:
        if missing := {name for name in approaches if name != LLM and (name, size) not in results.points}:
            _Trial(plan, size, results, results.folder / str(size), report).run(missing, out)
    return [point for point in results.points.values() if point.approach in approaches] + found


@dataclass(frozen=True)
class _Trial:
    plan: Plan
    size: int
    results: SavedResults
    work: Path
    report: Callable[[str], None]

    @property
    def _documents(self) -> list[Document]:
        return self.plan.train[: self.size]

    @property
    def _config(self) -> Config:
        config = self.plan.without_llm
        return replace(config, model=(str(self.work / MODEL),), lexicons=(*config.lexicons, str(self.work / LEXICON)))

    @property
    def _recipe(self) -> Recipe:
        source = Source([_CORPUS], self.plan.passes_for(self.size))
        return Recipe([source], [], self.plan.base, self._config.lang, seed=self.plan.seed)

    def run(self, approaches: Collection[str], out: Path) -> None:
        self.work.mkdir(exist_ok=True)
        began = time.monotonic()
        write_dictionary(self._documents, self.work / LEXICON, self._config.lang)
        mining = time.monotonic() - began
        if DICTIONARY in approaches:
            self._measure(DICTIONARY, dictionary_alone(self._config, self._documents).pipe, mining)
        try:
            with (self.work / _CORPUS).open("w", encoding="utf-8", errors="replace") as stream:
                stream.writelines(map(to_json, self._documents))
            if BIO in approaches:
                self._bio()
            if SPAN in approaches or HYBRID in approaches:
                self._span(mining)
        finally:
            (self.work / _CORPUS).unlink(missing_ok=True)
        if self.size == self.plan.sizes[-1]:
            (self.work / LEXICON).replace(out / LEXICON)
            if (self.work / MODEL / MANIFEST).exists():
                shutil.copytree(self.work / MODEL, out / MODEL, dirs_exist_ok=True)
        shutil.rmtree(self.work)

    def _bio(self) -> None:
        from medner.workbench.comparison.bio import train_classifier

        began, config = self._announce(BIO), self._config
        segment, minutes = load_segmenter(config.lang), self.plan.minutes_for(self.size)
        model = train_classifier(
            self._recipe, self.work, segment, minutes, choose_device(config.device), self._progress
        )
        self._measure(BIO, model.pipe, time.monotonic() - began)

    def _span(self, mining: float) -> None:
        """One pass over the dev corpus scores both the model and the hybrid that is built on it."""
        from medner.workbench.training.run import train

        began, folder, minutes = self._announce(SPAN), self.work / MODEL, self.plan.minutes_for(self.size)
        train(self._recipe, self.work, folder, minutes, self._config.device, True, self._progress)
        seconds, whole = time.monotonic() - began, assemble(self._config)
        alone: list[Document] = []

        def note_models_own(draft: Draft) -> None:
            alone.append(Document(draft.doc.text, entities=list(map(replace, draft.opinions[0].entities))))

        speeds = self._speed(replace(whole, steps=[Step("vote", vote)]).pipe), self._speed(whole.pipe)
        finding = whole.steps[: whole.place_of("coding")]  # codes change no entity
        hybrid = list(replace(whole, steps=[Step("model alone", note_models_own), *finding]).pipe(self.plan.dev))
        self._record(SPAN, alone, seconds, speeds[0])
        self._record(HYBRID, hybrid, seconds + mining, speeds[1])

    def _measure(self, approach: str, pipe: _Pipe, seconds: float) -> None:
        speed = self._speed(pipe)
        self._record(approach, pipe(self.plan.dev), seconds, speed)

    def _speed(self, pipe: _Pipe) -> Speed | None:
        if self.size < self.plan.sizes[-1]:
            return None
        list(pipe(self._documents[:3]))  # what loads on first use is no part of the speed
        before = accumulate(map(_words, self.plan.dev), initial=0)
        sample = [doc for doc, words in zip(self.plan.dev, before, strict=False) if words < _TIMED_WORDS]
        return _timed(lambda: list(pipe(sample)), sample)

    def _record(self, approach: str, found: Iterable[Document], seconds: float, speed: Speed | None) -> None:
        point = Point(approach, self.size, _scores(self.plan, found), seconds, speed)
        self.results.add(point)
        self.report(f"{NAMES[approach]}, {self.size:,} documents: F1 {total(point.scores)['entities'].f1:.3f}")

    def _announce(self, approach: str) -> float:
        self.report(f"Training the {NAMES[approach]} on {self.size:,} documents.")
        return time.monotonic()

    def _progress(self, message: str) -> None:
        self.report(f"  {message}")


def _ask_llm(plan: Plan, report: Callable[[str], None]) -> Point:
    """It learns nothing from the training documents. One that fails counts as finding nothing."""
    pipeline = assemble(replace(plan.config, model=(NO_MODEL,)))
    report(f"Sending {len(plan.dev):,} documents to {plan.config.llm_url}.")
    replies: list[Document | MednerError] = []
    speed = _timed(lambda: replies.extend(pipeline.attempt(plan.dev)), plan.dev)
    errors = [reply for reply in replies if isinstance(reply, MednerError)]
    if len(errors) == len(replies):
        raise errors[0]
    found = [Document(doc.text) if isinstance(r, MednerError) else r for doc, r in zip(plan.dev, replies, strict=True)]
    return Point(LLM, 0, _scores(plan, found), speed=speed, failed=len(errors))


def _scores(plan: Plan, found: Iterable[Document]) -> list[Scores]:
    """Entities only, since two of the approaches give nothing else."""
    each = score_each(plan.dev, found, plan.labels, (STRICT, OVERLAP))
    return [
        {name: t for name, t in scores.items() if name.removeprefix(OVERLAP).startswith("entities")} for scores in each
    ]


def _timed(work: Callable[[], object], documents: Sequence[Document]) -> Speed:
    began, used = time.perf_counter(), time.process_time()
    work()
    return Speed(sum(map(_words, documents)), time.perf_counter() - began, time.process_time() - used)


def _words(doc: Document) -> int:
    return len(doc.text.split())
