"""Every output format: files for each note, or files that join all notes.

To add one, write its module and give it a line in `_all`. The batch, `medner annotate` and the server then offer it.
"""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import IO, NamedTuple

from medner.document import Document
from medner.draft import Inventory
from medner.errors import MednerError
from medner.facts.table import AnyTable
from medner.facts.tables import TABLES
from medner.formats import brat, conll, fhir, html, label_studio, medspaner, tables, xmi
from medner.formats.json import to_json
from medner.formats.omop import clinical_tables, note_nlp
from medner.text.tags import flat

Join = Callable[[Iterable[bytes], IO[bytes]], None]


class Shard(NamedTuple):
    number: int = 1  # from 1
    of: int = 1

    @property
    def suffix(self) -> str:
        return f"-{self.number}-of-{self.of}" if self.of > 1 else ""


class Joined(NamedTuple):
    """One file for all notes: each note gives a `part`, and the parts are joined in input order."""

    part: Callable[[Document], bytes]
    join: Join


@dataclass(frozen=True)
class Output:
    files: Mapping[str, Callable[[Document], str]] = field(default_factory=dict)  # by suffix
    joined: Mapping[str, Joined] = field(default_factory=dict)  # by file name
    companions: Callable[[Inventory], Mapping[str, str]] = lambda inventory: {}
    lost: Callable[[Document], Mapping[str, int]] = lambda doc: {}  # what the format cannot hold
    offsets_only: bool = False  # it has no copy of the text, so its offsets must fit the input file


def _concatenate(parts: Iterable[bytes], out: IO[bytes]) -> None:
    out.writelines(parts)


def _as_array(parts: Iterable[bytes], out: IO[bytes]) -> None:
    out.write(b"[")
    for place, part in enumerate(parts):
        out.write(b",\n" if place else b"\n")
        out.write(part)
    out.write(b"\n]\n")


def _tables(kind: str, carried: Sequence[str], suffix: str, facts: Sequence[AnyTable]) -> Output:
    part, join = (tables.csv_part, tables.join_csv) if kind == "csv" else (tables.parquet_part, tables.join_parquet)
    joined = {
        f"{name}{suffix}.{kind}": Joined(partial(part, table=name, columns=columns), partial(join, columns=columns))
        for name, columns in tables.table_columns(facts, carried, with_text=kind == "parquet").items()
    }
    return Output(joined=joined)


def _omop(shard: Shard) -> Output:
    def numbered(join: Callable[..., None], **more: object) -> Join:
        return partial(join, first=shard.number, step=shard.of, **more)

    files = {
        "note_nlp": Joined(note_nlp.omop_part, numbered(note_nlp.join_omop)),
        "note_ids": Joined(note_nlp.stand_in_part, numbered(note_nlp.join_stand_ins)),
        "person_ids": Joined(clinical_tables.person_part, numbered(clinical_tables.join_people)),
    }
    for table in clinical_tables.TABLES:
        part = partial(clinical_tables.table_part, table=table)
        files[table.name] = Joined(part, numbered(clinical_tables.join_table, table=table))
    joined = {f"{name}{shard.suffix}.csv": file for name, file in files.items()}
    return Output(joined=joined, lost=clinical_tables.undated)


def _all(carried: Sequence[str], shard: Shard, facts: Sequence[AnyTable] = TABLES) -> dict[str, Output]:
    suffix = shard.suffix
    tasks = Joined(lambda doc: json.dumps(label_studio.to_task(doc), ensure_ascii=False).encode(), _as_array)
    return {
        "brat": Output(
            {".txt": lambda doc: doc.text, ".ann": brat.to_brat},
            companions=lambda inventory: {"annotation.conf": brat.annotation_conf(*inventory)},
        ),
        "ann": Output({".ann": brat.to_brat}, offsets_only=True),
        "json": Output({".json": to_json}),
        "jsonl": Output(joined={f"documents{suffix}.jsonl": Joined(lambda doc: to_json(doc).encode(), _concatenate)}),
        "csv": _tables("csv", carried, suffix, facts),
        "parquet": _tables("parquet", carried, suffix, facts),
        "omop": _omop(shard),
        "fhir": Output({".fhir.json": fhir.to_fhir}),
        "html": Output({".html": html.to_html}),
        "xmi": Output({".xmi": xmi.to_xmi}, companions=lambda inventory: {"TypeSystem.xml": xmi.type_system()}),
        "label-studio": Output(
            joined={f"label-studio{suffix}.json": tasks},
            companions=lambda inventory: {"label-studio.xml": label_studio.labelling_config(*inventory)},
        ),
        "medspaner": Output({".medspaner.json": medspaner.to_medspaner}, offsets_only=True),
        "conll": Output(
            {".conll": conll.to_conll},
            lost=lambda doc: {
                "nested entities": len(doc.entities) - len(flat(doc.entities)),
                "relations": len(doc.relations),
            },
        ),
    }


_PLAIN = _all((), Shard())
FORMATS = tuple(_PLAIN)
NOTE_SUFFIXES = tuple(dict.fromkeys(suffix for output in _PLAIN.values() for suffix in output.files))
# How each format that has a file for one note writes it. Of brat's two files, that is the annotations.
NOTE_WRITERS = {name: list(output.files.values())[-1] for name, output in _PLAIN.items() if output.files}
NOTE_WRITERS["jsonl"] = NOTE_WRITERS["json"]


def outputs(
    names: Iterable[str], carried: Sequence[str] = (), shard: Shard | None = None, facts: Sequence[AnyTable] = TABLES
) -> dict[str, Output]:
    known = _all(carried, shard or Shard(), facts)
    wanted = [name.strip().lower() for listed in names for name in listed.split(",")]
    if unknown := [name for name in wanted if name not in known]:
        raise MednerError(f"there is no format {unknown[0]!r}; the formats are {', '.join(known)}")
    return {name: known[name] for name in wanted if not (name == "ann" and "brat" in wanted)}
