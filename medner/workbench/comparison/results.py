"""What a comparison has measured so far, kept on disk so that it can resume. It holds counts, and no text."""

import json
import shutil
from collections.abc import Mapping
from dataclasses import asdict, astuple, dataclass
from pathlib import Path
from typing import Any

from medner.errors import MednerError
from medner.workbench.evaluation.pages import save
from medner.workbench.evaluation.scores import Scores, Tally

DICTIONARY, BIO, SPAN, HYBRID, LLM = APPROACHES = ("dictionary", "bio", "span", "hybrid", "llm")
NAMES = {DICTIONARY: "dictionary", BIO: "BIO classifier", SPAN: "span model", HYBRID: "hybrid", LLM: "LLM"}
_STATE = ".medner"


@dataclass(frozen=True)
class Speed:
    words: int
    seconds: float
    cpu_seconds: float


@dataclass
class Point:
    """One approach, trained on this many documents."""

    approach: str
    documents: int
    scores: list[Scores]  # of each dev document
    training_seconds: float = 0.0
    speed: Speed | None = None  # measured at the largest size
    failed: int = 0  # dev documents


class SavedResults:
    def __init__(self, out: Path, plan: Mapping[str, Any], overwrite: bool) -> None:
        self.folder, self.points = out / _STATE, dict[tuple[str, int], Point]()
        saved, described = self.folder / "comparison.json", json.dumps(plan)
        if saved.exists() and saved.read_text() == described and not overwrite:
            for path in self.folder.glob("*.point"):
                point = _read(json.loads(path.read_bytes()))
                self.points[point.approach, point.documents] = point
            return
        # A run that failed before it trained anything, as with a misspelt base, is not worth keeping.
        trained = any(not path.name.startswith(DICTIONARY) for path in self.folder.glob("*.point"))
        if not overwrite and (trained or any(path != self.folder or not saved.exists() for path in out.glob("*"))):
            holds = "a comparison with other settings or data" if saved.exists() else "files"
            raise MednerError(f"{out} already holds {holds}; choose another folder, or add --overwrite")
        if saved.exists():
            shutil.rmtree(self.folder)
        save(saved, described)

    def add(self, point: Point) -> None:
        self.points[point.approach, point.documents] = point
        scores = [{name: astuple(tally) for name, tally in scores.items()} for scores in point.scores]
        stored = vars(point) | {"scores": scores, "speed": point.speed and asdict(point.speed)}
        save(self.folder / f"{point.approach}-{point.documents}.point", json.dumps(stored))


def _read(stored: dict[str, Any]) -> Point:
    stored["scores"] = [{name: Tally(*counts) for name, counts in scores.items()} for scores in stored["scores"]]
    stored["speed"] = stored["speed"] and Speed(**stored["speed"])
    return Point(**stored)
