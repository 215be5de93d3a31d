"""The notes of a batch's output or of a folder, listed without reading them."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple
from urllib.parse import unquote

from medner.disk import read_text
from medner.document import Document
from medner.errors import MednerError
from medner.formats.brat import brat_text
from medner.formats.json import from_json
from medner.reading.documents import SUFFIXES, file_text
from medner.reading.folders import input_names
from medner.reading.notes import LARGEST_FILE
from medner.reading.walking import is_hidden
from medner.text.dates import note_date

REVIEWED = "reviewed"  # the folder, inside the one under review, that holds all that a reviewer saves
_NO_DOCUMENTS = (".fhir.json", ".medspaner.json")
_ID_KEY, _ID_WITHIN = '"id": ', 4000  # a line of documents.jsonl has its id in its first bytes


class ListedNote(NamedTuple):
    id: str
    kind: Literal["json", "jsonl", "parquet", "file"]
    name: str  # of its file, from the folder
    place: int = 0  # its first byte, or its row

    @property
    def is_json(self) -> bool:
        """Only JSON holds all that the pipeline found. The others' texts are annotated again."""
        return self.kind in ("json", "jsonl")


class StoredNote(NamedTuple):
    doc: Document
    ann: str | None = None


class RunSettings(NamedTuple):
    """What a batch's manifests say."""

    formats: frozenset[str]
    lang: str
    fingerprints: dict[str, str]
    has_corrections: bool  # some of its notes are as a reviewer left them

    @property
    def is_lossless(self) -> bool:
        return not self.formats.isdisjoint({"json", "jsonl"})


def run_in(folder: Path) -> RunSettings | None:
    """None for a folder that is no batch's output."""
    try:
        manifests = [json.loads(read_text(path)) for path in sorted(folder.glob("run*.manifest"))]
        formats = frozenset(name for manifest in manifests for name in manifest["formats"])
        if not manifests:
            return None
        has_corrections = any(manifest.get("corrected") for manifest in manifests)
        return RunSettings(formats, manifests[0]["config"]["lang"], manifests[0]["fingerprints"], has_corrections)
    except (ValueError, LookupError, TypeError):
        raise MednerError(f"the run.manifest in {folder} is damaged; run the batch again") from None


def entries(folder: Path, run: RunSettings | None) -> Iterator[ListedNote]:
    """From the format that holds most."""
    formats = run.formats if run else frozenset()
    if "jsonl" in formats:
        return (entry for path in sorted(folder.glob("documents*.jsonl")) for entry in _lines(path))
    if "json" in formats:
        return _files(folder, (".json",), escaped=True)
    if "parquet" in formats:
        return (entry for path in sorted(folder.glob("documents*.parquet")) for entry in _rows(path))
    if "brat" in formats:
        return _files(folder, (".txt",), escaped=True)
    if "html" in formats:  # its pages are results, and would be read as notes
        return _files(folder, tuple(set(SUFFIXES) - {".html"}))
    return _files(folder, SUFFIXES if run else (".json", *SUFFIXES))


def _files(folder: Path, suffixes: tuple[str, ...], escaped: bool = False) -> Iterator[ListedNote]:
    """A batch writes an id that could not be a file's name `escaped`."""
    seen = set()
    for name in input_names(folder, folder / REVIEWED):
        if not isinstance(name, str) or is_hidden(name) or name.endswith(_NO_DOCUMENTS):
            continue
        stem, suffix = os.path.splitext(name)
        stem, suffix = (name, "") if suffix[1:].isdigit() else (stem, suffix.lower())
        if suffix in suffixes and not (suffix == ".json" and name.startswith("label-studio")):
            key = name if stem in seen else unquote(stem) if escaped else stem
            seen.add(stem)
            yield ListedNote(
                key.encode(errors="backslashreplace").decode(), "json" if suffix == ".json" else "file", name
            )


def _lines(path: Path) -> Iterator[ListedNote]:
    decoder, place = json.JSONDecoder(), 0
    with path.open("rb", buffering=1 << 20) as stream:
        for number, line in enumerate(stream, 1):
            opening = line[:_ID_WITHIN].decode(errors="replace")
            try:
                key, _ = decoder.raw_decode(opening, opening.index(_ID_KEY) + len(_ID_KEY))
            except ValueError:
                raise MednerError(f"{path}, line {number}: not a document as `medner batch` writes it") from None
            yield ListedNote(str(key), "jsonl", path.name, place)
            place += len(line)


def _rows(path: Path) -> Iterator[ListedNote]:
    import pyarrow.parquet

    ids = pyarrow.parquet.ParquetFile(path).read(["document"])["document"].to_pylist()
    return (ListedNote(key, "parquet", path.name, row) for row, key in enumerate(ids))


def read_entry(folder: Path, entry: ListedNote) -> StoredNote:
    path = folder / entry.name
    try:
        if entry.kind == "file":
            return _read_file(path, entry.id)
        if entry.kind == "json":
            doc = from_json(read_text(path), "the note's file")
            doc.id = entry.id
            return StoredNote(doc)
        doc = _read_line(path, entry.place) if entry.kind == "jsonl" else _read_row(path, entry.place)
    except OSError as error:
        raise MednerError(f"the note cannot be read: {error.strerror}") from None
    if doc.id != entry.id:
        raise MednerError("the batch has been run again since this review opened; start the review again")
    return StoredNote(doc)


def _read_file(path: Path, key: str) -> StoredNote:
    if not path.is_file() or path.stat().st_size > LARGEST_FILE:
        raise MednerError(f"the note is gone, or is not an ordinary file of up to {LARGEST_FILE // 10**6} MB")
    if path.suffix.lower() == ".txt" and (ann := path.with_suffix(".ann")).exists():
        return StoredNote(Document(brat_text(path), key), ann=read_text(ann))
    return StoredNote(Document(file_text(path.read_bytes(), path.suffix.lower()).text, key))


def _read_line(path: Path, place: int) -> Document:
    with path.open("rb") as stream:
        stream.seek(place)
        return from_json(stream.readline().decode(errors="replace"), f"{path.name}, if it has not changed meanwhile")


def _read_row(path: Path, place: int) -> Document:
    import pyarrow.parquet

    with pyarrow.parquet.ParquetFile(path) as table:
        for group in range(table.num_row_groups):
            if place < (size := table.metadata.row_group(group).num_rows):
                [row] = table.read_row_group(group).slice(place, 1).to_pylist()
                doc = Document(row.pop("text"), row.pop("document"), date=note_date(row.pop("date")))
                doc.meta = {name: value for name, value in row.items() if value}
                return doc
            place -= size
    return Document("")
