"""Training, the torch engine, other people's models, and voting. Hub models are downloaded on first use."""

import json
import re
import sys

import pytest
import torch

from medner import Document, MednerError, load, load_linker
from medner.assembly import open_bundle
from medner.grammar.files import load_segmenter
from medner.neural.decoding import Recogniser
from medner.neural.onnx_engine import OnnxEngine
from medner.neural.torch_engine import TorchEngine
from medner.neural.weights import load_network
from medner.training import loop
from medner.training.recipe import Recipe, Source
from medner.training.run import train
from tests.conftest import SAMPLES, run, write

NOTES = [path.read_text(encoding="utf-8") for path in sorted(SAMPLES.glob("*.txt"))]
SMALL_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
TAGGER = "dslim/bert-base-NER"


def findings(engine):
    segment = load_segmenter("es")
    results = Recogniser(open_bundle("default", "es"), engine, "m")([(Document(text), segment(text)) for text in NOTES])
    entities = {
        (n, e.label, e.fragments, *e.attributes.values()) for n, found in enumerate(results) for e in found.entities
    }
    return entities, {
        (n, r.label, r.head.fragments, r.tail.fragments) for n, found in enumerate(results) for r in found.relations
    }


def test_the_torch_and_onnx_engines_agree():
    bundle = open_bundle("default", "es")
    for ours, theirs, floor in zip(
        findings(OnnxEngine(bundle)), findings(TorchEngine(load_network(bundle), "cpu")), (0.95, 0.9), strict=True
    ):
        assert 2 * len(ours & theirs) / (len(ours) + len(theirs)) >= floor


def test_out_of_memory_shrinks_the_batch_and_loses_nothing():
    network = load_network(open_bundle("default", "es"))
    expected, refused = findings(TorchEngine(network, "cpu")), []

    def fit_two(module, inputs):
        if len(inputs[0]) > 2:
            refused.append(len(inputs[0]))
            raise torch.OutOfMemoryError

    network.spotter.register_forward_pre_hook(fit_two)
    assert findings(TorchEngine(network, "cpu")) == expected
    assert refused


@pytest.fixture
def corpus(tmp_path):
    """A label that the shipped model does not know."""
    files = {}
    for n, ward in enumerate(["norte", "sur", "este", "oeste", "azul", "verde", "nueva", "alta"] * 2):
        text = f"{['Ingresa en', 'Pasa a'][n // 8]} la planta {ward} con tos."
        start = text.index("planta")
        files |= {f"{n}.txt": text, f"{n}.ann": f"T1\tWARD {start} {start + 7 + len(ward)}\tplanta {ward}\n"}
    return write(tmp_path / "corpus", files)


def test_train_learns_a_new_label_and_guards_its_output(tmp_path, corpus):
    arguments = ["train", "--train", corpus, "--dev", corpus, "--out", tmp_path / "model", "--passes", "40"]
    assert float(re.search(r"F1 (\S+)", run(*arguments).out)[1]) >= 0.85
    assert [e.text for e in load(model=tmp_path / "model")("Sube a la planta roja.").labelled("WARD")] == [
        "planta roja"
    ]
    assert "private" in (tmp_path / "model" / "README.md").read_text(encoding="utf-8")
    assert "already holds a model" in run(*arguments, code=2).err


def test_a_stopped_run_resumes_to_the_same_model(tmp_path, corpus, monkeypatch):
    recipe = Recipe([Source([str(corpus)], passes=2)], [], SMALL_ENCODER, keep_layers=[0], batch_tokens=40)
    train(recipe, tmp_path, tmp_path / "whole")
    losses, steps, said = loop.losses, [], []

    def stop_at_the_third(*arguments):
        steps.append(1)
        if len(steps) == 3:
            raise KeyboardInterrupt
        return losses(*arguments)

    monkeypatch.setattr(loop, "losses", stop_at_the_third)
    with pytest.raises(KeyboardInterrupt):
        train(recipe, tmp_path, tmp_path / "stopped")
    train(recipe, tmp_path, tmp_path / "stopped", report=said.append)
    assert any("Resuming at step 2" in line for line in said)
    assert (
        len({json.loads((tmp_path / name / "model.json").read_bytes())["fingerprint"] for name in ("whole", "stopped")})
        == 1
    )


def test_a_corpus_without_annotations_is_refused(tmp_path):
    with pytest.raises(MednerError, match="no annotated entities"):
        train(
            Recipe([Source([str(write(tmp_path / "c", {"a.txt": "tos", "a.ann": ""}))])], [], "default"),
            tmp_path,
            tmp_path / "m",
        )


def test_a_missing_extra_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.delitem(sys.modules, "medner.neural.tagger", raising=False)
    with pytest.raises(MednerError, match=r"medner\[torch\]"):
        load(model=TAGGER)


def test_a_hub_tagger_reads_far_past_its_window():
    text = "we flew to Berlin and then " * 250 + "we met Angela Merkel in Paris"
    doc = load(model=["default", f"{TAGGER}:LOC=Place,PER=Person,ORG=,MISC="])(f"Niega fiebre.\n\n{text}")
    assert [e.text for e in doc.labelled("Place")] == ["Berlin"] * 250 + ["Paris"]
    assert [e.text for e in doc.labelled("Person")] == ["Angela Merkel"]
    assert doc.labelled("DISO")[0].attributes == {"Assertion": "Negated"}


def test_models_vote_by_weight():
    def disorders(*models):
        return [e.text for e in load(model=models)("Niega hemoptisis. She lives in Berlin.").labelled("DISO")]

    confused = f"{TAGGER}@2:LOC=DISO"
    assert disorders("default@3", confused) == ["hemoptisis"]
    assert disorders("default", confused) == ["Berlin"]


def test_an_encoder_finds_what_spelling_cannot(tmp_path):
    terms = write(tmp_path, {"t.tsv": "term\tcode\nkidney\t1\nheart\t2\nlung\t3"}) / "t.tsv"
    assert load_linker(lexicons=terms, encoder=SMALL_ENCODER)("renal").concepts[0].code == "1"
