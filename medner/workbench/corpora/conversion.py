"""Write corpora to disk, read them back, and say what did not survive."""

import os
import shutil
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

from medner.document import Document
from medner.errors import MednerError
from medner.formats.corpus import corpus_files, scan_corpus
from medner.formats.reading import ParsedDocument
from medner.text.spans import SpanIndex
from medner.text.tokens import Tokens
from medner.workbench.corpora.losses import losses
from medner.workbench.corpora.writing import WRITERS, Files, writer_of

Segment = Callable[[str], Tokens]
_ONE_FILE = "corpus"
_SETTINGS = ("annotation.conf", "visual.conf", "tools.conf", "kb_shortcuts.conf", "TypeSystem.xml")


def format_for(out: Path, wanted: str | None) -> str:
    """A file's suffix can name the format."""
    by_suffix = {writer.suffix: name for name, writer in WRITERS.items() if writer.suffix not in ("", ".json")}
    if not (name := wanted or by_suffix.get(out.suffix.lower())):
        raise MednerError(f"say which --format to write: {', '.join(WRITERS)}")
    writer_of(name)
    return name.lower()


def convert(
    readings: Sequence[ParsedDocument], source: Path, out: Path, format: str, segment: Segment, overwrite: bool = False
) -> Counter[str]:
    """`out` is a folder or, if the format is one file and `out` has a suffix, that file. Returns what was lost."""
    as_file = bool(writer_of(format).whole and out.suffix) and not out.is_dir()
    with _staged(source, out, overwrite) as stage:
        lost = _write(readings, stage.parent / "files" if as_file else stage, format, segment)
        if as_file:
            (stage.parent / "files" / (_ONE_FILE + writer_of(format).suffix)).rename(stage)
    return lost


def write_splits(
    splits: Mapping[str, Sequence[ParsedDocument]],
    source: Path,
    out: Path,
    format: str | None,
    segment: Segment,
    overwrite: bool = False,
) -> Counter[str]:
    """A folder for each split. Without a `format`, a document that has its own files is copied as it is."""
    readings = [reading for split in splits.values() for reading in split]
    formats = {reading.format for reading in readings}
    copied = not format and source.is_dir() and all(reading.files for reading in readings)
    lost: Counter[str] = Counter()
    with _staged(source, out, overwrite) as stage:
        for name, split in splits.items():
            if copied:
                files = [*(file for reading in split for file in reading.files), *(source / n for n in _SETTINGS)]
                _put({str(f.relative_to(source)): f.read_bytes() for f in files if f.exists()}, stage / name)
            else:
                lost += _write(split, stage / name, format or ("jsonl" if len(formats) > 1 else min(formats)), segment)
    return lost


def _write(readings: Sequence[ParsedDocument], folder: Path, format: str, segment: Segment) -> Counter[str]:
    writer = writer_of(format)
    documents = [_numbered(doc) for doc in writer.named(reading.doc for reading in readings)]
    if writer.needs_sentences:
        documents = [replace(doc, sentences=doc.sentences or _sentences(doc, segment)) for doc in documents]
    _put(writer.files(documents, _ONE_FILE) | writer.settings(documents), folder)
    again = {reading.doc.id: reading for reading in scan_corpus(folder)}
    lost: Counter[str] = Counter()
    for reading, doc in zip(readings, documents, strict=True):
        if doc.id not in again or again[doc.id].faults:
            raise MednerError(f"{reading.place()}: {format} cannot hold this document; leave it out, or write jsonl")
        lost.update(reading.left_out)
        lost.update(losses(reading.doc, again[doc.id].doc))
    return +lost


def _numbered(doc: Document) -> Document:
    """Most formats refer to an entity by its id, and BRAT wants a T in front."""
    ids = {entity.id for entity in doc.entities if entity.id[:1] == "T" and entity.id[1:].isdecimal()}
    if len(ids) < len(doc.entities):
        doc.settle()
    return doc


def _sentences(doc: Document, segment: Segment) -> list[tuple[int, int]]:
    """No sentence ends inside an entity."""
    tokens, index = segment(doc.text), SpanIndex(doc.entities)
    firsts = [
        first
        for first, _ in tokens.sentences
        if not first or not index.overlapping(tokens.starts[first], tokens.starts[first])
    ]
    return [tokens.offsets(*sentence) for sentence in pairwise([*firsts, len(tokens)])]


def _put(files: Files, folder: Path) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


@contextmanager
def _staged(source: Path, out: Path, overwrite: bool) -> Iterator[Path]:
    """A path to write at. What is there takes the place of `out` once it is whole."""
    source, target = source.resolve(), out.resolve()
    if target.is_relative_to(source) or source.is_relative_to(target):
        raise MednerError(f"{out} must lie apart from the corpus that is read")
    try:
        if not overwrite and target.exists() and (not target.is_dir() or any(target.iterdir())):
            raise MednerError(f"{out} already exists; choose another place, or add --overwrite")
        target.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".medner-", dir=target if target.is_dir() else target.parent) as work:
            yield (stage := Path(work, "out"))
            if not target.is_dir():
                os.replace(stage, target)
                return
            # Files that stay would be read as part of the new corpus, and could put one note in two splits.
            if count := sum(not (stage / file.relative_to(target)).exists() for file in corpus_files(target)):
                raise MednerError(f"{out} holds {count:,} other files that would mix with the new ones; empty it first")
            shutil.copytree(stage, target, copy_function=os.replace, dirs_exist_ok=True)
    except OSError as error:
        raise MednerError(f"cannot write {out}: {error.strerror}") from None
