"""A plain table of terms and codes: CSV, TSV or Excel."""

import re
import unicodedata
from collections.abc import Iterator
from pathlib import PurePath

from medner.coding.terminology.importers.distribution import File, Options
from medner.coding.terminology.rows import Dropped, Entry, Parent, Row, Term, system_name
from medner.errors import MednerError
from medner.labels import SCHEME
from medner.reading.cells import ROUNDED_NUMBER
from medner.reading.file_words import FILE_WORDS
from medner.reading.tables import InputTable, NoHeaderError, read_table

_COLUMNS = FILE_WORDS.term_columns
_NEEDED = {"term": _COLUMNS["term"], "code or label": _COLUMNS["code"] + _COLUMNS["label"]}
_NO_CODE = ("", "NO_CODE")
_LABELS = {label.lower(): label for label in SCHEME}


def reads(file: File) -> bool:
    return file.named(r".*\.(csv|tsv|tab|txt|xlsx|xlsm|xls|ods)")


def _open(file: File) -> InputTable:
    try:
        return read_table(file.name, file.open, _NEEDED, multiline=False)
    except NoHeaderError as error:
        first = error.first_row
        # DeCS comes as two columns, number and term, with no header.
        if len(first) == 2 and first[0].isdigit() and file.named(r".*\.tsv"):
            return InputTable(["code", "term"], enumerate((line.split("\t") for line in file.lines()), 1))
        raise MednerError(f"{file.name}: {error}; it has: {', '.join(first)}") from None


def _label(written: str) -> str:
    """As BRAT can hold it: no accents or spaces. The scheme's labels may be typed in any case."""
    letters = (letter for letter in unicodedata.normalize("NFKD", written) if not unicodedata.combining(letter))
    label = "_".join("".join(letters).rstrip(".").split())
    return _LABELS.get(label.lower(), label)


def rows(files: list[File], options: Options) -> Iterator[Row]:
    """Without a `system` column, CUIs are UMLS, and other codes take the file's name as their system."""
    for file in filter(reads, files):
        table = _open(file)
        places = {column: table.column(names) for column, names in _COLUMNS.items()}
        for number, cells in table.rows:
            if any(cell.strip() for cell in cells[len(table.header) :]):
                raise MednerError(f"{file.name}, line {number}, has more cells than the header; quote the term")
            row = {column: _cell(cells, place) for column, place in places.items()}
            row["label"] = _label(row["label"] or options.label)
            _check(row, f"{file.name}, line {number}")
            unnamed = "UMLS" if re.fullmatch(r"C\d{7}", row["code"]) else PurePath(file.name).stem
            yield from _entries(row, system_name(row["system"] or options.system or unnamed))


def _cell(cells: list[str], place: int | None) -> str:
    return cells[place].strip() if place is not None and place < len(cells) else ""


def _check(row: dict[str, str], place: str) -> None:
    if ROUNDED_NUMBER.fullmatch(row["code"]):
        raise MednerError(f"{place}: a spreadsheet has rounded the code; save codes as text")
    if not re.fullmatch(r"[\w-]*", row["label"], re.ASCII):
        raise MednerError(f"{place}: a label may have only letters, digits, '_' and '-'")


def _entries(row: dict[str, str], system: str) -> Iterator[Row]:
    term, code, label = row["term"], row["code"], row["label"]
    spellings = [term, *filter(None, map(str.strip, row["variants"].split("|")))]
    if not term:
        yield Dropped("without a term")
    # A row of `medner terms` that survived the review is wanted even without a label.
    elif code in _NO_CODE and not (label or row["variants"] or row["nearest"]):
        yield Dropped("without a code or label")
    elif code in _NO_CODE:
        yield from (Term(spelling, system, "", label) for spelling in spellings)
    else:
        yield Entry(system, code, row["name"] or term, rank=0 if row["name"] else 1)
        yield from (Term(spelling, system, code, label) for spelling in spellings)
        if row["parent"]:
            yield Parent(system, code, row["parent"])
