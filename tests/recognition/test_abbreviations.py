import json
from collections import Counter
from functools import cache
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import medner
from medner.errors import MednerError
from medner.formats.explain import reasons
from medner.formats.frames import rows
from medner.recognition.abbreviations.senses import ANYWHERE, shipped_senses
from medner.rules.loading import check_rule, load_rules


@cache
def rules_alone(lang):
    return medner.load(lang=lang, model="none")


def sense(pipeline, marked):
    """The label and expansion of the mention on the words in brackets."""
    start, text = marked.index("["), marked.replace("[", "").replace("]", "")
    span = (start, marked.index("]") - 1)
    found = [e for e in pipeline(text).entities if (e.start, e.end) == span and e.label != "SYMPTOM"]
    return (found[0].label, found[0].expansion) if found else None


@pytest.mark.parametrize("lang", ["es", "en"])
def test_every_shipped_sense_can_work(lang):
    book, senses = load_rules(lang), shipped_senses(lang)
    sections = {heading.label for heading in book.headings} | {ANYWHERE}
    for listed in senses:
        check_rule(listed, book)
        assert set(listed.sections) <= sections, listed.place
    usual = [s for s in senses if ANYWHERE in s.sections or not (s.after or s.before or s.near or s.sections)]
    assert [short for short, count in Counter(p for s in usual for p in s.phrases).items() if count > 1] == []


@pytest.mark.parametrize(
    ("marked", "expected"),
    [
        ("Ingresa por [SCASEST].", ("DISO", "síndrome coronario agudo sin elevación del ST")),
        ("Tiene [hta] y obesidad.", ("DISO", "hipertensión arterial")),
        ("[FA] con acenocumarol.", ("DISO", "fibrilación auricular")),
        ("Elevación de GGT y [FA].", ("PROC", "fosfatasa alcalina")),
        ("Angioplastia sobre la [DA].", ("ANAT", "arteria descendente anterior")),
        ("[DA] con mucho prurito.", ("DISO", "dermatitis atópica")),
        ("Sufre una [PCR] y se inicia RCP.", ("DISO", "parada cardiorrespiratoria")),
        ("Suben la VSG y la [PCR].", ("PROC", "proteína C reactiva")),
        ("[EP] con levodopa.", ("DISO", "enfermedad de Parkinson")),
        ("Edema en [EII].", ("ANAT", "extremidad inferior izquierda")),
        ("Brote de [EII].", ("DISO", "enfermedad inflamatoria intestinal")),
        ("Otalgia en [OD].", ("ANAT", "oído derecho")),
        ("Se solicita [IC] a urología.", None),
        ("Enviada desde [APS].", None),
        ("Presenta [BEG].", None),
        ("Un comprimido [cad] 8 horas.", None),
        ("Desde hace 3 [aos].", None),
        ("Contuvo la [ira].", None),
        ("Tomó 20 [mg].", None),
        ("PACIENTE QUE [DA] MUESTRAS DE MEJORÍA.", None),
    ],
)
def test_spanish_senses(marked, expected):
    assert sense(rules_alone("es"), marked) == expected


@pytest.mark.parametrize(
    ("marked", "expected"),
    [
        ("Known [HFrEF].", ("DISO", "heart failure with reduced ejection fraction")),
        ("On apixaban for [PE].", ("DISO", "pulmonary embolism")),
        ("[PE]: soft abdomen.", None),
        ("Echo: severe [AS].", ("DISO", "aortic stenosis")),
        ("As mild [as] before.", None),
        ("Sats 97% on [RA].", None),
        ("[RA] on methotrexate.", ("DISO", "rheumatoid arthritis")),
        ("Lungs [CTAB].", None),
    ],
)
def test_english_senses(marked, expected):
    assert sense(rules_alone("en"), marked) == expected


def test_a_short_form_is_spelt_out_inside_a_longer_mention(pipeline):
    expansions = [entity.expansion for entity in pipeline("Antecedentes: FA permanente.").labelled("DISO")]
    assert "fibrilación auricular permanente" in expansions


def test_a_definition_in_the_note_wins(pipeline):
    doc = pipeline("Tiene una fístula anal (FA) desde hace años. La FA supura.")
    assert {entity.expansion for entity in doc.entities if entity.text == "FA"} == {"fístula anal"}


@pytest.mark.parametrize("short", ["EP", "IR", "EM"])
def test_an_open_sense_gets_no_code(pipeline, short):
    found = [entity for entity in pipeline(f"Paciente diagnosticado de {short}.").entities if entity.text == short]
    assert found
    assert [(entity.expansion, entity.concepts) for entity in found] == [(None, [])] * len(found)


def test_the_expansion_is_in_the_output():
    doc = rules_alone("es")("EPOC.")
    expansion = "enfermedad pulmonar obstructiva crónica"
    assert medner.Document.from_dict(doc.to_dict()).entities[0].expansion == expansion
    assert rows(doc, "entities")[0]["expansion"] == expansion
    assert f"stands for: {expansion}" in reasons(doc, doc.entities[0])


def test_a_document_stored_without_expansions_opens():
    stored = json.loads((Path(__file__).parents[1] / "stored" / "document-1.json").read_text(encoding="utf-8"))
    assert {entity.expansion for entity in medner.Document.from_dict(stored).entities} == {None}


@pytest.mark.parametrize(
    ("name", "content", "encoding"),
    [
        ("own.csv", "Siglas 03/2024;;\n\nshort;label;expansion;\n  \nFA|FIS;DISO;fístula anal;\n", "utf-8"),
        ("own.tsv", "short\tlabel\texpansion\nFA|FIS\tDISO\tfístula anal\n", "utf-8"),
        ("own.csv", "Short;Label;Expansion\r\nFA|FIS;DISO;fístula anal\r\n;;\r\n", "cp1252"),
        (
            "own.toml",
            '[[abbreviation]]\nid = "a"\nphrases = ["FA", "FIS"]\nlabel = "DISO"\nexpansion = "fístula anal"\n',
            "utf-8",
        ),
    ],
)
def test_the_users_own_sense_goes_first(tmp_path, name, content, encoding):
    (tmp_path / name).write_bytes(content.encode(encoding))
    own = medner.load(model="none", rules=[tmp_path / name])
    assert sense(own, "[FA] con acenocumarol.") == sense(own, "Operado de [FIS].") == ("DISO", "fístula anal")


@pytest.mark.parametrize(
    ("content", "message"),
    [("short\tmeaning\nFA\tx\n", "line 1: .* columns"), ("short\tlabel\texpansion\nFA\tILL\tx\n", "line 2: .* label")],
)
def test_a_faulty_table_is_refused_with_its_line(tmp_path, content, message):
    (tmp_path / "own.tsv").write_text(content, encoding="utf-8")
    with pytest.raises(MednerError, match=message):
        medner.load(model="none", rules=[tmp_path / "own.tsv"])


_PIECES = [*" .,:()/-\n2", "FA", "DM", "HTA", "AP", "fx", "T.A.", "dcha", "cadera", "PCR", "crónica", "ARA II"]


@given(st.lists(st.sampled_from(_PIECES), max_size=30).map("".join))
def test_any_jumble_keeps_offsets_and_makes_no_twins(text):
    entities = rules_alone("es")(text).entities
    assert all(entity.text == text[entity.start : entity.end] for entity in entities)
    assert len({(entity.label, entity.fragments) for entity in entities}) == len(entities)
