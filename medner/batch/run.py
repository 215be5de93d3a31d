"""A batch run: plan what is stale, annotate it, and write it."""

import json
import sqlite3
import zlib
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice
from pathlib import Path

from medner.batch.account import Summary, report_troubles, write_manifest, write_unread
from medner.batch.folder import OutputFolder, digest
from medner.batch.privacy import Privacy, seal
from medner.batch.processes import every_core
from medner.batch.workers import RenderedNote, Renderer, in_parallel
from medner.config import Config
from medner.disk import place_key
from medner.errors import MednerError
from medner.facts.table import AnyTable
from medner.formats.registry import FORMATS, NOTE_SUFFIXES, Shard, outputs
from medner.permissions import allowed_mode, creating_within
from medner.pipeline.assembly import assemble
from medner.reading import rows
from medner.reading.inputs import input_files, open_inputs
from medner.reading.notes import Inputs, Note, Outcome, Status
from medner.resources import VERSION
from medner.review.corrected import CorrectedNotes

_CHUNK_CHARACTERS, _CHUNK_NOTES = 8_000, 100
_REPLIES = "the LLM's replies"  # what they lost is kept in the state as a format's losses are
_REMARKS = "remarks"  # and so is what could not be read of a note
_EDITED = "a file that medner did not write, or that was edited since, is in the way; --overwrite replaces it"
_EDITED_AND_ABSENT = "its note was removed, but this file was edited, so it stays; delete it yourself"
_AMONG_INPUTS = "brat needs a UTF-8 copy of it, which would land on or among the inputs; choose another output folder"

Planned = Note | Outcome


@dataclass(frozen=True)
class Job:
    origin: Path
    out: Path
    formats: Sequence[str] = ("brat",)
    columns: rows.Columns = field(default_factory=rows.Columns)
    workers: int | None = None
    shard: Shard = field(default_factory=Shard)
    overwrite: bool = False
    prune: bool = False  # remove the notes that the folder holds and the input does not
    privacy: Privacy | None = None


def run_batch(
    config: Config, job: Job, progress: Callable[[int, int | None], None] = lambda done, total: None
) -> Summary:
    """`progress` hears how many inputs are done, and of how many if that is known."""
    outputs(job.formats)  # a wrong name shows before any work
    privacy = job.privacy
    inputs = (privacy.open_inputs if privacy else open_inputs)(job.origin, job.out, job.columns)
    pipeline = assemble(config)
    try:
        mode = allowed_mode(input_files(job.origin, job.out), job.out)
        with creating_within(mode):
            seal(job.out, privacy)
            folder = OutputFolder(
                job.out, privacy.origin(job.origin) if privacy else job.origin, job.shard, job.overwrite
            )
        with closing(folder.state), creating_within(folder.restrict(mode)):
            formats = [*job.formats, *_joined_formats_there(folder, job.shard, pipeline.tables)]
            if privacy and "ann" in outputs(formats):  # its offsets fit only the de-identified text
                formats.append("brat")
            corrections = CorrectedNotes(job.out, job.origin)
            renderer = Renderer(pipeline, formats, inputs.carried, job.shard, privacy, inputs.layout, corrections)
            return _Run(job, renderer, folder).process(inputs, progress)
    except (OSError, sqlite3.DatabaseError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise MednerError(
            f"cannot write to {job.out}: {cause}. Once that is put right, the same command resumes"
        ) from None


def _joined_formats_there(folder: OutputFolder, shard: Shard, tables: Sequence[AnyTable]) -> list[str]:
    """Those of earlier runs. They are brought up to date too, since a stale table looks like a current one."""
    there = []
    for name, output in outputs(FORMATS, (), shard, tables).items():
        found = {file: folder.hash_of(file) for file in output.joined if folder.state.is_claimed(file)}
        if any(found.values()) and not any(folder.is_protected(file, digest) for file, digest in found.items()):
            there.append(name)
    return there


def _file_name(stem: str, suffix: str) -> str:
    """The JSON of note "7.fhir" is "7%2Efhir.json", since "7.fhir.json" is note 7's."""
    name = stem + suffix
    if suffix == ".json" and any(name.lower().endswith(other) for other in NOTE_SUFFIXES if other.count(".") > 1):
        return "%2E".join(stem.rsplit(".", 1)) + suffix
    return name


class _Run:
    def __init__(self, job: Job, renderer: Renderer, folder: OutputFolder) -> None:
        self._job, self._renderer, self._folder, self._state = job, renderer, folder, folder.state
        self._outputs, pipeline = renderer.outputs, renderer.pipeline
        self._settings = {
            "medner": VERSION,
            "config": pipeline.config.in_use(),
            "fingerprints": pipeline.fingerprints,
            **({"deidentified": job.privacy.settings(pipeline.config.lang, renderer.layout)} if job.privacy else {}),
        }
        self._stamp = digest(json.dumps([self._settings, renderer.carried]).encode())
        self._has_files = any(output.files for output in self._outputs.values())
        self._joined = {name: joined for output in self._outputs.values() for name, joined in output.joined.items()}
        self._root = (job.origin if job.origin.is_dir() else job.origin.parent).resolve()
        self._out = job.out.resolve()
        self._in_place = self._root == self._out and job.origin.suffix.lower() != ".zip"
        unasked = set(FORMATS) - outputs(job.formats).keys()
        self._summary = Summary(also_updated=[name for name in self._outputs if name in unasked])
        self._position = 0
        self._reviewed: dict[str, str] = {}  # the stamp of each corrected note, as it was when the note was planned

    def process(self, inputs: Inputs, progress: Callable[[int, int | None], None]) -> Summary:
        job, summary = self._job, self._summary
        for name in self._joined:
            if (job.out / name).resolve() == job.origin.resolve():
                raise MednerError(f"{job.out / name} is the input; choose another output folder")
            if self._folder.is_protected(name, self._folder.hash_of(name)):
                raise MednerError(f"{job.out / name}: {_EDITED}")
        at_once = self._renderer.pipeline.characters_at_once
        total = inputs.total if job.shard.of == 1 else None
        chunks = self._chunks(inputs, at_once or _CHUNK_CHARACTERS)
        opening = list(islice(chunks, 2))
        # A handful of notes is done before a pool has started, and a task file limits the load on its server.
        alone = len(opening) < 2 or self._renderer.pipeline.config.llm
        workers = 1 if alone else job.workers or (1 if at_once else every_core())
        with closing(in_parallel(self._renderer, chain(opening, chunks), workers)) as finished:
            for planned, results in finished:
                pending = iter(results)
                if results:
                    self._folder.unfinished.touch()
                for item in planned:
                    self._count(self._store(item, next(pending)) if isinstance(item, Note) else item)
                self._folder.flush()
                progress(summary.counts.total(), total)
        if not summary.counts and job.shard.of == 1:
            raise MednerError(f"{job.origin} holds no notes")
        summary.choices, summary.corrected = list(inputs.choices), len(self._reviewed)
        self._deal_with_absent()
        self._finish()
        return summary

    def _count(self, outcome: Outcome) -> None:
        self._summary.counts[outcome.status] += 1
        if outcome.reason:
            self._state.add_trouble(self._summary.counts.total(), outcome)
            self._summary.remarked += outcome.status in (Status.WRITTEN, Status.UNCHANGED)

    def _chunks(self, inputs: Inputs, size: int) -> Iterator[tuple[list[Planned], list[Note]]]:
        planned: list[Planned] = []
        characters, shard = 0, self._job.shard
        for item in inputs.items:
            if zlib.crc32(place_key(item.id or item.source).encode(errors="replace")) % shard.of != shard.number - 1:
                continue
            self._position += 1
            planned.append(self._plan(item) if isinstance(item, Note) else item)
            characters += len(planned[-1].content) if isinstance(planned[-1], Note) else 0
            if characters >= size or len(planned) >= _CHUNK_NOTES * size / _CHUNK_CHARACTERS:
                yield planned, [note for note in planned if isinstance(note, Note)]
                planned, characters = [], 0
        if planned:
            yield planned, [note for note in planned if isinstance(note, Note)]

    def _plan(self, note: Note) -> Planned:
        if not self._state.is_new(place_key(note.stem) if self._has_files else note.id):
            return self._failed(note, "an earlier note has the same id")
        if self._has_files and f"{note.stem}.json" in self._joined:
            return self._failed(note, "its id is the name of a file of all the notes")
        self._hold(note)
        if review := self._renderer.corrections.stamp(note.id):
            self._reviewed[note.id] = review
        stamp = self._stamp_of(note)
        earlier = {name: done for name in self._outputs if (done := self._state.earlier(note.id, name, stamp))}
        if len(earlier) < len(self._outputs):
            return note
        _, remarks = self._state.earlier(note.id, _REMARKS, stamp) or ({}, {})
        outcome = Outcome(note.id, note.source, Status.UNCHANGED, "; ".join(remarks))
        for hashes, _ in earlier.values():
            differing = self._differing(note, hashes)
            if self._is_protected(note, differing):
                outcome = Outcome(note.id, note.source, Status.KEPT, _EDITED)
            elif differing:
                return note
        for name, (_, lost) in earlier.items():
            self._count_lost(name, lost)
        if self._renderer.pipeline.config.llm and (replies := self._state.earlier(note.id, _REPLIES, stamp)):
            self._count_lost(_REPLIES, replies[1])
        return outcome

    def _stamp_of(self, note: Note) -> str:
        return self._stamp + note.digest + self._reviewed.get(note.id, "")

    def _failed(self, note: Note, reason: str) -> Outcome:
        patient, privacy = note.meta.get("patient", ""), self._job.privacy
        return Outcome(note.id, note.source, Status.FAILED, reason, privacy.patient(patient) if privacy else patient)

    def _hold(self, note: Note) -> None:
        """A note may change in its own input. The same id from elsewhere, or on a moved row, is another note."""
        held = self._state.held(note.id)
        differs = held and held.content not in ("", note.content_digest) and (note.numbered or not held.same_origin)
        if differs and not (self._job.overwrite or self._job.prune):
            advice = "Give the table an id column, or use" if note.numbered else "Use"
            raise MednerError(
                f"input {self._position} has the id of a different note that {self._job.out} already holds. "
                f"{advice} another output folder; or give --overwrite to replace that note, or --prune to replace all",
                private=f"It is {note.source}.",
            )
        self._state.hold(note.id, note.stem, note.content_digest, self._position)

    def _differing(self, note: Note, hashes: Mapping[str, str]) -> dict[str, str | None]:
        """The hash on disk of each of the note's files that is not as wanted; None if it is missing."""
        found = {suffix: self._folder.hash_of(_file_name(note.stem, suffix)) for suffix in hashes}
        return {suffix: digest for suffix, digest in found.items() if digest != hashes[suffix]}

    def _is_protected(self, note: Note, differing: Mapping[str, str | None]) -> bool:
        """One protected file keeps the others: a .txt stays with its .ann, whose offsets fit no other text."""
        return any(
            self._folder.is_protected(_file_name(note.stem, suffix), found) for suffix, found in differing.items()
        )

    def _count_lost(self, format: str, lost: Mapping[str, int]) -> None:
        self._summary.lost.update({f"{format}: {what}": count for what, count in lost.items()})

    def _store(self, note: Note, result: RenderedNote) -> Outcome:
        if result.failure:
            self._state.undo(note.id)
            return self._failed(note, result.failure)
        stamp = self._stamp_of(note)
        outcome = Outcome(note.id, note.source, Status.WRITTEN, "; ".join(result.remarks))
        if result.remarks:
            self._state.record(note.id, _REMARKS, stamp, {}, dict.fromkeys(result.remarks, 1))
        self._summary.words += result.words
        if self._renderer.pipeline.config.llm:
            self._state.record(note.id, _REPLIES, stamp, {}, result.dropped)
            self._count_lost(_REPLIES, result.dropped)
        for name, (files, parts, lost) in result.renderings.items():
            hashes = {suffix: digest(content) for suffix, content in files.items()}
            differing = self._differing(note, hashes)
            if ".txt" in differing and self._would_be_an_input(note):
                self._state.undo(note.id)
                return self._failed(note, _AMONG_INPUTS)
            if self._is_protected(note, differing):
                outcome = Outcome(note.id, note.source, Status.KEPT, _EDITED)
                continue
            self._put_files(note, files, hashes, differing)
            for file, part in parts.items():
                self._state.add_part(note.id, file, part)
            self._state.record(note.id, name, stamp, hashes, lost)
            self._count_lost(name, lost)
        return outcome

    def _put_files(
        self, note: Note, files: Mapping[str, bytes], hashes: Mapping[str, str], differing: Container[str]
    ) -> None:
        for suffix, content in files.items():
            if suffix in differing:
                self._folder.put(_file_name(note.stem, suffix), content)
            elif not (self._in_place and suffix == ".txt"):
                self._state.claim(_file_name(note.stem, suffix), hashes[suffix])

    def _would_be_an_input(self, note: Note) -> bool:
        """Whether the note's .txt copy would land in the input folder, which it also can from a folder above."""
        if isinstance(note.content, str):
            return False
        from_above = self._job.origin.is_dir() and self._root.is_relative_to(self._out)
        return self._in_place or (from_above and (self._out / note.stem).parent.is_relative_to(self._root))

    def _deal_with_absent(self) -> None:
        """Notes of earlier runs are removed if the user asks. Otherwise they must fit beside this run's."""
        for key, stem in self._state.absent():
            self._summary.absent += 1
            for name in (_file_name(stem, suffix) for suffix in NOTE_SUFFIXES):
                if self._job.prune and not self._folder.remove(name):
                    self._count(Outcome(key, name, Status.KEPT, _EDITED_AND_ABSENT))
        joined = [name for name, output in self._outputs.items() if output.joined]
        if self._job.prune:
            self._state.forget_absent()
        elif outdated := self._state.outdated(joined, self._stamp):
            raise MednerError(
                f"{self._job.out} also holds {sum(outdated.values()):,} notes that this input lacks, from a run with "
                "other settings, columns or formats, so its tables were left as they were. This run's work is kept. "
                "Run those notes' input with the same options, or give --prune to remove them",
                private="They came from " + ", ".join(path or "an earlier version" for path in outdated) + ".",
            )

    def _finish(self) -> None:
        folder, summary, suffix = self._folder, self._summary, self._job.shard.suffix
        for name, joined in self._joined.items():
            folder.stream(name, partial(joined.join, self._state.parts(name)))
        for output in self._outputs.values():
            for name, content in output.companions(self._renderer.pipeline.inventory).items():
                if not folder.is_protected(name, folder.hash_of(name)):
                    folder.put(name, content.encode())
        settings = {**self._settings, "formats": list(self._outputs), "shard": self._job.shard}
        write_manifest(folder, suffix, settings, summary, self._job.prune)
        write_unread(folder, suffix, has_tables=bool(self._joined))
        folder.flush()
        folder.unfinished.unlink(missing_ok=True)
        report_troubles(folder, suffix, summary)
