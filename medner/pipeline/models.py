"""A `--model` value to a stage, on a device."""

from __future__ import annotations

import re
import shutil
from importlib.util import find_spec
from pathlib import Path

from medner.errors import MednerError, extra
from medner.recognition.model import ModelStage
from medner.recognition.neural.bundle import Bundle, bundle_folder, shipped_models
from medner.recognition.neural.decoding import Engine
from medner.recognition.neural.recogniser import Recogniser
from medner.recognition.neural.scheme import Scheme

# NAME, then optionally "@WEIGHT" and ":THEIRS=OURS,THEIRS=OURS".
_MODEL = re.compile(r"(?P<name>.+?)(?:@(?P<weight>\d*\.?\d+))?(?::(?P<labels>[\w-]+=[\w-]*(?:,[\w-]+=[\w-]*)*))?")


def choose_device(wanted: str) -> str:
    if wanted == "cpu":
        return wanted
    # Importing torch takes seconds, so first look for a sign of a GPU.
    driver = Path("/proc/driver/nvidia").exists() or Path("/dev/dxg").exists() or shutil.which("nvidia-smi")
    if (driver or wanted == "cuda") and all(map(find_spec, ("torch", "transformers", "onnx"))):
        import torch

        if torch.cuda.is_available():
            return "cuda"
    if wanted == "cuda":
        raise MednerError("--device cuda needs an NVIDIA GPU and medner[torch] with a CUDA build of torch")
    return "cpu"


def open_bundle(name: str, lang: str) -> Bundle:
    if (folder := bundle_folder(name, lang)) is None:
        raise MednerError(f"there is no medner model {name!r}; the shipped ones are: {', '.join(shipped_models())}")
    return Bundle.open(folder)


def engine_for(bundle: Bundle, device: str) -> Engine:
    if device == "cpu":
        from medner.recognition.neural.onnx_engine import OnnxEngine

        return OnnxEngine(bundle)
    from medner.recognition.neural.torch_engine import TorchEngine
    from medner.recognition.neural.weights import load_network

    return TorchEngine(load_network(bundle), device)


def load_model(spec: str, lang: str, device: str) -> tuple[ModelStage, Scheme | None]:
    parts = _MODEL.fullmatch(spec)
    if parts is None or not float(parts["weight"] or 1):
        raise MednerError("a model is NAME, NAME@WEIGHT or NAME:THEIRS=OURS,..., with a weight above 0")
    name, weight = parts["name"], float(parts["weight"] or 1)
    on_hub = re.fullmatch(r"\w[\w.-]*/[\w.-]+", name) and not Path(name).parent.exists()
    if bundle_folder(name, lang) is None and (on_hub or (Path(name) / "config.json").exists()):
        with extra("torch", "a Hugging Face model"):
            from medner.recognition.neural.tagger import Tagger

        tagger = Tagger(name, dict(pair.split("=") for pair in (parts["labels"] or "").split(",") if pair), device)
        return ModelStage(tagger, tagger.labels, frozenset(), tagger.fingerprint, weight), None
    if parts["labels"]:
        raise MednerError("a label map is for Hugging Face models; relabel a medner model's entities with exceptions")
    bundle = open_bundle(name, lang)
    scheme = bundle.scheme
    recogniser = Recogniser(bundle, engine_for(bundle, device), bundle.folder.name)
    return ModelStage(recogniser, frozenset(scheme.labels), scheme.judged, bundle.fingerprint, weight), scheme
