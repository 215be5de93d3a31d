from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st

import medner
from medner.values.numbers import possible_numbers
from medner.values.results.analytes import catalogue


@cache
def rules_alone(lang):
    return medner.load(lang=lang, model="none")


def rows(text, lang="es", date=None):
    return rules_alone(lang)(text, date).records["measurements"]


def results(text, lang="es"):
    return [(row["analyte"], row["amount"]) for row in rows(text, lang) if row["affirmed"] and row["analyte"]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Hb 9,8 Hto 30 VCM 74", [("hemoglobin", 9.8), ("hematocrit", 30), ("mcv", 74)]),
        ("Na:131/K:5,2/Cl:99", [("sodium", 131), ("potassium", 5.2), ("chloride", 99)]),
        ("Tª 38'3, FC 104 lpm", [("temperature", 38.3), ("heart_rate", 104)]),
        ("T.A. 150/90 y Sat O2 al alta del 95%", [("blood_pressure", 150), ("oxygen_saturation", 95)]),
        ("Destacan 15.300 leucocitos con 88% de neutrófilos", [("leukocytes", 15300), ("neutrophils_percent", 88)]),
        ("9.100 leucocitos 310.000 plaquetas", [("leukocytes", 9100), ("platelets", 310000)]),
        ("Ca 9,2 P 3,1 Mg 2", [("calcium", 9.2), ("phosphate", 3.1), ("magnesium", 2)]),
        ("Día 12 leucocitos 9.100", [("leukocytes", 9100)]),
        (
            "Leucos 6.400 (N 71%, L 20%)",
            [("leukocytes", 6400), ("neutrophils_percent", 71), ("lymphocytes_percent", 20)],
        ),
        ("Neutrófilos 450/µl", [("neutrophils", 450)]),
        ("Leucocitos 16 500", [("leukocytes", 16500)]),
        ("Linfocitos 24.500", [("lymphocytes", 24500)]),
        ("glu 117 a1c 6.1", [("glucose", 117), ("hba1c", 6.1)]),
        ("Hb 12. Fractura de L1, ERC G4.", [("hemoglobin", 12)]),
        ("Plaquetas 95 mil", [("platelets", 95000)]),
        ("Creatinina de hasta 2,1", [("creatinine", 2.1)]),
        ("PSA (03/02/2023): 6,4", [("psa", 6.4)]),
        ("GOT/GPT 38/71", [("ast", 38), ("alt", 71)]),
        ("Urea y creatinina de 96 y 2,4", [("urea", 96), ("creatinine", 2.4)]),
        ("Ca 12,5 mg/dl. CA 125 de 340.", [("calcium", 12.5), ("ca125", 340)]),
        ("FE 35%. Fe 35.", [("ejection_fraction", 35), ("iron", 35)]),
        ("Urea\t61\tmg/dL\t10-50\nSodio\t139\tmEq/L\t135 - 145", [("urea", 61), ("sodium", 139)]),
        ("Ferritina ....... 14 ng/mL (VN: 20-200)", [("ferritin", 14)]),
        ("Albúmina\n3,1\nCalcio\n8,2", [("albumin", 3.1), ("calcium", 8.2)]),
        ("GSA: pH 7,29, EB -6", [("ph_arterial", 7.29), ("base_excess_arterial", -6)]),
        (
            "Orina: densidad 1.015, sodio 18. Sodio 128.",
            [("specific_gravity", 1.015), ("sodium_urine", 18), ("sodium", 128)],
        ),
        ("Infección de orina con sodio de 129", [("sodium", 129)]),
        ("LCR: glucosa 31, 85% linfocitos", [("glucose_csf", 31)]),
        ("Hematíes 5-10 por campo", [("erythrocytes_urine", 5)]),
    ],
)
def test_each_value_has_its_test(text, expected):
    assert results(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "Objetivo de LDL < 55.",
        "Mantener saturación entre 88 y 92%.",
        "Si glucemia > 250, poner 4 unidades.",
        "Calcio 500 mg cada 12 horas.",
        "Calcio 500 mg/12h.",
        "Albúmina 20 g/día.",
        "Suero con glucosa al 5%.",
        "Control de INR en 3 días.",
        "Repetir TSH el 12/05/2024.",
        "Baja de peso de 8 kilos.",
        "Se transfunden 2 concentrados de hematíes.",
        "Déficit de glucosa-6-fosfato deshidrogenasa.",
        "Vitamina K 10 mg.",
        "K 45, Na 3, T 12.",
        "G 3 P 2.",
        "FA a 130 lpm.",
        "ALT > 3 x LSN.",
    ],
)
def test_what_is_no_result(text):
    assert results(text) == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("BP 142/88 P 76 T 99.1", [("blood_pressure", 142), ("heart_rate", 76), ("temperature", 99.1)]),
        ("WBC 12,400 with 84% neutrophils", [("leukocytes", 12400), ("neutrophils_percent", 84)]),
        ("A 30% ejection fraction.", [("ejection_fraction", 30)]),
        ("Labs showed a 2.4 creatinine.", [("creatinine", 2.4)]),
        ("Her potassium was low at 3.1.", [("potassium", 3.1)]),
        ("Na 134, platelets 150,000, WBC 4.5 x 10^9/L.", [("sodium", 134), ("platelets", 150000), ("leukocytes", 4.5)]),
        ("Potassium 20 mEq daily.", []),
        ("Hold for SBP < 100. Target HbA1c 7%.", []),
    ],
)
def test_english(text, expected):
    assert results(text, "en") == expected


@pytest.mark.parametrize(
    ("text", "amount", "earlier"),
    [
        ("La glucemia bajó de 300 a 120.", 120, [300]),
        ("Creatinina 1,9 (previa 1,1).", 1.9, [1.1]),
        ("PCR 210 -> 96 -> 31", 31, [210, 96]),
        ("La urea subió de 40 a 90.", 90, [40]),
    ],
)
def test_earlier_values_stand_beside_the_present_one(text, amount, earlier):
    [row] = rows(text)
    assert (row["amount"], row["earlier_amounts"], row["is_earlier"]) == (amount, earlier, False)


def test_an_earlier_value_alone_is_marked_and_undated():
    [row] = rows("El 3 de mayo de 2024 ingresa; hemoglobina previa de 13.")
    assert (row["amount"], row["is_earlier"], row["date"]) == (13, True, None)


def test_a_rise_without_a_word_of_change_is_a_range():
    [row] = rows("Glucemias de 120 a 140.")
    assert (row["amount"], row["amount_max"]) == (120, 140)


def test_the_unit_chooses_the_code_and_the_value_is_given_in_the_usual_one():
    [row] = rows("Analítica del 12/03/2024: creatinina (µmol/L) 177.")
    assert (row["unit"], row["loinc"], row["usual_unit"], row["date"]) == ("umol/L", "14682-9", "mg/dL", "2024-03-12")
    assert row["usual_amount"] == pytest.approx(2, abs=0.01)


def test_a_miswritten_unit_is_not_converted():
    [row] = rows("Hemoglobina 13,7 mg/dl.")
    assert (row["analyte"], row["usual_amount"]) == ("hemoglobin", None)


def test_a_test_with_a_value_is_no_drug_or_disease(pipeline):
    doc = pipeline("Calcio 8,1, hierro 22, vitamina D 11 ng/ml, microalbuminuria 12 mg/l.")
    assert len(doc.records["measurements"]) == 4
    assert doc.labelled("CHEM", "DISO") == []


def test_a_supplement_is_no_result(pipeline):
    assert pipeline("Tratamiento habitual: hierro 80 1-0-0.").records["measurements"] == []


def test_a_records_number_is_no_result(pipeline):
    assert pipeline("NHC 4471902. DNI 11111111H. Teléfono 600111222.").records["measurements"] == []


def test_a_correction_rebuilds_the_row():
    doc = rules_alone("es")("Leucocitos 12.500, Cr 1,4.")
    before = doc.records["measurements"]
    rules_alone("es").revise(doc)
    assert doc.records["measurements"] == before
    doc.entities = [entity for entity in doc.entities if entity.text != "Cr"]
    rules_alone("es").revise(doc)
    assert [(row["analyte"], row["amount"]) for row in doc.records["measurements"]] == [("leukocytes", 12500)]


_PLAIN = ["hemoglobin", "creatinine", "sodium", "potassium", "glucose", "ferritin", "alt", "inr", "tsh", "heart_rate"]


@given(
    st.lists(st.tuples(st.sampled_from(_PLAIN), st.floats(0, 1)), min_size=1, max_size=8),
    st.sampled_from([" ", ": ", " de ", "\t", "="]),
    st.sampled_from([" ", ", ", "; ", ". ", "\n"]),
)
def test_a_written_line_reads_back(chosen, link, separator):
    analytes = [(catalogue("es").analytes[name], share) for name, share in chosen]
    values = [(a, round(a.common[0] + 0.1 + share * (a.common[1] - a.common[0] - 0.2), 1)) for a, share in analytes]
    line = separator.join(f"{analyte.name}{link}{value}".replace(".", ",") for analyte, value in values)
    assert results(line) == [(analyte.id, value) for analyte, value in values]


_PIECES = [
    *"0123456789 ,./-'()<>:%\n²",
    "000",
    "Hb",
    "K",
    "TA",
    "pH",
    " de ",
    " a ",
    "mg/dl",
    "x10",
    "previa",
    "orina",
    "entre",
]


@given(st.lists(st.sampled_from(_PIECES), max_size=40).map("".join))
def test_any_jumble_gives_each_number_one_listed_owner(text):
    doc = rules_alone("es")(text)
    read = [link.tail for link in doc.relations if link.tail.why["entity"].stage == "results"]
    assert len(read) == len(set(read))
    assert all(entity.text == text[entity.start : entity.end] for entity in doc.entities)


@given(st.integers(1_000, 999_999))
def test_grouped_thousands_can_be_read_back(number):
    assert number in possible_numbers(f"{number:,}".replace(",", "."), ",")
