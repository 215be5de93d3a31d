"""Annotated documents from a file or folder, in any format that medner reads."""

import gzip
import json
import zlib
from collections.abc import Container, Iterator, Mapping
from pathlib import Path
from typing import Any

from medner.disk import decode, read_text
from medner.document import Document
from medner.errors import MednerError
from medner.formats import brat, conll, datasets, label_studio, pubtator, xmi
from medner.formats.json import from_dict
from medner.formats.reading import ParsedDocument, numbered_lines
from medner.reading.archives import MOST_EXPANSION
from medner.reading.walking import visible_files
from medner.text.attribute_spans import fold_attribute_spans

READ_FORMATS = "BRAT, CoNLL, PubTator, XMI, Label Studio, medner's JSON or a Hugging Face dataset"
_CONLL = (".conll", ".conll03", ".conll2003", ".iob", ".iob2", ".bio")
_ANY_TEXT = (".txt", ".tsv", ".train", ".dev", ".test", "")  # a corpus only if its content says so
_JSON = (".json", ".jsonl", ".ndjson")
_SUFFIXES = (".ann", ".xmi", ".xml", ".arrow", ".parquet", ".pubtator", *_JSON, *_CONLL, *_ANY_TEXT)
_OTHER_FORMATS = (".fhir.json", ".medspaner.json")
_DATASET_FILES = ("dataset_info.json", "dataset_infos.json", "dataset_dict.json", "state.json")
# A batch can write a note in several formats. These hold least, so they are read last and only for new ids.
_POORER = {".xmi": 1, ".conll": 2}
_SMALL = 250_000  # bytes; a gzipped file may always expand as much as one of this size


def read_corpus(path: Path | str, skip: Container[str] = ()) -> list[Document]:
    """Every annotated document at or under `path`, but for the ids and file names (without suffix) in `skip`.

    A file's id is its place in the folder. A faulty corpus is refused, with the file and line.
    """
    return [reading.doc for reading in sound_readings(path, skip)]


def sound_readings(
    path: Path | str, skip: Container[str] = (), texts: Mapping[str, str] | None = None
) -> list[ParsedDocument]:
    readings = list(scan_corpus(path, skip, texts))
    if faults := [fault for reading in readings for fault in reading.faults]:
        more = f" (the first of {len(faults):,} faults, which `medner corpus check` lists)" if faults[1:] else ""
        raise MednerError(faults[0] + more)
    return readings


def scan_corpus(
    path: Path | str, skip: Container[str] = (), texts: Mapping[str, str] | None = None
) -> Iterator[ParsedDocument]:
    """Each document with its faults. `texts`, by id, stand in for missing `.txt` files."""
    path = Path(path)
    if not path.exists():
        raise MednerError(f"{path} does not exist")
    root, files = (path, corpus_files(path)) if path.is_dir() else (path.parent, [path])
    if not path.is_dir() and _suffix(path) == ".txt" and (ann := sibling(path, ".ann")):
        files = [ann]
    seen: set[str | None] = set()
    for file in sorted(files, key=lambda file: _POORER.get(_suffix(file), 0)):
        place = _unzipped(file.relative_to(root)).with_suffix("")
        name = place.as_posix()
        if place.name in skip or name in skip or (_suffix(file) in _POORER and name in seen):
            continue
        for reading in _named_readings(file, name, (texts or {}).get(name), asked=file == path):
            if reading.doc.id is None or reading.doc.id not in skip:
                seen.add(reading.doc.id)
                yield reading
    if not seen:
        raise MednerError(f"{path} holds no annotated documents in {READ_FORMATS}")


def _named_readings(file: Path, name: str, text: str | None, asked: bool) -> list[ParsedDocument]:
    """A document that is a file, or has no id of its own, takes the file's `name`."""
    try:
        readings = list(_read_file(file, text, asked))
    except MednerError as error:
        readings = [ParsedDocument(Document(""), "", str(file), faults=[str(error)])]
    for number, reading in enumerate(readings, 1):
        if reading.files:
            reading.doc.id = name
        elif reading.doc.id is None and reading.format != "jsonl":
            reading.doc.id = f"{name}-{number}" if len(readings) > 1 else name
    return readings


def corpus_files(folder: Path) -> list[Path]:
    """The files that could hold documents."""
    return [
        file
        for file in visible_files(folder)
        if _suffix(file) in _SUFFIXES
        and not file.name.endswith(_OTHER_FORMATS)
        and file.name not in _DATASET_FILES
        and not (file.suffix == ".arrow" and file.name.startswith("cache-"))
    ]


def sibling(file: Path, suffix: str) -> Path | None:
    return next(filter(Path.exists, map(file.with_suffix, (suffix, suffix.upper()))), None)


def _unzipped(file: Path) -> Path:
    return file.with_suffix("") if file.suffix.lower() == ".gz" else file


def _suffix(file: Path) -> str:
    return _unzipped(file).suffix.lower()


def _read_file(file: Path, text: str | None, asked: bool) -> Iterator[ParsedDocument]:
    """A file that the user `asked` for by name is tried whatever its suffix."""
    suffix, source = _suffix(file), str(file)
    if suffix == ".ann":
        yield _read_ann(file, text)
    elif suffix in (".xmi", ".xml"):
        if b"sofaString" in (data := _content(file)) or suffix == ".xmi":
            reading = xmi.parse_xmi(data, source)
            reading.files = (file,) if suffix == ".xmi" else ()
            yield reading
    elif suffix in (".arrow", ".parquet"):
        yield from datasets.parse_table(file)
    elif suffix != ".txt" or not sibling(file, ".ann"):
        yield from _read_text_file(file, asked)


def _read_text_file(file: Path, asked: bool) -> Iterator[ParsedDocument]:
    suffix, source, data = _suffix(file), str(file), _content(file)
    try:
        content = decode(data)
    except MednerError as error:
        if suffix in _ANY_TEXT and not asked:
            return
        raise MednerError(f"{source}: {error}") from None
    if suffix in _JSON:
        yield from _read_json(file, content)
    elif suffix == ".pubtator" or pubtator.is_pubtator(content):
        yield from pubtator.parse_pubtator(content, source)
    elif suffix in _CONLL or conll.is_conll(content):
        yield from conll.parse_conll(content, source)


def _content(file: Path) -> bytes:
    try:
        if _unzipped(file) == file:
            return file.read_bytes()
        most = MOST_EXPANSION * max(file.stat().st_size, _SMALL)
        with gzip.open(file) as stream:
            content = b"".join(iter(lambda: stream.read(1 << 20) if stream.tell() <= most else b"", b""))
    except (OSError, EOFError, zlib.error) as error:
        raise MednerError(f"{file}: {getattr(error, 'strerror', None) or 'it is not a whole gzip file'}") from None
    if len(content) > most:
        raise MednerError(f"{file}: it would expand to over {MOST_EXPANSION} times its size")
    return content


def _read_ann(ann: Path, text: str | None) -> ParsedDocument:
    if txt := sibling(ann, ".txt"):
        text = brat.brat_text(txt)
    elif text is None:
        raise MednerError(f"{ann}, line 1: its text is missing; there is no {ann.with_suffix('.txt').name} beside it")
    reading = brat.parse_brat(text, read_text(ann), str(ann))
    reading.files = (ann, txt) if txt else (ann,)
    fold_attribute_spans(reading.doc)
    return reading


def _read_json(file: Path, content: str) -> Iterator[ParsedDocument]:
    """One object, an array of them, or one a line."""
    source = str(file)
    if _suffix(file) == ".json" or content.lstrip().startswith("["):
        try:
            whole = json.loads(content)
        except json.JSONDecodeError as error:
            if error.msg != "Extra data":  # `Dataset.to_json` writes lines, whatever the file's name
                raise MednerError(f"{source}, line {error.lineno}: not JSON: {error.msg}") from None
        except (RecursionError, ValueError):
            raise MednerError(f"{source}: not JSON of a depth and size that can be read") from None
        else:
            if isinstance(whole, list):
                yield from (_read_object(item, f"{source}, item {n}") for n, item in enumerate(whole, 1))
                return
            reading = _read_object(whole, source)
            if reading.format == "jsonl":
                reading.format, reading.files = "json", (file,)
            yield reading
            return
    for number, line in numbered_lines(content):
        if line.strip():
            reading = ParsedDocument(Document(""), "jsonl", source, number)
            with reading.parsing("not JSON"):
                reading = _read_object(json.loads(line), reading.place())
            yield reading


def _read_object(item: Any, place: str) -> ParsedDocument:
    reading = ParsedDocument(Document(""), "jsonl", place)
    keys = item.keys() if isinstance(item, dict) else set()
    if "format" not in keys and "data" in keys:
        reading.format = "label-studio"
        with reading.parsing("not a Label Studio task with a text and its regions"):
            label_studio.read_task(reading, item)
    elif {"text", "ann"} <= keys and isinstance(item["text"], str) and isinstance(item["ann"], str):
        reading = brat.parse_brat(item["text"], item["ann"], f'{place}, in "ann"')
        reading.doc.id = None if item.get("id") is None else str(item["id"])
    elif "format" not in keys and ("annotation_id" in keys or datasets.holds_annotations(keys)):
        reading.format = "datasets"
        with reading.parsing(datasets.NOT_A_ROW):
            _refuse_loose_attributes(item)
            # Label Studio's short export leaves the column out where nothing was marked.
            datasets.read_row(reading, {"label": []} | item if _is_bare_task(item) else item, {})
    else:
        with reading.parsing("not a medner document"):
            reading.doc = from_dict(item)
    return reading


def _refuse_loose_attributes(item: Mapping[str, Any]) -> None:
    """Label Studio's short export lists a task's choices without saying which region each belongs to."""
    for name, value in item.items() if "annotation_id" in item else ():
        is_choices = isinstance(value, list) and any(not (isinstance(one, dict) and "labels" in one) for one in value)
        if is_choices or name in xmi.ATTRIBUTES:
            raise MednerError(
                f"Label Studio's JSON-MIN export does not say which span has which {name}, so a negated one would be "
                "read as affirmed; export the project as JSON"
            )


def _is_bare_task(item: Mapping[str, Any]) -> bool:
    return "annotation_id" in item and not any(isinstance(value, list) for value in item.values())
