"""A model folder: two ONNX graphs, a tokenizer, a gazetteer and `model.json`."""

from __future__ import annotations

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer

from medner.errors import MednerError
from medner.recognition.neural.features import Hints
from medner.recognition.neural.scheme import Scheme
from medner.resources import data_folder

FORMAT = 3  # 2 has no gates or pruned layers in its graphs, and 1 no smoothing factors either
MANIFEST = "model.json"
SPOTTER = "spotter.onnx"
RELATION_HEAD = "linker.onnx"  # its name in every stored model
TOKENIZER = "tokenizer.json"
GAZETTEER = "gazetteer.tsv"
RELATIONS = "relations"  # the key of the relations' threshold, beside the labels'
IDENTIFIER_MODEL = "identifiers"  # the shipped model that de-identifies
_OTHER_NAMES = {"fast": "default", "es-fast": "es-default"}  # `fast` names the fastest shipped model
_PARTS = (SPOTTER, RELATION_HEAD, TOKENIZER, GAZETTEER)


def shipped_models() -> list[str]:
    """Those that `--model` can name."""
    return sorted({path.parent.name for path in data_folder("models").glob(f"*/{MANIFEST}")} - {IDENTIFIER_MODEL})


def bundle_folder(model: str, lang: str) -> Path | None:
    """The folder of a shipped model's name or of a path, if it is a medner model."""
    model = _OTHER_NAMES.get(model, model)
    for name in (f"{lang}-{model}", model):
        if name in shipped_models():
            return data_folder("models") / name
    return Path(model) if any((Path(model) / part).exists() for part in (MANIFEST, SPOTTER)) else None


@dataclass(frozen=True)
class Bundle:
    folder: Path
    lang: str
    scheme: Scheme
    thresholds: dict[str, float]
    encoder: dict[str, Any]  # the `transformers` configuration
    fingerprint: str

    @classmethod
    def open(cls, folder: Path) -> Bundle:
        advice = "reinstall medner, or copy the model's folder again"
        try:
            manifest = json.loads((folder / MANIFEST).read_bytes())
            if manifest["format"] > FORMAT:
                raise MednerError(f"the model in {folder} has format {manifest['format']}; upgrade medner to use it")
            for part, size in manifest["sizes"].items():
                if not (folder / part).is_file() or (folder / part).stat().st_size != size:
                    raise MednerError(f"{folder / part} is missing, cut short or a Git LFS pointer; {advice}")
            scheme = Scheme(**manifest["scheme"])
            return cls(
                folder, manifest["lang"], scheme, manifest["thresholds"], manifest["encoder"], manifest["fingerprint"]
            )
        except (OSError, KeyError, TypeError, json.JSONDecodeError, UnicodeDecodeError):
            raise MednerError(f"{folder / MANIFEST} is missing or damaged; {advice}") from None

    def tokenizer(self) -> Tokenizer:
        return Tokenizer.from_file(str(self.folder / TOKENIZER))

    def gazetteer(self) -> dict[str, Hints]:
        """Each line has a set of hints, then the terms that share it."""
        terms: dict[str, Hints] = {}
        for line in (self.folder / GAZETTEER).read_text(encoding="utf-8").split("\n"):
            hints, *keys = line.split("\t")
            terms.update(dict.fromkeys(keys, tuple(map(int, hints.split()))))
        return terms


def finish_bundle(
    folder: Path,
    lang: str,
    scheme: Scheme,
    thresholds: dict[str, float],
    encoder: dict[str, Any],
    tokenizer: Tokenizer,
    gazetteer: dict[str, Hints],
) -> None:
    """Write everything but the graphs, which must be in `folder` already."""
    tokenizer.save(str(folder / TOKENIZER), pretty=False)
    groups: dict[Hints, list[str]] = {}
    for key, hints in gazetteer.items():
        groups.setdefault(hints, []).append(key)
    lines = ["\t".join([" ".join(map(str, hints)), *groups[hints]]) + "\n" for hints in sorted(groups)]
    (folder / GAZETTEER).write_bytes("".join(lines).encode())
    manifest = {
        "format": FORMAT,
        "lang": lang,
        "fingerprint": hashlib.sha256(b"".join((folder / part).read_bytes() for part in _PARTS)).hexdigest()[:16],
        "sizes": {part: (folder / part).stat().st_size for part in _PARTS},
        "thresholds": thresholds,
        "scheme": asdict(scheme),
        "encoder": encoder,
    }
    (folder / MANIFEST).write_bytes(json.dumps(manifest, indent=1).encode() + b"\n")
