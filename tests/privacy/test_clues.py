"""The rules alone, and the stage that keeps identifiers out of the facts."""

import re
from typing import get_args

import pytest

import medner
from medner.privacy.clues import Clues
from medner.privacy.kinds import KIND_OF, Kind
from medner.privacy.strays import Strays
from medner.privacy.wording import load_vocabulary, load_wording
from medner.rules.loading import languages, load_segmenter

CLUES = {lang: Clues(lang, get_args(Kind)) for lang in languages()}


def found(text, lang="es"):
    return outermost(text, [item for _, item in CLUES[lang](text, load_segmenter(lang)(text))])


def outermost(text, items):
    spans = {(item.start, item.end) for item in items}
    inner = {one for one in spans for other in spans - {one} if other[0] <= one[0] and one[1] <= other[1]}
    return [text[start:end] for start, end in sorted(spans - inner)]


def examples():
    for lang in languages():
        wording = load_wording(lang)
        yield from ((lang, example) for rule in [*wording.cue, *wording.shape] for example in rule.examples)
        yield from ((lang, example) for example in wording.unmarked)


@pytest.mark.parametrize(("lang", "example"), list(examples()))
def test_the_rules_find_what_their_examples_mark(lang, example):
    assert found(re.sub(r"[][]", "", example), lang) == re.findall(r"\[(.*?)]", example)


@pytest.mark.parametrize("lang", languages())
def test_every_kind_has_a_mask_and_every_rule_a_known_label(lang):
    wording = load_wording(lang)
    assert set(wording.masks) == set(get_args(Kind))
    assert {rule.label for rule in [*wording.cue, *wording.shape]} <= set(KIND_OF)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Acude Dolores a revisión.", ["Dolores"]),
        ("Dolores refiere tos.", ["Dolores"]),
        ("DOLORES MARTINEZ GIL, 80 AÑOS", ["DOLORES MARTINEZ GIL"]),
        ("Acude con dolores de cabeza.", []),
    ],
)
def test_names_without_a_cue(text, names):
    assert found(text) == names


@pytest.mark.parametrize(
    ("lang", "markup"),
    [
        ("es", "[Eustaquia] no cena. Hoy [EUSTAQUIA] tampoco. Llamo a [eustaquia]."),
        ("es", "Lo trae su hija [Zuhaitz]. Su hija Diabética. Madre Alzheimer."),
        ("es", "Cirujanos: [Gutiérrez], [Olazabalaga] y [Etxabeguren]. Con [Gutiérrez] y Cardiología."),
        ("es", "Lo ve [Olazabalaga Gutiérrez] por un signo de Gutiérrez. Paul-Bunnell negativo. ELISA negativo."),
        (
            "es",
            "Etiqueta [7731205], pieza [B24-118204]. Plaquetas 245312. Ferritina (20-10000). HLA-A*020101. 1200000 UI.",
        ),
        ("en", "Her friend [Oluwaseun] came. Ask [Gonzalez]. Viral load 1234567. Her friend Diabetes."),
    ],
)
def test_what_the_rules_find_with_a_vocabulary_and_no_model(lang, markup):
    text, vocabulary = re.sub(r"[][]", "", markup), load_vocabulary(lang)
    tokens, strays = load_segmenter(lang)(text), Strays(load_wording(lang), vocabulary)
    items = [item for _, item in Clues(lang, get_args(Kind), vocabulary)(text, tokens)]
    items = sorted([*items, *strays(text, tokens)])
    assert outermost(text, [*items, *strays.beside(text, tokens, items)]) == re.findall(r"\[(.*?)]", markup)


@pytest.mark.parametrize(
    ("lang", "text", "facts"),
    [
        ("es", "Acude Dolores a revisión por disnea.", {"disnea"}),
        ("es", "Es paciente del Dr. Parkinson. Tiene Parkinson y asma.", {"Parkinson", "asma"}),
        ("es", "Paciente: Dolores Rubio\nNHC: 4481209\nDNI 50123456K\nTel. 612 345 678\nHb 12,1", {"Hb"}),
        ("es", "La Sra. Angustias tiene fiebre. Angustias no cena.", {"fiebre"}),
        ("es", "HC 3304918. Plaquetas 250000.", {"Plaquetas"}),
        ("en", "Mrs. Cushing has asthma. MRN 4481209. Seen by Dr. Addison.", {"asthma"}),
    ],
)
def test_an_identifier_is_never_a_fact(lang, text, facts):
    doc = medner.annotate(text, lang)
    clinical = [entity.text for entity in doc.labelled("DISO", "CHEM", "PROC") if entity.text != "revisión"]
    assert sorted(clinical) == sorted(facts)
    assert not [entity for entity in doc.labelled("Result_or_Value") if re.search(r"4481209|3304918|612", entity.text)]
