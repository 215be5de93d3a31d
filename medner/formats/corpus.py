"""Annotated documents from a file or folder, in any format that medner reads."""

from collections.abc import Container
from pathlib import Path

from medner.document import Document
from medner.errors import MednerError
from medner.formats.brat import read_brat
from medner.formats.json import read_json
from medner.formats.label_studio import read_tasks
from medner.formats.medspaner import fold_attribute_spans
from medner.formats.pubtator import HEADING, from_pubtator
from medner.text.files import read_text

_SUFFIXES = (".ann", ".json", ".jsonl")
_OTHER_FORMATS = (".fhir.json", ".medspaner.json")


def read_corpus(path: Path | str, skip: Container[str] = ()) -> list[Document]:
    """Every BRAT, PubTator and JSON document at or under `path`. A file's id is its place in the folder."""
    path = Path(path)
    if not path.exists():
        raise MednerError(f"{path} does not exist")
    root, files = (path, sorted(path.rglob("*"))) if path.is_dir() else (path.parent, [path])
    documents = []
    for file in files:
        place, suffix = file.relative_to(root), file.suffix.lower()
        if suffix in (".txt", ".pubtator") and not file.with_suffix(".ann").exists():
            if HEADING.match((content := read_text(file)).lstrip()):
                documents += [doc for doc in from_pubtator(content, str(file)) if doc.id not in skip]
            continue
        if suffix not in _SUFFIXES or file.stem in skip or file.name.endswith(_OTHER_FORMATS):
            continue
        if any(part.startswith(".") for part in place.parts):
            continue
        if file.name.startswith("label-studio") and suffix == ".json":
            documents += read_tasks(file)
            continue
        found = [read_brat(file)] if suffix == ".ann" else read_json(file)
        if suffix == ".ann":
            fold_attribute_spans(found[0])
        if suffix != ".jsonl":
            found[0].id = place.with_suffix("").as_posix()
        documents += found
    if not documents:
        raise MednerError(f"{path} holds no annotated documents ({', '.join(_SUFFIXES)})")
    return documents
