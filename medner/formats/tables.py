"""Tidy tables, as CSV for spreadsheets and as Parquet."""

import csv
import io
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import IO, TYPE_CHECKING, Any

from medner.document import Document
from medner.facts.table import AnyTable
from medner.formats.frames import MENTION_COLUMNS, rows

if TYPE_CHECKING:
    import pyarrow

DOCUMENTS = "documents"
BYTE_ORDER_MARK = b"\xef\xbb\xbf"  # without it, Excel garbles accents
_ARROW_TYPES = {int: "int64", float: "float64", bool: "bool"}  # the rest is text, and a list is JSON
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
# Rows take ten times their JSON as Python objects, so this is what bounds a long run's memory.
_ROW_GROUP_BYTES = 1_000_000


Columns = Mapping[str, type]


def table_columns(facts: Sequence[AnyTable], carried: Sequence[str], with_text: bool) -> dict[str, Columns]:
    """Every table that a run writes. Carried columns stay text."""
    documents = ["document", "patient", "date", *carried, *(["text"] if with_text else [])]
    of_notes = MENTION_COLUMNS | {table.name: table.columns for table in facts}
    return {DOCUMENTS: dict.fromkeys(documents, str)} | {
        name: {"document": str, **columns} for name, columns in of_notes.items()
    }


def _cells(doc: Document, table: str, columns: Columns) -> Iterator[list[Any]]:
    if table == DOCUMENTS:
        own = {"document": doc.id, "date": doc.date and doc.date.isoformat(), "text": doc.text}
        yield list(map((doc.meta | own).get, columns))
        return
    names = list(columns)[1:]
    lists = [place for place, kind in enumerate(columns.values()) if kind is list]
    for row in rows(doc, table):
        cells = [doc.id, *map(row.get, names)]
        for place in lists:
            cells[place] = json.dumps(cells[place], ensure_ascii=False) if cells[place] else None
        yield cells


def spreadsheet_rows(cells: Iterable[Iterable[Any]], delimiter: str = ",") -> bytes:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=delimiter).writerows(
        [f"'{cell}" if isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA_STARTS) else cell for cell in row]
        for row in cells
    )
    return buffer.getvalue().encode(errors="backslashreplace")


def csv_part(doc: Document, table: str, columns: Columns) -> bytes:
    return spreadsheet_rows(_cells(doc, table, columns))


def join_csv(parts: Iterable[bytes], out: IO[bytes], columns: Columns) -> None:
    out.write(BYTE_ORDER_MARK + spreadsheet_rows([columns]))
    out.writelines(parts)


def parquet_part(doc: Document, table: str, columns: Columns) -> bytes:
    return json.dumps(list(_cells(doc, table, columns)))[1:-1].encode()


def join_parquet(parts: Iterable[bytes], out: IO[bytes], columns: Columns) -> None:
    import pyarrow.parquet

    with pyarrow.parquet.ParquetWriter(out, _arrow([], columns).schema, compression="zstd") as writer:
        for group in _groups(filter(None, parts)):
            writer.write_table(_arrow(json.loads(b"[" + b",".join(group) + b"]"), columns))


def as_arrow(documents: Iterable[Document], table: str, columns: Columns) -> "pyarrow.Table":
    return _arrow([cells for doc in documents for cells in _cells(doc, table, columns)], columns)


def _arrow(cells: Sequence[Sequence[Any]], columns: Columns) -> "pyarrow.Table":
    import pyarrow

    schema = pyarrow.schema([(name, _ARROW_TYPES.get(kind, "string")) for name, kind in columns.items()])
    return pyarrow.table(list(map(list, zip(*cells, strict=True))), schema=schema) if cells else schema.empty_table()


def _groups(parts: Iterable[bytes]) -> Iterator[list[bytes]]:
    group, size = [], 0
    for part in parts:
        group.append(part)
        size += len(part)
        if size > _ROW_GROUP_BYTES:
            yield group
            group, size = [], 0
    if group:
        yield group
