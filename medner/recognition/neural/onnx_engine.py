"""The CPU engine: int8 ONNX Runtime, without torch."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read once, when onnxruntime is imported

import onnxruntime

from medner.errors import MednerError
from medner.recognition.neural.bundle import RELATION_HEAD, SPOTTER, Bundle
from medner.recognition.neural.features import Floats, LinkInput, SpanInput


def _session(path: Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    # With no thread pool, a session survives fork and does not fight other workers for cores.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = False  # a plan for each input shape, and windows rarely share one
    options.log_severity_level = 4
    try:
        # The fused SkipLayerNormalization takes twice as long as the two operations that it replaces.
        return onnxruntime.InferenceSession(
            path, options, providers=["CPUExecutionProvider"], disabled_optimizers=["SkipLayerNormFusion"]
        )
    except Exception as error:  # onnxruntime's errors share no base class
        raise MednerError(f"{path} is damaged; reinstall medner, or copy the model's folder again") from error


class OnnxEngine:
    """Runs one window a call: int8 scales depend on the whole input, so in a batch one
    patient's note would change another's result."""

    windows_at_once = 1

    def __init__(self, bundle: Bundle) -> None:
        self._spotter = _session(bundle.folder / SPOTTER)
        self._relation_head = _session(bundle.folder / RELATION_HEAD)

    def spot(self, inputs: Sequence[SpanInput]) -> list[tuple[Floats, Any]]:
        return [tuple(self._spotter.run(None, item._asdict())) for item in inputs]

    def link(self, states: Sequence[Any], inputs: Sequence[LinkInput]) -> list[tuple[Floats, Floats]]:
        feeds = [{"states": state, **item._asdict()} for state, item in zip(states, inputs, strict=True)]
        return [tuple(self._relation_head.run(None, feed)) for feed in feeds]
