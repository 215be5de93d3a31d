import re
import runpy
from functools import cache
from pathlib import Path

import pytest

import medner
from medner.coding.medicines import lists
from medner.coding.medicines.meanings import Meanings
from medner.coding.medicines.names import load_medicines
from medner.rules.loading import lexicon_folder, load_rules

RECIPE = Path(__file__).parents[2] / "corpus" / "recipes" / "medicines.py"


@pytest.fixture(scope="module")
def meanings():
    return Meanings(load_rules("es"))


@cache
def rules_alone(lang):
    return medner.load(lang=lang, model="none")


def codes(text, lang="es"):
    rows = rules_alone(lang)(text).records["medications"]
    return [(row["drug"], row["atc"]) for row in rows]


@pytest.mark.parametrize(
    ("name", "ingredients", "code"),
    [
        ("Sintrom", "acenocumarol", "B01AA07"),
        ("OMEPRAZOL", "omeprazol", "A02BC01"),
        ("AAS", "ácido acetilsalicílico", "B01AC06"),
        ("amoxi-clav", "amoxicilina + ácido clavulánico", "J01CR02"),
        ("pipe/tazo", "piperacilina + tazobactam", "J01CR05"),
        ("Losartán/HCTZ", "hidroclorotiazida + losartán", "C09DA01"),
        ("sitagliptina / metformina", "metformina + sitagliptina", "A10BD07"),
        ("Ravotril", "clonazepam", "N03AE01"),
        ("insulina Lantus", "insulina glargina", "A10AE04"),
        ("clorhidrato de sertralina", "sertralina", "N06AB06"),
        ("atorbastatina", "atorvastatina", "C10AA05"),
        ("amoxicilina-clavulanco", "amoxicilina + ácido clavulánico", "J01CR02"),
        ("HBPM", "heparinas de bajo peso molecular", "B01AB"),
    ],
)
def test_a_name_has_its_ingredients_and_code(meanings, name, ingredients, code):
    medicine = meanings.of_text(name)
    assert (medicine.ingredients, medicine.codes[0]) == (ingredients, code)


@pytest.mark.parametrize(
    "words", ["medicación", "creatinina", "melanina", "Norvas Plus", "enalapril/warfarina", "calcio iónico", "control"]
)
def test_what_is_not_surely_a_medicine_has_no_meaning(meanings, words):
    assert meanings.of_text(words) is None


def test_a_slip_between_two_drugs_is_neither():
    medicines = load_medicines("es")
    assert medicines.named("dactinomicina") and medicines.named("daptomicina")
    assert medicines.misspelt("daptinomicina").ingredients == "dactinomicina"
    assert medicines.misspelt("prednisolna") is None  # one letter from prednisona and from prednisolona


def test_classes_and_drugs_give_prefixes_for_cohorts():
    medicines = load_medicines("es")
    anticoagulants = tuple(medicines.prefixes("anticoagulantes"))
    assert all(medicines.named(name).codes[0].startswith(anticoagulants) for name in ("Sintrom", "Eliquis", "Clexane"))
    assert not medicines.named("Adiro").codes[0].startswith(anticoagulants)
    assert {"A10BA02", "A10BD07"} <= set(medicines.prefixes("metformina"))
    assert medicines.prefixes("neumonía") == []
    assert (medicines.described("C07").ingredients, medicines.described("X99")) == ("betabloqueantes", None)


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("Dexametasona 4 mg.", "H02AB02"),
        ("Dexametasona colirio.", "S01BA01"),
        ("Clindamicina gel.", "D10AF01"),
        ("Vancomicina 125 mg por vía oral.", "A07AA09"),
        ("Vancomicina 1 g iv.", "J01XA01"),
        ("Aspirina 100 mg.", "B01AC06"),
        ("Aspirina 500 mg.", "N02BA01"),
    ],
)
def test_route_form_and_dose_choose_among_codes(text, code):
    assert [found for _, found in codes(text)] == [code]


def test_an_analyte_is_a_drug_only_with_evidence():
    assert codes("Potasio 4,1. Hierro bajo. Dieta rica en calcio. Niveles de digoxina normales.") == []
    assert codes("Toma hierro. Vitamina D 800 UI al día.") == [("hierro", "B03AA07"), ("Vitamina D", "A11CC05")]


def test_a_unit_is_not_magnesium():
    assert codes("Omeprazol 20 mg , 1 comprimido.") == [("Omeprazol", "A02BC01")]


def test_us_and_british_names():
    expected = [("Eliquis", "B01AF02"), ("albuterol", "R03AC02"), ("co-codamol", "N02AJ06")]
    assert codes("Takes Eliquis, albuterol and co-codamol.", "en") == expected
    topical = [("Pennsaid", "M02AA15"), ("Tobrex", "S01AA12"), ("MetroCream", "D06BX01")]
    assert codes("Uses Pennsaid, Tobrex and MetroCream.", "en") == topical


@pytest.mark.parametrize(("lang", "brand", "code"), [("es", "Sintrom", "C0000956"), ("en", "Coumadin", "D014859")])
def test_a_brand_has_its_ingredients_concept_first(lang, brand, code):
    [drug] = rules_alone(lang)(brand).labelled("CHEM")
    assert (drug.concepts[0].code, drug.concepts[-1].system) == (code, "ATC")


@pytest.mark.parametrize("lang", ["es", "en"])
def test_every_written_name_has_a_well_formed_code(lang):
    medicines, folder = load_medicines(lang), lexicon_folder(lang) / "medicines"
    for written in [*lists.written(folder), *lists.classes(folder)]:
        medicine = medicines.named(written.name)
        assert re.fullmatch(r"([A-Z]\d\d([A-Z]{1,2}|[A-Z]{2}\d\d)?\|?)+", medicine.atc), written.name
        assert all(medicine.marketed.values())


def test_every_code_is_in_the_atc_index(data):
    recipe = runpy.run_path(str(RECIPE))
    assert list(recipe["unknown_codes"](recipe["atc_index"](data / "terminologies"))) == []
