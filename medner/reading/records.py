"""Tables that name their own columns: Parquet and JSON."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice, takewhile
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any
from urllib.parse import unquote

from medner.disk import text_lines
from medner.errors import MednerError
from medner.reading.cells import NOT_TEXT, Row, Unreadable, cell_text
from medner.reading.tables import InputTable, column_key

if TYPE_CHECKING:
    import pyarrow

_OBJECTS_FOR_HEADER = 1000
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


def parquet_table(path: Path) -> InputTable:
    """Spark and Hive keep the columns by which a table is split in its folders' names, as in "fecha=2024-03-15"."""
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False)
    except pyarrow.ArrowException:
        raise MednerError("it is not a Parquet file, or is cut short") from None
    folders = takewhile(lambda name: "=" in name, reversed(path.parent.parts))
    split_by = {name: unquote(value) for name, _, value in (folder.partition("=") for folder in folders)}
    shared = [value.replace(_HIVE_NULL, "") for value in split_by.values()]

    def rows() -> Iterator[list[str]]:
        try:
            for batch in file.iter_batches(256, use_threads=False):
                yield from (_cells(row) + shared for row in zip(*map(_values, batch.columns), strict=True))
        except (pyarrow.ArrowException, OSError):
            raise MednerError("its Parquet data is damaged") from None

    return InputTable([*file.schema_arrow.names, *split_by], enumerate(rows(), 1))


def _values(column: "pyarrow.Array") -> list[Any]:
    try:
        return list(column.to_pylist())
    except OverflowError:  # a database's "infinity" is past Python's last date
        return list(column.cast("string").to_pylist())


def _cells(typed: Iterable[Any]) -> list[str]:
    """A picture or other binary data matters only if its column is asked for."""
    cells = []
    for cell in typed:
        try:
            cells.append(cell_text(cell))
        except MednerError:
            cells.append(NOT_TEXT)
    return cells


def json_table(opener: Callable[[], IO[bytes]], text_names: Sequence[str]) -> InputTable:
    """An array of objects, or one a line. The columns are the keys of the first thousand, in any spelling."""
    header: dict[str, str] = {}
    for _, found in islice(_objects(opener), _OBJECTS_FOR_HEADER):
        for name in found if isinstance(found, dict) else ():
            header.setdefault(column_key(name), name)
    text_keys = set(map(column_key, text_names)) & header.keys()

    def rows() -> Iterator[Row]:
        for number, found in _objects(opener):
            if not isinstance(found, dict):
                yield number, Unreadable("it is not a JSON object; is it cut short?")
            elif text_keys.isdisjoint(keyed := {column_key(name): value for name, value in found.items()}):
                yield number, Unreadable("it lacks the key that holds the other rows' text")
            else:
                yield number, [cell_text(keyed.get(key)) for key in header]

    return InputTable(list(header.values()), rows())


def _objects(opener: Callable[[], IO[bytes]]) -> Iterator[tuple[int, Any]]:
    lines = ((number, line) for number, line in enumerate(text_lines(opener), 1) if line.strip())
    if not (first := next(lines, None)):
        return
    lines_again = chain([first], lines)
    if not first[1].lstrip().startswith("["):
        yield from ((number, _parsed(line)) for number, line in lines_again)
    elif isinstance(array := _parsed("".join(line for _, line in lines_again)), list):
        yield from enumerate(array, 1)
    else:
        raise MednerError("it is not valid JSON; is it cut short?")


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None
