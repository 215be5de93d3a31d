"""Write the patients' tables and pages, and the report. No file is more readable than the run's tables."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from medner.disk import saving
from medner.errors import MednerError
from medner.formats.tables import spreadsheet_rows
from medner.patients import summary
from medner.patients.overview import survey
from medner.patients.pages.patient import INDEX, Row, index_page, patient_page
from medner.patients.pages.report import report_page
from medner.patients.run import Run
from medner.reading.inputs import private_as

FORMATS = ("csv", "parquet", "html")
_PAGES = "pages"
_NAME_LENGTH = 20
_AT_ONCE = 50_000  # rows
_PAGES_AT_ONCE = 2_000
_EXCEL_MARK = b"\xef\xbb\xbf"  # without it, Excel garbles accents


def write_summaries(run: Run, out: Path, formats: Sequence[str]) -> None:
    """After `summarise`. Earlier files in other formats are removed, since they would look current."""
    with private_as(run.files, out):
        for table in summary.TABLES:
            for kind, write in (("csv", _write_csv), ("parquet", _write_parquet)):
                path = out / (f"patients.{kind}" if table == "patients" else f"patient_{table}.{kind}")
                write(run, table, path) if kind in formats else path.unlink(missing_ok=True)
        for path in (out / INDEX, *(out / _PAGES).glob("[0-9a-f]" * _NAME_LENGTH + ".html")):
            path.unlink(missing_ok=True)
        if "html" in formats:
            _write_pages(run, out)


def _write_csv(run: Run, table: str, path: Path) -> None:
    result = run.database.execute(summary.query(table))
    with saving(path) as file:
        file.write(_EXCEL_MARK + spreadsheet_rows([[name for name, *_ in result.description]]))
        file.writelines(map(spreadsheet_rows, iter(lambda: result.fetchmany(_AT_ONCE), [])))


def _write_parquet(run: Run, table: str, path: Path) -> None:
    """DuckDB writes it, since only that keeps within its memory limit."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.resolve().with_name(f".{path.name}.partial")
    run.database.execute("SET preserve_insertion_order = false")
    run.database.sql(summary.unordered(table)).write_parquet(str(partial), compression="zstd")
    run.database.execute("RESET preserve_insertion_order")
    partial.replace(path)


def _write_pages(run: Run, out: Path) -> None:
    """A page is named by a hash, since an id may hold anything."""
    listed = []
    for tables in _summaries(run):
        [patient] = tables["patients"]
        address = f"{_PAGES}/{hashlib.sha256(patient['patient'].encode()).hexdigest()[:_NAME_LENGTH]}.html"
        _save(out / address, patient_page(tables).encode())
        listed.append((address, patient, len({(r["subject"], r["contradiction"]) for r in tables["contradictions"]})))
    _save(out / INDEX, index_page(listed).encode())


def _summaries(run: Run) -> Iterator[dict[str, list[Row]]]:
    names = [name for name, *_ in run.rows(summary.query("patients"))]
    for table in summary.TABLES:
        run.database.execute(f"CREATE TABLE sorted_{table} AS {summary.query(table)}")
    for first in range(0, len(names), _PAGES_AT_ONCE):
        some = names[first : first + _PAGES_AT_ONCE]
        found: dict[str, dict[str, list[Row]]] = {name: defaultdict(list) for name in some}
        for table in summary.TABLES:
            result = run.database.execute(f"FROM sorted_{table} WHERE patient BETWEEN ? AND ?", [some[0], some[-1]])
            columns = [name for name, *_ in result.description]
            for cells in result.fetchall():
                row: dict[str, Any] = dict(zip(columns, cells, strict=True))
                found[row["patient"]][table].append(row)
        yield from found.values()


def write_report(run: Run, path: Path) -> Path:
    """The page, and beside it the table of terms, whose path is returned. One that was filled in is left alone."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise MednerError("the report is a page: give --out a name that ends in .html")
    tables, terms_path = survey(run), path.with_name(f"{path.stem}-terms.tsv")
    terms = tables["terms"].fillna("")
    with private_as(run.files, path):
        if not _is_filled_in(terms_path):
            _save(terms_path, _EXCEL_MARK + spreadsheet_rows([terms.columns, *terms.to_numpy().tolist()], "\t"))
        _save(path, report_page(tables, run.folder.resolve().name, terms_path.name).encode())
    return terms_path


def _is_filled_in(path: Path) -> bool:
    """Whether it is anything but a table of terms whose second column is empty."""
    lines = path.read_bytes().splitlines()[1:] if path.is_file() else []
    return any(line.split(b"\t")[1:2] != [b""] for line in lines)


def _save(path: Path, content: bytes) -> None:
    with saving(path) as file:
        file.write(content)
