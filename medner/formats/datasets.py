"""The rows of a Hugging Face dataset, in Arrow, Parquet or JSON lines. The `datasets` package is not needed."""

import io
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from medner.document import Concept, Document, Entity, Relation
from medner.errors import MednerError
from medner.formats.conll import Row, read_tagged, token_spans
from medner.formats.json import from_dict
from medner.formats.reading import SHIFTED, ParsedDocument, require_surface
from medner.text.tags import tagged

NOT_A_ROW = "not a row of tokens and their tags, or of a text and its spans"
_TOKENS = ("tokens", "words")
_TAGS = ("ner_tags", "tags", "labels", "ner")
_SPANS = ("entities", "spans", "label", "labels")
_ANNOTATED = "medner"  # the column that medner adds to a dataset

Names = Mapping[str, Sequence[str]]  # by column, what its class numbers stand for


def _first(row: Mapping[str, Any], names: Iterable[str]) -> Any:
    return next((row[name] for name in names if row.get(name) is not None), None)


def holds_annotations(columns: Iterable[str]) -> bool:
    names = set(columns)
    spans = names.intersection(_SPANS) and names & {"text", "passages"} and "start" not in names
    return bool(spans or _ANNOTATED in names or (names.intersection(_TOKENS) and names.intersection(_TAGS)))


def class_names(features: Mapping[str, Any]) -> Names:
    """From a dataset's features as a dictionary."""

    def names(feature: Any) -> Any:
        if isinstance(feature, list):
            return names(feature[0])
        if not isinstance(feature, dict):
            return None
        return feature.get("names") or names(_first(feature, ("feature", "label", "type")))

    return {column: found for column, feature in features.items() if (found := names(feature))}


def parse_table(path: Path) -> Iterator[ParsedDocument]:
    """An Arrow or Parquet file. A table of anything but annotations gives nothing."""
    import pyarrow
    import pyarrow.parquet

    try:
        with pyarrow.memory_map(str(path)) as stream:
            if path.suffix.lower() == ".arrow":
                batches = pyarrow.ipc.open_stream(stream)
                schema = batches.schema
            else:
                table = pyarrow.parquet.ParquetFile(stream)
                schema, batches = table.schema_arrow, table.iter_batches(1000)
            if holds_annotations(schema.names):
                about = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
                names = class_names(about.get("info", {}).get("features", {}))
                yield from parse_rows((row for batch in batches for row in batch.to_pylist()), names, str(path))
    except (pyarrow.ArrowException, OSError):
        raise MednerError(f"{path}: not a whole Arrow or Parquet file") from None


def parse_rows(rows: Iterable[Mapping[str, Any]], names: Names, source: str) -> Iterator[ParsedDocument]:
    for number, row in enumerate(rows, 1):
        reading = ParsedDocument(Document(""), "datasets", f"{source}, row {number}")
        with reading.parsing(NOT_A_ROW):
            read_row(reading, row, names)
        yield reading


def read_row(reading: ParsedDocument, row: Mapping[str, Any], names: Names) -> None:
    """medner's own column comes last, so that a reference stays one after it was annotated."""
    doc, name = reading.doc, _first(row, ("document_id", "id"))
    doc.id = None if name is None else str(name)
    spans = next((column for column in _SPANS if isinstance(row.get(column), list | dict)), None)
    tags = next((column for column in _TAGS if isinstance(row.get(column), list)), None)
    words = _first(row, _TOKENS)
    if spans and row.keys() & {"text", "passages"} and not (words and spans == tags):
        _read_spans(reading, row, _items(row[spans]), names.get(spans))
    elif tags and words is not None:
        if len(words) != len(row[tags]):
            raise MednerError(f"it has {len(words)} tokens and {len(row[tags])} tags")
        read_tagged(
            reading, [[Row(None, (w, _named(t, names.get(tags)))) for w, t in zip(words, row[tags], strict=True)]]
        )
    else:
        reading.doc = from_dict(json.loads(row[_ANNOTATED]))
        reading.doc.id = reading.doc.id or doc.id


def _named(label: str | int, names: Sequence[str] | None) -> str:
    if isinstance(label, str):
        return label
    if not isinstance(label, int) or label < 0:
        raise TypeError
    if not names:
        raise MednerError("its labels are numbers without names; save the dataset as Parquet or with save_to_disk")
    return names[label]


def _items(column: Any) -> list[Any]:
    """Older datasets keep a list of records as a record of lists."""
    if isinstance(column, dict):
        return [dict(zip(column, values, strict=True)) for values in zip(*column.values(), strict=True)]
    return list(column or [])


def _read_spans(reading: ParsedDocument, row: Mapping[str, Any], spans: list[Any], names: Sequence[str] | None) -> None:
    doc = reading.doc
    doc.text = row["text"] if "text" in row else _joined(_items(row["passages"]))
    if not isinstance(doc.text, str):
        raise TypeError
    by_id = {}
    for span in spans:
        item = span if isinstance(span, dict) else dict(zip(("start", "end", "label"), span, strict=True))
        labels = item.get("labels") or [_first(item, ("label", "type"))]
        doc.entities += [_entity(doc, item, _named(label, names)) for label in labels]
        by_id[item.get("id")] = doc.entities[-1]
    for item in _items(row.get("relations")):
        head, tail = _first(item, ("head", "arg1_id")), _first(item, ("tail", "arg2_id"))
        if None not in (head, tail) and head in by_id and tail in by_id:
            doc.relations.append(Relation(_named(_first(item, ("label", "type")), None), by_id[head], by_id[tail]))
        else:
            reading.left_out["relations between other things than entities"] += 1
    for column in ("events", "coreferences"):
        reading.left_out[column] += len(_items(row.get(column)))
    doc.settle()


def _joined(passages: list[Any]) -> str:
    """BigBIO's offsets count over its passages, joined by spaces."""
    return " ".join(text for passage in passages for text in passage["text"])


def _entity(doc: Document, item: Mapping[str, Any], label: str) -> Entity:
    fragments = _first(item, ("fragments", "offsets")) or [(item["start"], item["end"])]
    entity = doc.entity(label, sorted((start, end) for start, end in fragments))
    surface = item.get("text")
    if isinstance(surface, list):
        require_surface(entity, " ".join(text for _, text in sorted(zip(fragments, surface, strict=True))))
    elif surface is not None and surface.split() != entity.text.split():
        raise MednerError(f"the span at {entity.start}-{entity.end}: {SHIFTED}")
    attributes = item.get("attributes") or []
    pairs = attributes.items() if isinstance(attributes, dict) else [(a["name"], a["value"]) for a in attributes]
    entity.attributes = {name: str(value) for name, value in pairs if value is not None}
    for concept in _items(_first(item, ("concepts", "normalized"))):
        system, code = _first(concept, ("system", "db_name")), _first(concept, ("code", "db_id"))
        entity.concepts.append(Concept(str(system), str(code), concept.get("name", ""), type=concept.get("type", "")))
    entity.incidental = item.get("affirmed") is False and entity.affirmed
    return entity


def to_row(doc: Document) -> dict[str, Any]:
    """Spans, and for a token classifier the flat tags."""
    spans = token_spans(doc)
    entities = [
        {name: getattr(entity, name) for name in ("id", "label", "start", "end", "text", "fragments", "affirmed")}
        | {"attributes": [{"name": name, "value": value} for name, value in entity.attributes.items()]}
        | {"concepts": [{"system": c.system, "code": c.code, "name": c.name, "type": c.type} for c in entity.concepts]}
        for entity in doc.entities
    ]
    return {
        "id": doc.id,
        "text": doc.text,
        "tokens": [doc.text[start:end] for start, end in spans],
        "ner_tags": [tag for tag, _ in tagged(spans, doc.entities)],
        "entities": entities,
        "relations": [{"label": r.label, "head": r.head.id, "tail": r.tail.id} for r in doc.relations],
    }


def to_table(documents: Iterable[Document]) -> Any:
    """An Arrow table whose schema does not depend on what the documents hold, so that splits load together."""
    import pyarrow

    text, number, listed = pyarrow.string(), pyarrow.int64(), pyarrow.list_

    def records(*texts: str, **others: Any) -> Any:
        return listed(pyarrow.struct(dict.fromkeys(texts, text) | others))

    entities = records(
        *("id", "label", "text"),
        start=number,
        end=number,
        fragments=listed(listed(number)),
        affirmed=pyarrow.bool_(),
        attributes=records("name", "value"),
        concepts=records("system", "code", "name", "type"),
    )
    columns = {"id": text, "text": text, "tokens": listed(text), "ner_tags": listed(text), "entities": entities}
    schema = pyarrow.schema(columns | {"relations": records("label", "head", "tail")})
    return pyarrow.Table.from_pylist(list(map(to_row, documents)), schema)


def to_parquet(documents: Iterable[Document]) -> bytes:
    import pyarrow.parquet

    pyarrow.parquet.write_table(to_table(documents), buffer := io.BytesIO(), compression="zstd")
    return buffer.getvalue()
