"""What a run says of itself: its summary, its manifest, and the lists of what it could not read."""

import json
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path

from medner.batch.folder import UNREAD, OutputFolder
from medner.formats.tables import spreadsheet_rows
from medner.reading.notes import Status

MANIFEST_FORMAT = 1
_TROUBLES_SHOWN = 10


@dataclass
class Summary:
    counts: Counter[Status] = field(default_factory=Counter)
    lost: Counter[str] = field(default_factory=Counter)
    remarked: int = 0  # notes that were annotated without their date or some page
    corrected: int = 0  # notes that a review has saved
    absent: int = 0  # notes of earlier runs that this input lacks; with `prune`, they were removed
    also_updated: list[str] = field(default_factory=list)  # formats that only earlier runs asked for
    choices: list[str] = field(default_factory=list)
    words: int = 0
    troubles: list[tuple[int, str, str, str, str]] = field(default_factory=list)  # the first few, but for skipped
    report: Path | None = None  # all of them


def write_manifest(
    folder: OutputFolder, suffix: str, settings: Mapping[str, object], summary: Summary, pruned: bool
) -> None:
    """`suffix` tells the files of one shard from another's."""
    counts = summary.counts
    manifest = {
        "format": MANIFEST_FORMAT,
        **settings,
        "counts": {
            "inputs": counts.total(),
            "annotated": counts[Status.WRITTEN] + counts[Status.UNCHANGED],
            **{status.value: counts[status] for status in (Status.KEPT, Status.SKIPPED, Status.FAILED)},
        },
        "from_earlier_runs": 0 if pruned else summary.absent,
        **({"corrected": summary.corrected} if summary.corrected else {}),
        "left_out": dict(sorted(summary.lost.items())),
    }
    folder.put(f"run{suffix}.manifest", json.dumps(manifest, indent=1).encode() + b"\n")


def write_unread(folder: OutputFolder, suffix: str, has_tables: bool) -> None:
    """The notes that the tables lack, with their patients."""
    if (unread := folder.state.unread()) and has_tables:
        folder.put(f"{UNREAD}{suffix}.tsv", spreadsheet_rows([("document", "patient"), *unread], "\t"))
    else:
        folder.remove(f"{UNREAD}{suffix}.tsv")


def report_troubles(folder: OutputFolder, suffix: str, summary: Summary) -> None:
    """All of them in a file, and the first few in the summary."""
    report, state = f"failures{suffix}.tsv", folder.state
    if any(state.troubles()):
        rows = chain([("input", "id", "source", "status", "reason")], state.troubles())
        folder.stream(report, lambda out: out.writelines(spreadsheet_rows([row], "\t") for row in rows))
        summary.report = folder.path / report
        summary.troubles = list(islice((row for row in state.troubles() if row[3] != Status.SKIPPED), _TROUBLES_SHOWN))
    elif not folder.is_protected(report, folder.hash_of(report)):
        (folder.path / report).unlink(missing_ok=True)
