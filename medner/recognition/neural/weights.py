"""Move a network's weights between torch and a model folder's int8 graphs, which are its only stored copy."""

import json
import logging
import os
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from onnxruntime.quantization import QuantType, quantize_dynamic
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel

from medner.recognition.neural.bundle import RELATION_HEAD, SPOTTER, Bundle
from medner.recognition.neural.features import CHANNELS, Floats, LinkInput, SpanInput, link_input
from medner.recognition.neural.network import Network
from medner.recognition.neural.smoothing import SUFFIX, smooth, smoothing_factors

_NAMES = "medner.parameters"  # graph metadata: torch's name of each parameter -> the graph's
_NAME_IN_FORMAT_2 = ("linker.", "relation_head.")
_SMALLEST_QUANTISED = 30_000


class _Graph(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network


class _SpotterGraph(_Graph):
    def forward(self, pieces: Tensor, marks: Tensor, *rest: Tensor) -> tuple[Tensor, Tensor]:
        return self.network.spot(pieces[None], marks[None], *rest)


class _RelationHeadGraph(_Graph):
    def forward(self, states: Tensor, mentions: Tensor, nearness: Tensor, *rest: Tensor) -> tuple[Tensor, Tensor]:
        return self.network.link(states, mentions, nearness[None], *rest)


def save_weights(network: Network, folder: Path, samples: Iterable[Sequence[Tensor]]) -> None:
    """`samples` are batches of `Spotter`'s arguments, which show the ranges that int8 must cover."""
    factors = smoothing_factors(network, samples)
    network = network.cpu().eval()
    network.spotter.encoder.set_attn_implementation("eager")
    tokens = np.arange(5)
    spans = SpanInput(
        np.arange(7), np.zeros((7, 2 + 3 * CHANNELS), np.int64), np.array([tokens, tokens]) + 1,
        np.array([tokens[:4], tokens[1:]]), np.zeros((4, CHANNELS), np.int64),
    )  # fmt: skip
    links = link_input(np.array([[0, 1, 3], [0, 2, 4], [0, 0, 0]]), [0] * 5, len(network.scheme.labels))
    states = np.zeros((5, network.spotter.encoder.config.hidden_size), np.float32)
    free = {"edges": [1], "spans": [1], "mentions": [1], "nearness": [0, 1], "pairs": [1]}
    for graph, name, names, inputs in (
        (_SpotterGraph(network), SPOTTER, SpanInput._fields, spans),
        (_RelationHeadGraph(network), RELATION_HEAD, ("states", *LinkInput._fields), (states, *links)),
    ):
        with warnings.catch_warnings(action="ignore"):
            torch.onnx.export(
                graph.eval(),
                tuple(map(torch.from_numpy, inputs)),
                folder / name,
                input_names=list(names),
                dynamic_axes={key: {axis: f"{key}{axis}" for axis in free.get(key, [0])} for key in names},
                opset_version=17,
                dynamo=False,
            )
        _quantise(network, folder / name, factors)


def _quantise(network: Network, path: Path, factors: dict[str, Floats]) -> None:
    model = onnx.load(path)
    arrays = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    by_content = {array.tobytes(): name for name, array in arrays.items()}
    names = {}
    for name, parameter in network.named_parameters():
        array = parameter.detach().numpy()
        if found := by_content.get(array.tobytes()) or by_content.get(array.T.tobytes()):
            names[name] = found
    words = network.spotter.encoder.get_input_embeddings().weight
    chosen = {names.get(name) for name, parameter in network.named_parameters() if parameter is words}
    chosen |= {
        names.get(name)
        for name in _linear_weights(network)
        if network.get_parameter(name).numel() > _SMALLEST_QUANTISED
    }
    smooth(model.graph, {names[name]: found for name, found in factors.items() if name in names})
    nodes = [node for node in model.graph.node if chosen.intersection(node.input)]
    logging.disable(logging.WARNING)  # its advice to pre-process the graph
    try:
        # reduce_range keeps CPUs without VNNI from saturating.
        quantize_dynamic(
            model,
            path,
            op_types_to_quantize=["MatMul", "Gather"],
            nodes_to_quantize=[node.name + ("_MatMul" if node.op_type == "Gemm" else "") for node in nodes],
            per_channel=True,
            reduce_range=True,
            weight_type=QuantType.QInt8,
        )
    finally:
        logging.disable(logging.NOTSET)
    model = onnx.load(path)
    stored = {tensor.name.removesuffix("_quantized") for tensor in model.graph.initializer}
    # The quantiser turns every Gemm into a MatMul, and renames the weights that it transposes for that.
    names = {name: found if found in stored else f"{found}_Transposed" for name, found in names.items()}
    onnx.helper.set_model_props(model, {_NAMES: json.dumps(names)})
    onnx.save(model, path)


def _linear_weights(network: Network) -> Sequence[str]:
    return [f"{name}.weight" for name, module in network.named_modules() if isinstance(module, nn.Linear)]


def load_network(bundle: Bundle) -> Network:
    """The float network that the bundle's int8 weights stand for. A model without gates gets open ones."""
    encoder = AutoModel.from_config(AutoConfig.for_model(**bundle.encoder), attn_implementation="eager")
    network = Network(encoder, bundle.scheme)
    linear = _linear_weights(network)
    for part in (SPOTTER, RELATION_HEAD):
        model = onnx.load(bundle.folder / part)
        arrays = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
        for name, stored in json.loads({item.key: item.value for item in model.metadata_props}[_NAMES]).items():
            name = name.replace(*_NAME_IN_FORMAT_2)
            if stored in arrays:
                array = arrays[stored]
            else:
                steps = arrays[f"{stored}_quantized"].astype(np.float32) - arrays[f"{stored}_zero_point"]
                array = steps * arrays[f"{stored}_scale"]
            if stored + SUFFIX in arrays:
                array = array * arrays[stored + SUFFIX][:, None]
            # A pruned layer is narrower than the encoder's settings say, so the stored shape stands.
            network.get_parameter(name).data = torch.tensor(array.T if name in linear else array).contiguous()
    return network.eval()
