"""The two engines, stored models, other people's models, and voting. Hub models are downloaded on first use."""

import shutil
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import torch

from medner import Document, MednerError, load, load_linker
from medner.pipeline.models import open_bundle
from medner.recognition.neural.batches import span_batch
from medner.recognition.neural.features import Featurizer
from medner.recognition.neural.onnx_engine import OnnxEngine
from medner.recognition.neural.recogniser import Recogniser
from medner.recognition.neural.torch_engine import TorchEngine
from medner.recognition.neural.weights import load_network, save_weights
from medner.rules.loading import load_segmenter
from medner.text.phrases import PhraseMatcher
from medner.workbench.training.pruning import prune
from tests.conftest import SAMPLES, write

NOTES = [path.read_text(encoding="utf-8") for path in sorted(SAMPLES.glob("*.txt"))]
SMALL_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
SEGMENT = load_segmenter("es")
TAGGER = "dslim/bert-base-NER"


def windows_of(bundle, *texts):
    featurize, gazetteer = Featurizer(bundle.tokenizer(), len(bundle.scheme.hints)), PhraseMatcher(bundle.gazetteer())
    return [span_batch([featurize(t.words[:99], t.keys[:99], t.gaps[:99], gazetteer)]) for t in map(SEGMENT, texts)]


def findings(engine):
    results = Recogniser(open_bundle("default", "es"), engine, "m")([(Document(text), SEGMENT(text)) for text in NOTES])
    entities = {
        (n, e.label, e.fragments, *e.attributes.values()) for n, found in enumerate(results) for e in found.entities
    }
    return entities, {
        (n, r.label, r.head.fragments, r.tail.fragments) for n, found in enumerate(results) for r in found.relations
    }


def test_a_repeated_window_is_read_once_and_placed_where_it_stands(monkeypatch):
    bundle, read = open_bundle("default", "es"), []
    engine = OnnxEngine(bundle)
    spot = engine.spot
    monkeypatch.setattr(engine, "spot", lambda inputs: read.extend(inputs) or spot(inputs))
    recognise = Recogniser(bundle, engine, "m")

    def found(text):
        [result] = recognise([(Document(text), SEGMENT(text))])
        return [(e.text, e.start, e.attributes) for e in result.entities if e.label == "DISO"]

    assert found("Niega fiebre.") == [("fiebre", 6, {"Assertion": "Negated"})]
    assert found("Niega  fiebre.") == [("fiebre", 7, {"Assertion": "Negated"})]
    assert len(read) == 1
    assert found("Tiene fiebre.") == [("fiebre", 6, {})]
    assert len(read) == 2


def test_a_pruned_encoder_keeps_most_of_its_states_and_its_shape_when_stored(tmp_path):
    bundle = open_bundle("default", "es")
    network, windows = (
        load_network(bundle),
        windows_of(bundle, *(line for n in NOTES for line in n.split("\n") if line)),
    )
    with torch.no_grad():
        before = network.spot(*windows[0])[1]
        prune(network.spotter, 3, 256, windows)
        save_weights(network, tmp_path, windows)
        again = load_network(replace(bundle, folder=tmp_path))
        after = again.spot(*windows[0])[1]
    layer = again.spotter.encoder.encoder.layer[0]
    assert (len(layer.attention.self.key.weight), len(layer.intermediate.dense.weight)) == (3 * 32, 256)
    assert torch.cosine_similarity(before, after).mean() > 0.9


def test_the_torch_and_onnx_engines_agree():
    bundle = open_bundle("default", "es")
    for ours, theirs, floor in zip(
        findings(OnnxEngine(bundle)), findings(TorchEngine(load_network(bundle), "cpu")), (0.97, 0.92), strict=True
    ):
        assert 2 * len(ours & theirs) / (len(ours) + len(theirs)) >= floor


def test_out_of_memory_shrinks_the_batch_and_loses_nothing():
    network = load_network(open_bundle("default", "es"))
    expected, refused = findings(TorchEngine(network, "cpu")), []

    def fit_two(module, inputs):
        if len(inputs[0]) > 2:
            refused.append(len(inputs[0]))
            raise torch.OutOfMemoryError

    network.spotter.marks.register_forward_pre_hook(fit_two)
    assert findings(TorchEngine(network, "cpu")) == expected
    assert refused


def test_half_precision_keeps_the_surest_spans():
    network = load_network(open_bundle("fast", "es"))
    [window] = windows_of(open_bundle("fast", "es"), "Niega fiebre. Toma paracetamol.")
    with torch.inference_mode():
        network.spotter.labels.bias += 12  # odds far past float16's 65,504
        full, _ = network.spot(*window)
        with torch.autocast("cpu", torch.float16):
            half, _ = network.spot(*window)
    assert (full - half).abs().max() < 0.05


def test_saving_and_smoothing_keep_the_probabilities(tmp_path):
    bundle = open_bundle("fast", "es")
    network, windows = load_network(bundle), windows_of(bundle, *NOTES)
    save_weights(network, tmp_path, windows)
    assert b"_smoothing" in (tmp_path / "spotter.onnx").read_bytes()
    again = load_network(replace(bundle, folder=tmp_path))
    with torch.inference_mode():
        before, after = (torch.cat([net.spot(*window)[0] for window in windows]) for net in (network, again))
    assert (before - after).abs().sum() < 0.03 * before.sum()


def test_a_model_of_format_1_opens_on_both_engines(tmp_path):
    shutil.unpack_archive(Path(__file__).parents[1] / "stored" / "model-1.zip", tmp_path)
    text, bundle = "Pasa a la planta azul con tos.", open_bundle(str(tmp_path), "es")
    assert [e.text for e in load(model=tmp_path)(text).labelled("WARD")] == ["planta azul"]
    [found] = Recogniser(bundle, TorchEngine(load_network(bundle), "cpu"), "m")([(Document(text), SEGMENT(text))])
    assert [e.text for e in found.entities] == ["planta azul"]


def test_a_missing_extra_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.delitem(sys.modules, "medner.recognition.neural.tagger", raising=False)
    with pytest.raises(MednerError, match=r"medner\[torch\]"):
        load(model=TAGGER)


def test_a_hub_tagger_reads_far_past_its_window():
    text = "we flew to Berlin and then " * 250 + "we met Angela Merkel in Paris"
    doc = load("en", ["default", f"{TAGGER}:LOC=Place,PER=Person,ORG=,MISC="])(f"Denies fever.\n\n{text}")
    assert [e.text for e in doc.labelled("Place")] == ["Berlin"] * 250 + ["Paris"]
    assert [e.text for e in doc.labelled("Person")] == ["Angela Merkel"]
    assert doc.labelled("DISO")[0].attributes == {"Assertion": "Negated"}


def test_models_vote_by_weight():
    def disorders(*models):
        return [e.text for e in load(model=models)("Niega tarsodinia. Vive en Berlin.").labelled("DISO")]

    confused = f"{TAGGER}@2:LOC=DISO"
    assert disorders("default@3", confused) == ["tarsodinia"]
    assert disorders("default", confused) == ["Berlin"]


def test_an_encoder_finds_what_spelling_cannot(tmp_path):
    terms = write(tmp_path, {"t.tsv": "term\tcode\nkidney\t1\nheart\t2\nlung\t3"}) / "t.tsv"
    assert load_linker(lexicons=terms, encoder=SMALL_ENCODER)("renal").concepts[0].code == "1"
