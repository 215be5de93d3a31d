"""A finished run's tables, opened in DuckDB."""

from __future__ import annotations

import glob
import json
import os
import tempfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from medner.batch.folder import UNFINISHED, UNREAD
from medner.config import AUTO
from medner.document import Document
from medner.errors import MednerError
from medner.facts.tables import TABLES
from medner.formats.tables import DOCUMENTS, Columns, as_arrow, table_columns
from medner.patients.corrections import apply_corrections
from medner.reading.folders import STATE_FOLDER
from medner.rules.loading import languages
from medner.values.results.analytes import catalogue

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection, DuckDBPyRelation

_NOT_READ = ("relations", "timeline", "criteria")
COLUMNS = {name: columns for name, columns in table_columns(TABLES, (), True).items() if name not in _NOT_READ}
_CSV_COLUMNS = table_columns(TABLES, (), False)
_STORED = (DOCUMENTS, "entities", "concepts", "medications")
_WITHOUT_CODES = ("0.1.0", "0.2.0")  # releases
_SQL_TYPES = {int: "BIGINT", float: "DOUBLE", bool: "BOOLEAN"}
_MEMORY = "1500MB"  # what does not fit is sorted and joined on disk
_AGAIN = "run medner batch again with --format parquet"
_MACROS = r"""
CREATE MACRO folded(words) AS lower(strip_accents(words));
CREATE MACRO unguarded(cell) AS regexp_replace(cell, '^''( *[-=+@\t\r])', '\1');
"""


@dataclass(frozen=True)
class Run:
    """`database` has a view of each table, and of `unread`: the notes that failed, with their patients."""

    folder: Path
    database: DuckDBPyConnection
    languages: Sequence[str]
    lexicons: Sequence[str]
    systems: Sequence[str]
    files: Sequence[Path]  # those that the tables are read from
    is_earlier: bool  # an earlier release wrote it, and its only views are `stored_documents` and the like
    corrected: int  # notes whose rows are a reviewer's

    def rows(self, query: str, parameters: Sequence[object] = ()) -> list[tuple[Any, ...]]:
        return self.database.execute(query, parameters).fetchall()

    def count(self, source: str, parameters: Sequence[object] = ()) -> int:
        return int(self.rows(f"SELECT count(*) FROM {source}", parameters)[0][0])

    def name_analytes(self) -> None:
        """Make the table `analytes`, of each one's name in the run's language."""
        names = {analyte.id: analyte.name for analyte in catalogue(self.languages[0]).analytes.values()}
        listed = "CREATE TABLE analytes AS SELECT unnest(?::VARCHAR[]) AS analyte, unnest(?::VARCHAR[]) AS name"
        self.rows(listed, [list(names), list(names.values())])

    def require_patients(self) -> None:
        if self.count("documents WHERE patient IS NULL"):
            raise MednerError("some notes of this run have no patient; run medner batch with --patient-column")


@contextmanager
def open_run(folder: str | os.PathLike[str], may_be_earlier: bool = False) -> Iterator[Run]:
    """Only the tables that the last batch brought up to date are read: Parquet, or else JSON lines, or else CSV."""
    import duckdb

    folder = Path(folder)
    manifests = _manifests(folder)
    kind = next((k for k in ("parquet", "jsonl", "csv") if all(k in m["formats"] for m in manifests.values())), None)
    if kind is None:
        raise MednerError(f"the last run into {folder} wrote no tables of facts; {_AGAIN}")
    manifest = next(iter(manifests.values()))
    config, is_earlier = manifest["config"], manifest["medner"] in _WITHOUT_CODES
    if is_earlier and not (may_be_earlier and kind == "parquet"):
        raise MednerError(f"medner {manifest['medner']} wrote {folder}, and its tables lack the codes; {_AGAIN}")
    # What DuckDB spills is patients' text, so it goes in a folder that only its owner can open.
    beside = folder / STATE_FOLDER if os.access(folder / STATE_FOLDER, os.W_OK) else None
    with tempfile.TemporaryDirectory(prefix="query-", dir=beside) as spill:
        settings = {"autoinstall_known_extensions": "false", "temp_directory": spill, "memory_limit": _MEMORY}
        with duckdb.connect(config={**settings}) as database:
            with suppress(duckdb.InvalidInputException):  # in a notebook that cannot draw one anyway
                database.execute("SET enable_progress_bar = false")
            database.execute(f"SET parquet_metadata_cache = true; {_MACROS}")
            try:
                opener = _Opener(folder, list(manifests), database)
                files = opener.open_earlier() if is_earlier else opener.open(kind)
                corrected = 0 if is_earlier else apply_corrections(database, folder, COLUMNS)
            except (duckdb.IOException, duckdb.InvalidInputException):
                raise MednerError(f"a table in {folder} is damaged; {_AGAIN} --overwrite") from None
            spoken, lexicons = languages_of(config["lang"]), config.get("lexicons", ())
            try:
                yield Run(folder, database, spoken, lexicons, config.get("systems", ()), files, is_earlier, corrected)
            except duckdb.OutOfMemoryException:
                raise MednerError("memory or disk space ran out; free some, or narrow it with --since") from None
            except duckdb.IOException:
                raise MednerError(
                    "a table could not be read or written; check the folders and the free space"
                ) from None


def languages_of(lang: str) -> list[str]:
    return sorted(languages(), reverse=True) if lang == AUTO else [lang]


def missing_columns(table: str, present: Collection[str]) -> list[str]:
    """Empty ones, in SQL, for those of a table that are not present."""
    missing = {name: kind for name, kind in COLUMNS[table].items() if name not in present}
    return [f'NULL::{_SQL_TYPES.get(kind, "VARCHAR")} AS "{name}"' for name, kind in missing.items()]


def read_delimited(database: DuckDBPyConnection, patterns: list[str], delimiter: str) -> DuckDBPyRelation:
    """Files that `spreadsheet_rows` wrote, with every cell as text."""
    query = """FROM read_csv(?, header = true, all_varchar = true, delim = ?, quote = '"', escape = '"',
        hive_partitioning = false)"""
    return database.sql(query, params=[patterns, delimiter])


def _manifests(folder: Path) -> dict[str, dict[str, Any]]:
    """By the suffix that each shard's files have."""
    if any((folder / STATE_FOLDER).glob(f"{UNFINISHED}*")):
        raise MednerError(f"the last run into {folder} has not finished, so its tables are out of date; run it again")
    paths = sorted(folder.glob("run*.manifest"))
    if not paths:
        raise MednerError(
            f"{folder} is not the output folder of a finished run; run medner batch with --format parquet"
        )
    try:
        manifests = {path.stem.removeprefix("run"): json.loads(path.read_bytes()) for path in paths}
        shards = {manifest["shard"][1] for manifest in manifests.values()}
        versions = {json.dumps([manifest["medner"], manifest["fingerprints"]]) for manifest in manifests.values()}
    except (OSError, ValueError, LookupError, TypeError):
        raise MednerError(f"the manifest in {folder} cannot be read; {_AGAIN}") from None
    if shards != {len(paths)} or len(versions) > 1:
        raise MednerError(f"{folder} lacks some shards of a run, or mixes the tables of several runs")
    return manifests


class _Opener:
    def __init__(self, folder: Path, suffixes: Sequence[str], database: DuckDBPyConnection) -> None:
        self._folder, self._suffixes, self._database = folder, suffixes, database
        self._opened: list[Path] = []

    def open(self, kind: str) -> list[Path]:
        if kind == "jsonl":
            self._from_documents()
        for name, columns in () if kind == "jsonl" else COLUMNS.items():
            (self._from_parquet if kind == "parquet" else self._from_csv)(name, columns)
        self._unread()
        return self._opened

    def open_earlier(self) -> list[Path]:
        for name in _STORED:
            table = self._database.read_parquet(self._patterns(name, "parquet"), hive_partitioning=False)
            table.create_view(f"stored_{name}")
        self._database.execute("CREATE TABLE unread (document VARCHAR, patient VARCHAR)")
        for path in self._folder.glob("failures*.tsv"):
            table = read_delimited(self._database, [glob.escape(str(path))], "\t").filter("status = 'failed'")
            table.select("unguarded(id), NULL").insert_into("unread")
        return self._opened

    def _patterns(self, name: str, kind: str) -> list[str]:
        files = [self._folder / f"{name}{suffix}.{kind}" for suffix in self._suffixes]
        if missing := [file for file in files if not file.is_file()]:
            raise MednerError(f"{missing[0]} is missing; {_AGAIN}")
        self._opened += files
        return [glob.escape(str(file)) for file in files]

    def _check(self, found: Sequence[str], needed: Columns) -> None:
        if not needed.keys() <= set(found):
            raise MednerError(f"a table in {self._folder} lacks some of its columns; {_AGAIN}")

    def _from_parquet(self, name: str, columns: Columns) -> None:
        table = self._database.read_parquet(self._patterns(name, "parquet"), hive_partitioning=False)
        self._check(table.columns, columns)
        table.create_view(name)

    def _from_csv(self, name: str, columns: Columns) -> None:
        """A CSV run has no text, and so no sentences."""
        table = read_delimited(self._database, self._patterns(name, "csv"), ",")
        has = _CSV_COLUMNS[name]
        self._check(table.columns, has)
        cells = [
            f'"{column}"::{_SQL_TYPES[kind]} AS "{column}"'
            if kind in _SQL_TYPES
            else f'unguarded("{column}") AS "{column}"'
            for column, kind in has.items()
        ]
        table.select(", ".join([*cells, *missing_columns(name, has)])).create(name)

    def _from_documents(self) -> None:
        self._patterns(DOCUMENTS, "jsonl")
        for number, documents in enumerate(self._batches()):
            for name, columns in COLUMNS.items():
                table = self._database.from_arrow(as_arrow(documents, name, columns))
                table.insert_into(name) if number else table.create(name)

    def _batches(self) -> Iterator[list[Document]]:
        batch = []
        for path in self._opened:
            with path.open("rb") as lines:
                for line in lines:
                    try:
                        batch.append(Document.from_dict(json.loads(line)))
                    except json.JSONDecodeError:
                        raise MednerError(f"{path} is damaged; {_AGAIN}") from None
                    if len(batch) == 500:
                        yield batch
                        batch = []
        yield batch

    def _unread(self) -> None:
        self._database.execute("CREATE TABLE unread (document VARCHAR, patient VARCHAR)")
        for suffix in self._suffixes:
            if (path := self._folder / f"{UNREAD}{suffix}.tsv").is_file():
                table = read_delimited(self._database, [glob.escape(str(path))], "\t")
                table.select("unguarded(document), unguarded(patient)").insert_into("unread")
