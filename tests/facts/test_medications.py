import pytest

import medner


@pytest.fixture(scope="module")
def spanish():
    return medner.load(model="none")


def test_a_row_names_the_ingredient_the_code_and_the_date(spanish):
    [row] = spanish("El 12/02/2024 se inicia Seguril 40 mg iv cada 12 h.").records["medications"]
    assert (row["ingredient"], row["atc"], row["date"], row["route"]) == ("furosemida", "C03CA01", "2024-02-12", "iv")


@pytest.mark.parametrize(
    "text",
    [
        "Toma su medicación habitual.",
        "Consume cocaína y alcohol.",
        "Glucosa 180 mg/dl, urea 50.",
        "Niveles de vancomicina en rango.",
        "Alergia al látex y al marisco.",
        "Resistencia a la insulina.",
        "Intolerancia a la glucosa.",
    ],
)
def test_what_is_no_medication_has_no_row(spanish, text):
    assert spanish(text).records["medications"] == []


def test_a_class_that_only_leads_to_its_drug_has_no_row(spanish):
    rows = spanish("Toma estatinas y diuréticos (furosemida).").records["medications"]
    assert [(row["drug"], row["ingredient"], row["atc"]) for row in rows] == [
        ("estatinas", None, "C10AA"),
        ("furosemida", "furosemida", "C03CA01"),
    ]


def test_an_ingredient_that_is_never_sold_alone_names_the_combination(spanish):
    rows = spanish("Amoxicilina 500/Clavulánico 125. Losartán 50/HCTZ 12,5.").records["medications"]
    assert [row["atc"] for row in rows] == ["J01CR02", "J01CR02", "C09CA01", "C03AA03"]


def test_a_regimen_ends_where_a_result_begins():
    doc = medner.annotate("Metformina 850 mg cada 12 horas. TA 150/90.")
    assert [row["daily_dose"] for row in doc.records["medications"]] == [1700]
    assert [row["amounts"] for row in doc.records["measurements"]] == [[150, 90]]


def test_a_schedule_after_a_dose_is_not_shared_with_the_drug_before():
    rows = medner.annotate("Tto: Sintrom, metformina 850 mg cada 12 horas").records["medications"]
    assert [row["per_day"] for row in rows] == [None, 2]
