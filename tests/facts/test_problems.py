import pytest

from medner import annotate, load
from medner.pipeline.lexicons import shelf


def affirmed(text):
    return [row["problem"] for row in annotate(text).records["problems"] if row["affirmed"]]


def dates(text, table="problems", name="problem"):
    return {row[name]: row["date"] for row in annotate(text, date="2024-03-15").records[table]}


@pytest.mark.parametrize(
    "beside",
    [
        "Presenta síntomas y otras complicaciones.",
        "Normotenso, eupneico, con función sistólica conservada.",
        "Recibió la vacuna de la gripe.",
        "Alergia a penicilina.",
        "Herida quirúrgica con grapas.",
        "La herida presenta buen aspecto.",
        "Se levanta de la cama.",
        "SIGUE EN CAMA 12.",
        "Dentición mixta.",
        "Mucosas húmedas y rosadas, escleras anictéricas, tímpanos nacarados.",
        "El abdomen es blando.",
        "Romberg no valorado.",
        "Sin ant. MORB.",
        "TEP estable.",
        "Desde el punto de vista infeccioso, sin novedad.",
    ],
)
def test_generic_normal_nested_and_allergy_words_are_no_problem(beside):
    assert affirmed(f"Tiene asma. {beside}") == ["asma"]


def test_a_date_that_leads_a_sentence_dates_all_of_it():
    assert dates("En 2019, neumonía y anemia. Tiene asma.") == {"neumonía": "2019", "anemia": "2019", "asma": None}


def test_a_date_after_one_problem_does_not_date_the_next():
    assert dates("Neumonía en 2019, asma.") == {"Neumonía": "2019", "asma": None}


def test_a_dated_heading_holds_until_the_next_one_or_a_blank_line():
    note = "Evolución 12/03/2024:\nFiebre.\nSigue con tos.\n13/03/2024:\nDisnea.\n\nTiene asma."
    assert dates(note) == {"Fiebre": "2024-03-12", "tos": "2024-03-12", "Disnea": "2024-03-13", "asma": None}


def test_a_date_of_birth_dates_nothing():
    assert dates("Fecha de nacimiento: 03/02/1950\nTiene asma.") == {"asma": None}


def test_procedures_have_a_state_and_visits_are_not_procedures():
    doc = annotate(
        "Colecistectomía en 2010. Pendiente de colonoscopia. Se suspende el tratamiento, y control en consulta."
    )
    assert [(row["procedure"], row["state"], row["date"]) for row in doc.records["procedures"]] == [
        ("Colecistectomía", "done", "2010"),
        ("colonoscopia", "planned", None),
    ]


def test_a_wound_that_is_not_in_good_order_is_a_problem():
    assert affirmed("Herida en la frente. Buen estado general.") != []
    assert affirmed("Infección de herida quirúrgica.") == ["Infección de herida quirúrgica"]


def test_everyday_abnormal_states_are_problems():
    rows = annotate("Paciente agitada y mal perfundida. Abdomen sin defensa.").records["problems"]
    assert [(row["icd10"][:3], row["affirmed"]) for row in rows] == [("R45", True), ("R09", True), ("R19", False)]


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("Cura de úlcera venosa.", "úlcera"),
        ("Ingresa para extirpación de quiste sebáceo.", "quiste"),
        ("Sigue sin mejoría del dolor.", "dolor"),
        ("Alopurinol por gota.", "gota"),
    ],
)
def test_what_is_treated_is_a_problem(text, problem):
    assert [found.split()[0] for found in affirmed(text)] == [problem]


def test_a_visit_or_a_tube_has_no_result():
    assert annotate("Control de esputo negativo. Redón con 50 cc.").records["measurements"] == []


def test_a_service_is_not_the_procedure_that_it_is_named_for():
    doc = annotate("Valorado por Cirugía y por Anatomía Patológica. Se hace una colonoscopia.")
    assert [row["procedure"] for row in doc.records["procedures"]] == ["colonoscopia"]


def test_a_code_before_its_words_is_no_second_problem():
    assert affirmed("J459 ASMA, NO ESPECIFICADA") == ["ASMA"]


@pytest.mark.parametrize("mention", ["pieza 2.7 vestibularizada", "grado 2", "M54.5"])
def test_a_number_alone_gives_no_code(mention):
    concept = shelf("es").book("ICD10CM")(mention)
    assert concept is None or concept.code.startswith(("K", "M26"))


def test_a_users_term_is_a_problem_even_if_it_sounds_normal(tmp_path):
    terms = tmp_path / "terms.tsv"
    terms.write_text("term\tlabel\nrodilla caliente\tDISO\n", encoding="utf-8")
    pipeline = load(lexicons=terms)
    doc = pipeline("Presenta rodilla caliente.")
    assert [row["problem"] for row in doc.records["problems"]] == ["rodilla caliente"]
    pipeline.revise(doc)
    assert [row["problem"] for row in doc.records["problems"]] == ["rodilla caliente"]
