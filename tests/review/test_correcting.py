"""Corrections, and the facts that follow from them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import medner
from medner import Document, MednerError
from medner.review import corrections as kinds
from medner.review.brat import reviewed_brat, with_brat
from medner.review.codes import code_search
from medner.review.correcting import correct
from medner.review.states import states_for
from medner.review.views import view

DRUG_STATES = {
    "present": "taken",
    "past": "past",
    "planned": "planned",
    "denied": "not_taken",
    "doubted": "uncertain",
    "conditional": "conditional",
    "stopped": "stopped",
    "avoided": "contraindicated",
    "allergy": "allergy",
}


def id_of(doc, words):
    return next(entity.id for entity in doc.entities if entity.text == words)


def shown(pipeline, doc, words):
    """As the page gets it from a saved file."""
    findings = view(pipeline.config, Document.from_dict(doc.to_dict()))["findings"]
    [finding] = [finding for finding in findings if finding["words"] == words]
    return finding


@pytest.mark.parametrize(
    ("lang", "text"),
    [("es", "Toma ibuprofeno."), ("es", "Alergias: ibuprofeno."), ("en", "She stopped ibuprofen.")],
)
def test_a_drug_can_be_given_any_state_from_any_other(rules_only, lang, text):
    pipeline = rules_only if lang == "es" else medner.load(lang, model="none")
    doc = pipeline(text)
    [drug] = doc.labelled("CHEM")
    for state, in_table in [*DRUG_STATES.items(), *reversed(DRUG_STATES.items())]:
        correct(pipeline, doc, kinds.SetState("state", drug.id, state))
        assert [row["state"] for row in doc.records["medications"]] == [in_table]
        assert len(doc.records["allergies"]) == (state == "allergy")
        assert shown(pipeline, doc, drug.text)["state"] == state


@pytest.mark.parametrize(
    ("text", "words", "table", "state", "expected"),
    [
        ("Posible alergia a penicilina.", "penicilina", "allergies", "allergy", ("present", True)),
        ("Alergia a penicilina.", "penicilina", "allergies", "allergy_denied", ("denied", False)),
        ("Alergia a penicilina.", "penicilina", "allergies", "allergy_doubted", ("doubted", False)),
        ("Fumador.", "Fumador", "habits", "past", ("former", True)),
        ("Fumador.", "Fumador", "habits", "denied", ("never", False)),
    ],
)
def test_the_reviewer_overrules_what_the_words_say(rules_only, text, words, table, state, expected):
    doc = rules_only(text)
    correct(rules_only, doc, kinds.SetState("state", id_of(doc, words), state))
    assert [(row["state"], row["affirmed"]) for row in doc.records[table]] == [expected]


def test_a_goal_can_be_made_a_result_and_given_another_code(rules_only):
    doc = rules_only("Objetivo de glucosa 110 mg/dl.")
    assert not doc.records["measurements"][0]["affirmed"]
    correct(rules_only, doc, kinds.SetState("state", id_of(doc, "glucosa"), "present"))
    correct(rules_only, doc, kinds.SetCode("code", id_of(doc, "glucosa"), "LOINC", "2093-3", "colesterol"))
    [row] = doc.records["measurements"]
    assert (row["affirmed"], row["loinc"], row["code"], row["analyte"]) == (True, "2093-3", "2093-3", None)


def test_an_added_dose_goes_to_the_drug_before_it(rules_only):
    text = "Toma omeprazol y enalapril, un pellizco. Toma digoxina."
    doc = rules_only(text)
    correct(rules_only, doc, kinds.Add("add", "Dose", text.index(" un"), text.index(".")))
    assert [shown(rules_only, doc, drug)["details"] for drug in ("omeprazol", "enalapril")] == [[], ["un pellizco"]]


def test_each_drug_shows_its_own_condition(rules_only):
    doc = rules_only("Paracetamol 1 g cada 8 horas si fiebre y metamizol 575 mg si dolor.")
    assert [shown(rules_only, doc, drug)["details"][-1] for drug in ("Paracetamol", "metamizol")] == [
        "si fiebre",
        "si dolor",
    ]


def test_brat_that_is_as_the_pipeline_wrote_it_gives_the_same_facts(rules_only):
    doc = rules_only("Alergias: penicilina.\nTratamiento: suspender enalapril. Madre con asma. FA.")
    assert (
        view(rules_only.config, with_brat(rules_only, doc.text, doc.to_brat(), None))["findings"]
        == (view(rules_only.config, doc)["findings"])
    )


def test_reviewed_brat_keeps_the_date_and_every_decision(rules_only):
    doc = rules_only("Toma enalapril, omeprazol y amoxicilina. Fumador. Asma hace dos días. Gota.", "2024-03-15")
    states = {"enalapril": "stopped", "amoxicilina": "allergy_doubted", "Fumador": "past", "Gota": "incidental"}
    for words, state in states.items():
        correct(rules_only, doc, kinds.SetState("state", id_of(doc, words), state))
    correct(rules_only, doc, kinds.SetCode("code", id_of(doc, "omeprazol"), "ATC", "A02BC02", "pantoprazol"))
    ann = reviewed_brat(doc, states_for(rules_only.config, "es"))
    again = with_brat(rules_only, doc.text, ann, None)
    assert (again.date, again.records["medications"]) == (doc.date, doc.records["medications"])
    assert view(rules_only.config, again)["findings"] == view(rules_only.config, doc)["findings"]
    assert Document.from_brat(doc.text, ann).to_brat() == doc.to_brat()

    edited = "".join(line for line in ann.splitlines(keepends=True) if not line.endswith("Negated\n"))
    assert shown(rules_only, with_brat(rules_only, doc.text, edited, None), "enalapril")["state"] == "present"


@pytest.mark.parametrize(
    ("text", "label", "state", "whose"),
    [
        ("Sin zorgosis.", "DISO", "denied", "Patient"),
        ("Niega asma, gota ni zorgosis.", "DISO", "denied", "Patient"),
        ("Sin asma. Tiene zorgosis.", "DISO", "present", "Patient"),
        ("Madre con posible zorgosis.", "DISO", "doubted", "Family_member"),
        ("Antecedentes familiares:\nzorgosis.", "DISO", "present", "Family_member"),
        ("Se suspende zorgosis.", "CHEM", "stopped", "Patient"),
        ("Alergias: zorgosis.", "CHEM", "allergy", "Patient"),
    ],
)
def test_an_added_mention_gets_its_context_and_changes_no_other(rules_only, text, label, state, whose):
    doc, start = rules_only(text), text.index("zorgosis")
    doc.entities = [entity for entity in doc.entities if entity.start != start]
    for other in doc.labelled("DISO"):
        correct(rules_only, doc, kinds.SetState("state", other.id, "planned"))
    added = correct(rules_only, doc, kinds.Add("add", label, start, start + 8))
    assert view(rules_only.config, doc)["states"][added.id] == (state, whose)
    assert all(other.attributes == {"Status": "Future"} for other in doc.labelled("DISO") if other is not added)
    assert any(link.label == "Negation" and link.tail is added for link in doc.relations) or state != "denied"


TEXT = "Niega 😷 asma.\r\nToma enalapril 20 mg si dolor. Glucosa 110."
IDS = st.sampled_from([f"T{number}" for number in range(1, 9)])
OFFSETS = st.integers(-1, len(TEXT) + 1)
LABELS = st.sampled_from(["DISO", "SYMPTOM", "CHEM", "Dose", "PROC", "Result_or_Value", "Date"])
CORRECTIONS = st.one_of(
    st.builds(kinds.Add, label=LABELS, start=OFFSETS, end=OFFSETS),
    st.builds(kinds.Move, entity=IDS, start=OFFSETS, end=OFFSETS),
    st.builds(kinds.Relabel, entity=IDS, label=LABELS),
    st.builds(kinds.Attach, entity=IDS, owner=IDS),
    *(st.builds(kind, entity=IDS) for kind in (kinds.Remove, kinds.SetState, kinds.SetWhose, kinds.SetCode)),
)


@given(st.lists(CORRECTIONS, max_size=8))
def test_any_corrections_leave_a_document_that_can_be_saved_and_shown(rules_only, corrections):
    saved = rules_only(TEXT).to_dict()
    for correction in corrections:
        doc = Document.from_dict(saved)
        try:
            changed = correct(rules_only, doc, correction)
        except MednerError:
            continue
        saved = view(rules_only.config, doc, changed)["document"]
        assert Document.from_dict(saved).to_dict() == saved
        correct(rules_only, afresh := Document.from_dict(saved), None)
        assert afresh.to_dict() == saved
        assert len({(entity.label, entity.fragments) for entity in doc.entities}) == len(doc.entities)
        assert all(entity.text == entity.text.strip() for entity in doc.entities)


@pytest.mark.parametrize(
    ("lang", "query", "label", "first"),
    [
        ("es", "NEUMONIA", "DISO", "ICD10CM J18.9"),
        ("es", "j189", "DISO", "ICD10CM J18.9"),
        ("es", "fibril auric", "DISO", "ICD10CM I48.91"),
        ("es", "Q99.77", "DISO", "ICD10CM Q99.77"),
        ("es", "C09", "CHEM", "ATC C09"),
        ("es", "C09", "DISO", "ICD10CM C09"),
        ("es", "sintrom", "CHEM", "ATC B01AA07"),
        ("es", "creatinina", "PROC", "LOINC 2160-0"),
        ("es", "2160-0", "PROC", "LOINC 2160-0"),
        ("es", "local:a-7", "DISO", "LOCAL a-7"),
        ("en", "metformin", "CHEM", "ATC A10BA02"),
        ("en", "pneumonia", "DISO", "ICD10CM J18.9"),
    ],
)
def test_codes_are_found_by_name_or_code(lang, query, label, first):
    found = code_search(lang).find(query, label)[0]
    assert f"{found.system} {found.code}" == first
