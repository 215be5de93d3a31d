import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import medner
from medner.coding.codebook.coder import ClinicalCoder
from medner.coding.codebook.hierarchy import is_under
from medner.coding.codebook.lists import read_lists
from medner.coding.codebook.shelf import Shelf
from medner.coding.codebook.usage import Usage
from medner.coding.codebook.vectors import TermOrigin, Vector, Vectors
from medner.document import Document, Relation
from medner.draft import Draft
from medner.errors import MednerError
from medner.pipeline.lexicons import coding_rules, families, listed_terms, shelf
from medner.rules.loading import load_segmenter
from medner.workbench.codebooks.usage import cases_with, shares
from tests.conftest import run

MARK = re.compile(r"\[(.+?)]\((\w+)\)")
SHAPES = {"ICD10CM": r"[A-Z]\d[\dA-Z](\.[\dA-Z]{1,4})?", "ICD10PCS": r"[\dA-Z]{4,7}"}


def draft_of(markup, lang="es"):
    """A draft with the marked mentions, as if a model had found them. An ANAT is the site of the first."""
    doc = Document(MARK.sub(r"\1", markup), lang=lang)
    for mark in MARK.finditer(markup):
        start = len(MARK.sub(r"\1", markup[: mark.start()]))
        doc.entities.append(doc.entity(mark[2], [(start, start + len(mark[1]))]))
    doc.relations = [Relation("Location_of", site, doc.entities[0]) for site in doc.labelled("ANAT")]
    return Draft(doc, load_segmenter(lang)(doc.text))


def icd10(markup, lang="es"):
    coded = ClinicalCoder(shelf(lang))(draft_of(markup, lang))
    return " ".join(concept.code for _, concept in coded if concept.system != "SNOMEDCT")


@pytest.mark.parametrize(
    ("markup", "codes"),
    [
        ("[Hipertensión arterial](DISO).", "I10"),
        ("[QUISTES DEL RIÑON](DISO).", "N28.1"),
        ("[Insuficencia renal aguda](DISO).", "N17.9"),
        ("[Dolor abdomnal](DISO).", "R10.9"),
        ("[Urticaria generalizada](DISO).", "L50.9"),
        ("[Sepsis secundaria a absceso hepático](DISO).", "A41.9"),
        ("[Gonartrosis izquierda](DISO).", "M17.12"),
        ("[Gonartrosis](DISO) derecha.", "M17.11"),
        ("[Gonartrosis](DISO). Derecha sin cambios.", "M17.9"),
        ("[Enfermedad renal crónica](DISO) estadio 4.", "N18.4"),
        ("[Enfermedad renal crónica](DISO) 4 años.", "N18.9"),
        ("[Pancreatitis](DISO) crónica.", "K86.1"),
        ("[Metástasis](DISO) que ocupan el [hígado](ANAT).", "C78.7"),
        ("[Molestias en la pantorrilla izquierda](DISO).", "M79.662"),
        ("[Infección respiratoria y urinaria](DISO).", "J98.8 N39.0"),
        ("[Hepatitis B y C](DISO).", "B19.10 B19.20"),
        ("[Cetoacidosis diabética](DISO).", "E11.10"),
        ("[Diabetes tipo 1](DISO) con [cetoacidosis diabética](DISO).", "E10.9 E10.10"),
        ("[Diabetes tipo 1](DISO) o [diabetes tipo 2](DISO).", "E10.9 E11.9"),
        ("[Palidez cutánea](SYMPTOM).", "R23.1"),
        ("[Ecografía abdominal](PROC).", "BW40ZZZ"),
        ("[Nefrectomía](PROC) derecha.", "0TT0"),
        ("[Carcinoma urotelial papilar](DISO) que ocupa la [vejiga](ANAT).", "C67.9"),
        ("[Catarata de ojo derecho](DISO).", "H26.9"),
        ("[Atrofia cortical](DISO) en el [riñón](ANAT).", "N26.1"),
        ("[Nefrectomía izquierda laparoscópica](PROC).", "0TT14ZZ"),
    ],
)
def test_a_code_is_as_specific_as_the_words(markup, codes):
    assert icd10(markup) == codes


@pytest.mark.parametrize(
    "markup",
    [
        "[Insuficiencia leve](DISO).",
        "[Masas](DISO).",
        "[Crisis](DISO).",
        "[Abdomen sin masas ni dolor](SYMPTOM).",
        "[Auscultación pulmonar normal](SYMPTOM).",
        "[Plaquetas](PROC).",
        "[Gasometría arterial](PROC).",
        "[Falleció](DISO).",
        "[Nefrectomía](PROC).",
        "[Citomegalovirus](LIVB).",
    ],
)
def test_what_says_too_little_or_coders_pass_over_gets_no_code(markup):
    assert icd10(markup) == ""


@pytest.mark.parametrize(
    ("markup", "codes"),
    [
        ("[Heart attack](DISO).", "I21.9"),
        ("[Pnuemonia](DISO).", "J18.9"),
        ("Left [hip fracture](DISO).", "S72.002"),
        ("Acute [hepatitis C](DISO).", "B17.10"),
        ("[Failure](DISO).", ""),
    ],
)
def test_english_has_the_same_engine(markup, codes):
    assert icd10(markup, "en") == codes


def test_an_image_takes_its_site_from_what_it_shows():
    draft = draft_of("La [ecografía](PROC) muestra un quiste en la [vejiga](ANAT). [Ecografía](PROC) normal.")
    draft.doc.relations = []
    coded = [(entity.start, c.code) for entity, c in ClinicalCoder(shelf("es"))(draft) if c.system == "ICD10PCS"]
    assert coded == [(3, "BT40ZZZ")]


@pytest.mark.parametrize(
    ("markup", "affirmed", "denied"),
    [("[Soplos](DISO).", "R01.1", "R01.1"), ("[Citomegalovirus](LIVB).", "", "B25.9")],
)
def test_a_denied_germ_rules_out_its_infection(markup, affirmed, denied):
    draft = draft_of(markup)
    draft.doc.entities[0].attributes["Assertion"] = "Negated"
    codes = [concept.code for _, concept in ClinicalCoder(shelf("es"))(draft) if concept.system == "ICD10CM"]
    assert (icd10(markup), " ".join(codes)) == (affirmed, denied)


def test_usage_is_counted_outside_longer_terms(tmp_path):
    book, cases = shelf("es").book("ICD10CM"), [str(number) for number in range(10)]
    texts = dict.fromkeys(cases, book.wording.forms("asma y dolor abdominal"))
    mentioned = cases_with(book, ["asma", "dolor", "dolor abdominal"], texts)
    Usage(shares(mentioned, {"R10.9": set(cases)})).save(tmp_path / "usage.tsv")
    usage = Usage.load(tmp_path / "usage.tsv")
    assert usage("J45.909", book.wording.stems("asma")) < 0.1
    assert usage("R10.9", book.wording.stems("dolor abdominal")) == usage("R52", book.wording.stems("dolor")) == 1


def test_opposites_do_not_share_a_code():
    book = shelf("es").book("ICD10CM")
    assert book("linfoma no Hodgkin").code[:3] == "C85"
    assert book("linfoma de Hodgkin").code[:3] == "C81"
    assert book("hipotiroidsmo").code[:3] == "E03"
    assert book("hipertiroidsmo").code[:3] == "E05"


@pytest.mark.parametrize(
    ("mention", "code"),
    [
        ("bulbitis erosiva", "K29.80"),
        ("vulvitis", "N76.2"),
        ("úlceras bulbares", "K26.9"),
        ("úlcera vulvar", "N76.6"),
        ("IAMSEST evolucionado", "I21.4"),
        ("SCASEST", "I21.4"),
        ("IAMCEST", "I21.3"),
        ("Hepatitis aguda A", "B15.9"),
        ("hepatitis aguda a estudio", "B17.9"),
    ],
)
def test_spelling_tells_terms_that_sound_alike(mention, code):
    assert shelf("es").book("ICD10CM")(mention).code == code


@pytest.mark.parametrize("lang", ["es", "en"])
@pytest.mark.parametrize("system", SHAPES)
def test_terms_with_the_same_stems_keep_their_own_codes(lang, system):
    listed, book = shelf(lang).listed(system), shelf(lang).book(system)
    first = {frozenset(item.stems): item.code for item in reversed(listed)}
    later = [item for item in listed if item.code != first[frozenset(item.stems)]]
    assert [item.term for item in later if not book(item.term).code.startswith(item.code)] == []


@pytest.mark.parametrize(
    "mention",
    [
        *("letra ilegible", "muerde", "pcte", "endurecimiento", "FE muy deprimida", "caída de la hemoglobina"),
        "rarefacción",  # two letters from "rubefacción"
        "gas en marco cólico",  # a term's word, in passing
        "pérdida prematura de un tornillo",
        "nistagmo ureteral",  # of another organ
        "necrosis pacial",  # coders give a bare "necrosis" the code of gangrene
        "epitelio de gato",  # a longer term has these words
    ],
)
def test_a_word_is_not_taken_for_a_disease_that_it_is_like(mention):
    assert shelf("es").book("ICD10CM")(mention) is None


@pytest.mark.parametrize(
    ("mention", "code"),
    [
        ("pielonefritis aguda por E. coli", "N10"),
        ("pielonefritis aguda enfisematosa abigarrada", "N10"),
        ("infección urinaria por Morganella rara", "N39.0"),
        ("necrosis pulpar aséptica", "K04.1"),
        ("abdomen agudo catastrófico", "R10.0"),
        ("quistes corticales simples", "N28.1"),
        ("hipertensión mal controlada", "I10"),
        ("depresión en tratamiento", "F32.9"),
        ("reactivación de herpes zóster", "B02.9"),
        ("dolor torácico de pared posterior raro", "R07.89"),
    ],
)
def test_further_words_leave_a_listed_term_its_code(mention, code):
    assert shelf("es").book("ICD10CM")(mention).code == code


@given(
    st.text(max_size=60)
    | st.lists(st.sampled_from(["de", "no", "y", "dolor", "renal", "derecho", "2", "!"])).map(" ".join)
)
def test_any_words_give_a_well_formed_code_or_none(mention):
    for system, shape in SHAPES.items():
        if concept := shelf("es").book(system)(mention):
            assert re.fullmatch(shape, concept.code)
            assert concept.name
            assert 0 < concept.score <= 1


@pytest.mark.parametrize("lang", ["es", "en"])
def test_the_stored_readings_are_what_the_rules_give(lang):
    """If not, coding/words.toml has changed, and corpus/recipes/codebooks.sh must be run."""
    books = shelf(lang)
    for system, folder in (("ICD10CM", "problems"), ("ICD10PCS", "procedures")):
        assert books.listed(system) == read_lists(books.folder.parent / "terms" / folder, books.wording, {})
        assert [item.code for item in books.listed(system) if not re.fullmatch(SHAPES[system], item.code)] == []


def test_a_new_row_takes_effect_without_a_rebuild(tmp_path):
    shipped = shelf("es")
    (tmp_path / "terms" / "problems").mkdir(parents=True)
    (tmp_path / "terms" / "problems" / "own.tsv").write_text(
        "code\tname\tvariants\nQ87.89\tmal de Qux\tquxosis\n", "utf-8"
    )
    concept = Shelf(shipped.lexicons, tmp_path, shipped.wording, shipped.guard).book("ICD10CM")("Quxosis")
    assert (concept.code, concept.name) == ("Q87.89", "mal de Qux")


def test_vectors_survive_being_saved(tmp_path):
    vectors = Vectors.of(
        [Vector(("riñon", "kist"), "N28.1", TermOrigin.CORPUS, "quiste", 2, 3), Vector(("tos",), "R05", 0)]
    )
    vectors.save(tmp_path / "book.npz")
    loaded = Vectors.load(tmp_path / "book.npz")
    assert {name: list(column) for name, column in vars(loaded).items()} == {
        name: list(column) for name, column in vars(vectors).items()
    }


def mended(markup, lang="es"):
    draft = draft_of(markup, lang)
    listed_terms(lang, True)(draft)
    return [(entity.label, entity.text) for entity in draft.doc.entities if entity not in draft.ambiguous]


@pytest.mark.parametrize(
    ("markup", "mentions"),
    [
        ("Tiene bronquiectasias.", [("DISO", "bronquiectasias")]),
        ("Se hizo una colonoscopia.", [("PROC", "colonoscopia")]),
        ("Tiene [insuficiencia](DISO) cardiaca.", [("DISO", "insuficiencia cardiaca")]),
        ("Tiene [derrame pleural](PROC).", [("DISO", "derrame pleural")]),
        ("Tiene [neumonía](DISO) bilateral.", [("DISO", "neumonía")]),
        ("[Cirugía de cataratas](PROC).", [("PROC", "Cirugía de cataratas")]),
        ("Dos ampollas y una gota. Menú diabético.", []),
        ("Inmune a varicela y hepatitis B.", []),
        ("Hay derrame. Pleural, no.", []),
    ],
)
def test_listed_terms_mend_the_models_mentions(markup, mentions):
    assert mended(markup) == mentions


@pytest.mark.parametrize("lang", ["es", "en"])
def test_a_word_in_another_sense_gets_no_code(lang):
    for sense in coding_rules(lang).other_sense:
        term = sense.terms[0]
        assert mended(sense.example.replace(term, f"[{term}](DISO)"), lang) == []
        assert mended(f"[{term}](DISO).", lang) == [("DISO", term)]


@pytest.mark.parametrize(
    ("term", "inside", "outside"),
    [
        ("diabetes", "E10.10", "E23.2"),
        ("HTA", "I11.9", "I27.20"),
        ("diabetes tipo 2", "E11.621", "E10.9"),
        ("fibrilación auricular", "I48.0", "I48.92"),
        ("gonartrosis", "M17.12", "M16.9"),
    ],
)
def test_a_term_takes_in_its_kinds(term, inside, outside):
    taken = families("es")(term)
    assert any(is_under(inside, code) for code in taken)
    assert not any(is_under(outside, code) for code in taken)


def test_link_gives_snomed_from_a_plain_install():
    lines = run("link", "--systems", "snomed", stdin="fibrilación auricular\nfiebre alta vespertina\n\n".encode()).out
    known, unseen, empty = map(json.loads, lines.splitlines())
    assert (known["concepts"][0]["code"], known["accepted"]) == ("49436004", True)
    assert {concept["system"] for concept in unseen["concepts"]} == {"SNOMEDCT"}
    assert empty["concepts"] == []


def test_an_unknown_system_is_an_error():
    with pytest.raises(MednerError, match=r"'icd11'.*ICD10CM"):
        medner.load_linker(systems="icd11")
    with pytest.raises(MednerError, match=r"'icd11'.*ATC"):
        medner.load(model="none", systems="icd11")


def test_systems_choose_among_the_shipped_codes():
    [asthma] = medner.load(model="none", systems="cie10")("Tiene asma bronquial.").labelled("DISO")[:1]
    assert [concept.system for concept in asthma.concepts] == ["ICD10CM"]


@pytest.mark.parametrize(
    ("lang", "text", "code"),
    [
        ("es", "Tiene palpitaciones.", "C0030252"),
        ("es", "Tiene la tensión alta.", "C0020538"),
        ("en", "She had a heart attack.", "D009203"),
    ],
)
def test_a_lay_name_reaches_the_lexicons_code(lang, text, code):
    assert medner.load(lang, model="none")(text).labelled("DISO")[0].concepts[0].code == code


def test_a_bare_head_word_does_not_get_one_diseases_code():
    linker = medner.load_linker()
    assert "C0018801" not in [concept.code for concept in linker.accepted("insuficiencia", "DISO")]
    assert linker.accepted("dolor", "DISO")[0].code == "C0030193"


def test_the_steps_follow_from_the_code_table(data):
    from medner.workbench.codebooks.learning import Classification

    refine = Classification(data, "ICD10CM", "es", shelf("es").wording, frozenset()).refinement
    assert refine("C34.90", set(shelf("es").wording.stems("lóbulo superior derecho"))) == "C34.11"
