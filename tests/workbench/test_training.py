"""Training: new labels, kept labels, teachers, resuming, and the pieces that make batches."""

import json
import random
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from medner import Document, MednerError, load
from medner.recognition.neural.windows import Window, cut
from medner.rules.loading import load_segmenter
from medner.workbench.training.corpora import Corpus, load_dev
from medner.workbench.training.objective import Objective
from medner.workbench.training.recipe import Recipe, Source, read_recipe
from medner.workbench.training.run import train
from medner.workbench.training.schedule import Schedule
from medner.workbench.training.variation import Swapper, places_in
from tests.conftest import run, write

SMALL_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
SEGMENT = load_segmenter("es")


@pytest.fixture
def corpus(tmp_path):
    """A label that the shipped model does not know."""
    files = {}
    for n, ward in enumerate(["norte", "sur", "este", "oeste", "azul", "verde", "nueva", "alta"] * 2):
        text = f"{['Ingresa en la', 'Pasa a la', 'Sigue en', 'Prefiere'][n // 4]} planta {ward} con tos."
        start = text.index("planta")
        files |= {f"{n}.txt": text, f"{n}.ann": f"T1\tWARD {start} {start + 7 + len(ward)}\tplanta {ward}\n"}
    return write(tmp_path / "corpus", files)


def test_train_learns_a_new_label_and_guards_its_output(tmp_path, corpus):
    model = tmp_path / "model"
    arguments = ["train", "--train", corpus, "--dev", corpus, "--out", model, "--passes", "40"]
    result = run(*arguments)
    assert float(re.search(r"F1 (\S+)", result.out)[1]) >= 0.85
    assert "dev, 16 documents" in result.err
    doc = load(model=model)("Sube a la planta roja. Sin planta azul.")
    assert [(e.text, e.affirmed) for e in doc.labelled("WARD")] == [("planta roja", True), ("planta azul", False)]
    assert "private" in (model / "README.md").read_text(encoding="utf-8")
    assert "already holds a model" in run(*arguments, code=2).err


def test_kept_labels_stand_beside_the_new_one(tmp_path, corpus):
    run("train", "--train", corpus, "--out", tmp_path / "m", "--base", "fast", "--passes", "80", "--keep-labels")
    doc = load(model=tmp_path / "m", context="model")("Ingresa en la planta sur. Niega disnea. Toma losartán.")
    found = {(e.label, e.text, e.affirmed) for e in doc.entities if e.why["entity"].stage == "model"}
    assert found >= {("WARD", "planta sur", True), ("DISO", "disnea", False), ("CHEM", "losartán", True)}


def test_an_english_model_keeps_its_labels_where_it_missed_an_annotated_entity(tmp_path):
    write(tmp_path / "c", {"a.txt": "He took aspirin for the blue thing.", "a.ann": "T1\tDISO 24 34\tblue thing\n"})
    run("train", "--lang", "en", "--train", tmp_path / "c", "--out", tmp_path / "m", "--passes", "1", "--keep-labels")
    [drug] = load("en", tmp_path / "m")("She takes ibuprofen.").labelled("CHEM")
    assert drug.text == "ibuprofen"


def test_a_student_learns_its_teachers_labels_from_unlabelled_text(tmp_path):
    write(tmp_path / "plain", {f"{n}.txt": f"Toma {drug}." for n, drug in enumerate(["enalapril", "omeprazol"] * 4)})
    write(tmp_path / "gold", {"a.txt": "Toma ibuprofeno.", "a.ann": "T1\tCHEM 5 15\tibuprofeno\n"})
    sources = [Source(["gold"], passes=1), Source(["plain"], passes=60, layers=[], taught=True)]
    recipe = Recipe(sources, [], SMALL_ENCODER, teacher="fast", keep_layers=[0], swapped=0.5, batch_tokens=40)
    train(replace(recipe, pretraining_passes=2, head_learning_rate=3e-3), tmp_path, tmp_path / "m")
    [drug] = load(model=tmp_path / "m")("Toma omeprazol.").entities
    assert (drug.text, drug.why["entity"].stage) == ("omeprazol", "model")


def test_a_stopped_run_resumes_to_the_same_model(tmp_path, corpus, monkeypatch):
    recipe = Recipe([Source([str(corpus)], passes=2)], [], SMALL_ENCODER, keep_layers=[0], batch_tokens=40)
    train(recipe, tmp_path, tmp_path / "whole")
    losses, steps, said = Objective.forward, [], []

    def stop_at_the_third(*arguments):
        steps.append(1)
        if len(steps) == 3:
            raise KeyboardInterrupt
        return losses(*arguments)

    monkeypatch.setattr(Objective, "forward", stop_at_the_third)
    with pytest.raises(KeyboardInterrupt):
        train(recipe, tmp_path, tmp_path / "stopped")
    train(recipe, tmp_path, tmp_path / "stopped", report=said.append)
    assert any("Resuming at step 2" in line for line in said)
    whole, stopped = (json.loads((tmp_path / name / "model.json").read_bytes()) for name in ("whole", "stopped"))
    assert whole["fingerprint"] == stopped["fingerprint"]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.txt": "tos", "a.ann": ""}, "c has no annotated entities"),
        ({"a.txt": "con tos", "a.ann": "T1\tDISO 3 6\ttos"}, r"a\.ann, line 1"),
        ({"a.ann": "T1\tDISO 0 3\ttos"}, r"a\.txt"),
    ],
)
def test_a_bad_corpus_is_refused_before_anything_is_written(tmp_path, files, message):
    with pytest.raises(MednerError, match=message):
        train(Recipe([Source([str(write(tmp_path / "c", files))])], [], "default"), tmp_path, tmp_path / "m")
    assert not (tmp_path / "m").exists()


@pytest.mark.parametrize(("sound", "kept"), [(60, True), (5, False)])
def test_a_stray_faulty_dev_document_is_left_out_but_a_bad_dev_corpus_is_refused(tmp_path, sound, kept):
    files = {
        f"{n}.{suffix}": text for n in range(sound) for suffix, text in (("txt", "tos"), ("ann", "T1\tDISO 0 3\ttos"))
    }
    source, said = Source([str(write(tmp_path, {**files, "bad.txt": "con tos", "bad.ann": "T1\tDISO 3 6\ttos"}))]), []
    if kept:
        assert len(load_dev(source, tmp_path, SEGMENT, said.append).documents) == sound
        assert "bad.ann, line 1" in said[0]
    else:
        with pytest.raises(MednerError, match=r"bad\.ann, line 1"):
            load_dev(source, tmp_path, SEGMENT, said.append)


def test_the_shipped_recipes_load():
    folder = Path(__file__).parents[2] / "corpus/recipes"
    recipes = {path.stem: read_recipe(path) for path in [*folder.glob("e[sn]-*.toml"), folder / "identifiers.toml"]}
    small, large = recipes["es-small"].sources[0], recipes["es-large"].sources[0]
    assert small == replace(large, passes=1.3 * large.passes)
    assert recipes["es-small"].teacher == "runs/es-large"


SENTENCES = st.lists(st.integers(1, 60).map(lambda words: "Tos " * words + "seca. "), max_size=8).map("".join)


@given(st.lists(SENTENCES, min_size=1, max_size=5).filter(any), st.integers(1, 4), st.integers(20, 400))
def test_each_pass_reads_each_token_once(texts, passes, batch_tokens):
    tokens = list(map(SEGMENT, texts))
    schedule = Schedule([Corpus(Source([], passes), list(map(Document, texts)), tokens)], batch_tokens, 0)
    passages = [passage for step in range(len(schedule)) for passage in schedule[step]]
    read = Counter((document, i) for _, document, window in passages for i in range(window.first, window.stop))
    assert read == {(document, i): passes for document, own in enumerate(tokens) for i in range(len(own))}


@given(st.integers())
def test_swapped_entities_keep_to_their_words(seed):
    doc = Document("Sin cáncer de mama ni tos , toma aspirina")
    marked = [("Neg_cue", 0, 3), ("DISO", 4, 18), ("ANAT", 14, 18), ("DISO", 22, 25), ("CHEM", 33, 41)]
    doc.entities = [doc.entity(label, [span]) for label, *span in marked]
    tokens, terms = SEGMENT(doc.text), [("DISO", "asma de esfuerzo grave"), ("ANAT", "vía biliar"), ("CHEM", "litio")]
    known = {*terms, *((e.label, e.text) for e in doc.entities)}
    known.add(("DISO", "cáncer de vía biliar"))
    swap, whole = Swapper([Corpus(Source([]), [doc], [tokens])], terms, SEGMENT), Window(0, len(tokens), 0, len(tokens))
    text, places, changed = swap(0, cut(tokens, 0, len(tokens)), places_in(doc, tokens, whole), random.Random(seed))
    assert len(text.words) == len(text.keys) == len(text.gaps)
    for entity, (first, stop) in places.items():
        words = " ".join(text.words[first:stop])
        assert (entity.label, words) in known
        assert words == entity.text or entity in changed
