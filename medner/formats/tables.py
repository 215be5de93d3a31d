"""Tidy tables, as CSV for spreadsheets and as Parquet."""

import csv
import io
import json
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, Any

from medner.document import Document
from medner.formats.frames import COLUMNS, rows

DOCUMENTS = "documents"
OPTIONAL = ("behaviour",)  # written only when the setting of that name is on
TABLES = (DOCUMENTS, *(table for table in COLUMNS if table not in OPTIONAL))
_TYPES = {
    "int64": ("start", "end", "sentence_start", "sentence_end"),
    "float64": ("score", "amount", "amount_max", "per_day", "daily_dose"),
    "bool": ("affirmed", "as_needed"),
}
_LISTS = ("amounts", "entities", "thresholds")  # written as JSON text
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_ROW_GROUP_BYTES = 8_000_000


def columns(table: str, carried: Sequence[str], with_text: bool) -> list[str]:
    if table == DOCUMENTS:
        return ["document", "patient", "date", *carried, *(["text"] if with_text else [])]
    return ["document", *COLUMNS[table]]


def _rows(doc: Document, table: str) -> Iterator[dict[str, Any]]:
    if table == DOCUMENTS:
        yield doc.meta | {"document": doc.id, "date": doc.date and doc.date.isoformat(), "text": doc.text}
        return
    lists = [name for name in _LISTS if name in COLUMNS[table]]
    for row in rows(doc, table):
        yield (
            row
            | {"document": doc.id}
            | {name: (row[name] and json.dumps(row[name], ensure_ascii=False)) or None for name in lists}
        )


def spreadsheet_rows(cells: Iterable[Iterable[Any]], delimiter: str = ",") -> bytes:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=delimiter).writerows(
        [f"'{cell}" if isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA_STARTS) else cell for cell in row]
        for row in cells
    )
    return buffer.getvalue().encode(errors="backslashreplace")


def csv_part(doc: Document, table: str, names: Sequence[str]) -> bytes:
    return spreadsheet_rows(map(row.get, names) for row in _rows(doc, table))


def join_csv(parts: Iterable[bytes], out: IO[bytes], names: Sequence[str]) -> None:
    out.write(b"\xef\xbb\xbf" + spreadsheet_rows([names]))  # without the mark, Excel garbles accents
    out.writelines(parts)


def parquet_part(doc: Document, table: str, names: Sequence[str]) -> bytes:
    found = [[row.get(name) for name in names] for row in _rows(doc, table)]
    return json.dumps(found)[1:-1].encode()


def join_parquet(parts: Iterable[bytes], out: IO[bytes], names: Sequence[str], typed: bool) -> None:
    """Carried columns are not `typed`: they stay text, whatever their names."""
    import pyarrow
    import pyarrow.parquet

    kinds = {name: kind for kind, listed in _TYPES.items() for name in listed} if typed else {}
    schema = pyarrow.schema([(name, kinds.get(name, "string")) for name in names])
    with pyarrow.parquet.ParquetWriter(out, schema, compression="zstd") as writer:
        for group in _groups(filter(None, parts)):
            by_column = zip(*json.loads(b"[" + b",".join(group) + b"]"), strict=True)
            writer.write_table(pyarrow.table([list(column) for column in by_column], schema=schema))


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
