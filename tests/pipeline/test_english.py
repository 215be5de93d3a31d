"""English, without a model. The sentences and notes are model-labelled."""

import datetime
import json

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from medner import Document, MednerError, load
from medner.document import Reason
from medner.draft import Draft, Opinion
from medner.formats.fhir import to_fhir
from medner.pipeline.steps import rule_steps
from medner.rules.languages import other_language
from medner.rules.loading import load_rules, load_segmenter
from medner.text.dates import EITHER, MONTH_FIRST, note_date
from medner.values.numbers import parse_number
from tests.conftest import SAMPLES, run, write
from tests.strategies import notes

NOTES = SAMPLES.with_name("samples-en")
TERMS = {
    "DISO": "cough|rash|pneumonia|pneumothorax|pulmonary embolism|fever|colon cancer|abscess|aortic aneurysm",
    "CHEM": "ceftriaxone|metformin|apixaban|lisinopril|penicillin|amoxicillin",
}
DATES = st.dates(datetime.date(1900, 1, 1), datetime.date(2099, 12, 31))


@pytest.fixture(scope="module")
def terms(tmp_path_factory):
    rows = "".join(f"{term},{term},{label}\n" for label, listed in TERMS.items() for term in listed.split("|"))
    return write(tmp_path_factory.mktemp("terms"), {"terms.csv": "term,code,label\n" + rows}) / "terms.csv"


@pytest.fixture(scope="module")
def english(terms):
    return load("en", "none", terms)


def sample(english, name):
    return english((NOTES / f"{name}.txt").read_text(encoding="utf-8"), "2024-03-15")


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("Dr. Lee gave 2.5 mg p.o. b.i.d. for E. coli. No fever.", 2),
        ("Metformin 500 mg p.o. BID. Aspirin 81 mg.", 2),
        ("Chest pain ?PE", 1),
        ("Chest pain. ?PE", 2),
        ("Any pain? Yes.", 2),
        ("Pain: denies\nEdema: absent", 2),
        ("ROS: denies\nChest pain or cough", 1),
        ("Donepezil 10 mg ON\nSenna 15 mg", 2),
    ],
)
def test_sentences(text, count):
    assert len(load_segmenter("en")(text).sentences) == count


def test_a_discharge_summary(english):
    doc = sample(english, "discharge")
    assert [(row["drug"], row["state"], row["daily_dose"]) for row in doc.records["medications"]] == [
        ("penicillin", "allergy", None),
        ("ceftriaxone", "taken", 2000),
        ("Warfarin", "stopped", None),
        ("Metformin", "taken", 2000),
        ("Apixaban", "taken", 10),
        ("Lisinopril", "taken", 2.5),
        ("Acetaminophen", "taken", None),
    ]
    assert [(row["test"], row["amount"], row["unit"]) for row in doc.records["measurements"]] == [
        ("BP", 142, None), ("HR", 104, None), ("Temp", 101.3, "[degF]"), ("SpO2", 91, "%"),
        ("creatinine", 1.4, "mg/dL"), ("platelets", 150000, None),
    ]  # fmt: skip
    resources = [entry["resource"] for entry in json.loads(to_fhir(doc))["entry"]]
    assert resources[1]["content"][0]["attachment"]["language"] == "en"
    statuses = {
        resource["code"]["text"]: resource["verificationStatus"]["coding"][0]["code"]
        for resource in resources
        if resource["resourceType"] == "Condition"
    }
    wanted = {"cough": "confirmed", "pneumonia": "unconfirmed", "PE": "refuted", "fever": None, "colon cancer": None}
    assert {name: statuses.get(name) for name in wanted} == wanted


def test_a_radiology_report_affirms_only_what_is_there(english):
    affirmed = [entity.text for entity in sample(english, "radiology").labelled("DISO") if entity.affirmed]
    assert affirmed == ["abdominal pain", "aortic aneurysm"]


def test_criteria(english):
    rows = sample(english, "trial").records["criteria"]
    assert [row["kind"] for row in rows] == ["inclusion"] * 3 + ["exclusion"] * 3
    assert [(t["of"], t["comparator"], t["amount"]) for row in rows[:4] for t in row["thresholds"]] == [
        ("age", None, 18), ("Heart failure", ">=", 6), ("Ejection fraction", "<=", 40), ("eGFR", "<", 30),
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("text", "pairs"),
    [
        ("aspirin 81 mg daily metformin 500 mg", "aspirin 81 mg|aspirin daily|metformin 500 mg"),
        ("Aspirin 81 mg and 2 g IV ceftriaxone.", "Aspirin 81 mg|ceftriaxone 2 g|ceftriaxone IV"),
        ("Aspirin 81 mg\nmetformin", "Aspirin 81 mg"),
        ("A 7-day course of amoxicillin.", "amoxicillin 7-day"),
        ("A 3-day history of cough, fever for 2 days.", "cough 3-day|fever 2 days"),
    ],
)
def test_each_detail_goes_to_its_own_entity(english, text, pairs):
    assert [f"{relation.head.text} {relation.tail.text}" for relation in english(text).relations] == pairs.split("|")


def test_what_a_social_history_names_is_no_medication(english):
    doc = english("Social history: alcohol.")
    assert (len(doc.labelled("CHEM")), doc.records["medications"]) == (1, [])


def after_a_model(lang, text, *found):
    """The rules' work on what a model that gives only spans found: each a label, its words and a score."""
    draft = Draft(Document(text), load_segmenter(lang)(text))
    entities = [
        draft.doc.entity(label, [(at, at + len(words))], score=score, why={"entity": Reason("model")})
        for label, words, score in found
        for at in [text.index(words)]
    ]
    draft.opinions.append(Opinion(entities, [], frozenset(label for label, *_ in found), frozenset(), 1))
    for step in rule_steps(load_rules(lang), "merged", draft.opinions[0].labels):
        step.run(draft)
    return draft.doc


def test_a_regimen_that_the_model_took_for_a_result():
    found = ("CHEM", "Metformin", 1), ("Result_or_Value", "500 mg twice daily", 1)
    doc = after_a_model("en", "Metformin 500 mg twice daily.", *found)
    assert [entity.label for entity in doc.entities] == ["CHEM", "Dose", "Frequency"]


def test_a_defined_abbreviation_has_its_long_forms_label_and_code(english):
    drugs = english("LDC first. Lidocaine (LDC) was given. LDC-induced seizures; LDC-2, ldc, XLDC.").labelled("CHEM")
    assert [(drug.start, drug.concepts[0].code) for drug in drugs] == [(at, "D008012") for at in (0, 11, 22, 38)]


@pytest.mark.parametrize(("score", "label"), [(0.6, "DISO"), (1.0, "PROC")])
def test_an_abbreviation_is_relabelled_unless_the_model_is_surer(score, label):
    text = "Sin insuficiencia renal crónica (IRC). Su madre tiene IRC."
    doc = after_a_model("es", text, ("DISO", "insuficiencia renal crónica", 0.9), ("PROC", "IRC", score))
    first, second = (entity for entity in doc.entities if entity.text == "IRC")
    assert (first.label, second.label) == (label, "DISO")
    assert second.attributes == {"Subject": "Family_member"}
    assert label != "DISO" or first.attributes == {"Assertion": "Negated"}


def test_a_users_own_abbreviation_keeps_its_label(tmp_path):
    write(tmp_path, {"own.csv": "term,code,label\nlidocaine,1,CHEM\nLDC,2,PROC\n"})
    assert [e.label for e in load("en", "none", tmp_path / "own.csv")("Lidocaine (LDC).").entities] == ["CHEM", "PROC"]


@given(st.integers(0, 10**8), st.sampled_from(["", "5", "25"]))
def test_numbers_as_english_writes_them(whole, decimals):
    assert parse_number(f"{whole:,}" + (f".{decimals}" if decimals else ""), ".") == float(f"{whole}.{decimals or 0}")


@given(DATES, st.sampled_from(["%m/%d/%Y", "%d/%m/%Y", "%d.%m.%Y"]))
def test_a_numeric_date_is_right_or_has_no_value(english, day, spelling):
    [entity] = english(f"Seen {day:{spelling}}.").labelled("Date")
    assert (entity.value or {}).get("timex") == (day.isoformat() if day.day > 12 or day.day == day.month else None)


@given(DATES, st.sampled_from(["%B %d, %Y", "%d %b %Y", "%d-%b-%Y", "%Y-%m-%d"]))
def test_a_date_that_reads_one_way(english, day, spelling):
    assert [e.value["timex"] for e in english(f"Seen {day:{spelling}}.").labelled("Date")] == [day.isoformat()]
    assert note_date(f"{day:{spelling}}", EITHER) == note_date(f"{day:{spelling}}", MONTH_FIRST)
    assert note_date(f"{day:{spelling}}", EITHER) == (None if day == datetime.date(1900, 1, 1) else day)


def test_a_note_with_both_orders_shows_none(english):
    values = [e.value and e.value["timex"] for e in english("03/25/2024, 25/03/2024, 03/04/2024").labelled("Date")]
    assert values == ["2024-03-25", "2024-03-25", None]


def test_a_notes_own_date_in_each_order():
    assert note_date("04/03/2024", MONTH_FIRST) == note_date("April 3rd, 2024", EITHER) == datetime.date(2024, 4, 3)
    with pytest.raises(MednerError, match="day-first or month-first"):
        note_date("04/03/2024", EITHER)


def test_a_batch_reports_a_date_that_reads_both_ways_until_told(tmp_path):
    table = "id,date,text\n1,03/04/2024,Nausea yesterday.\n"
    write(tmp_path, {"notes.csv": table, "us.toml": '[parts]\ndate_order = "month-first"'})
    command = ["batch", "--lang=en", "--model=none", "--workers=1", "--format=jsonl", "--in=notes.csv", "--out"]
    assert "day-first or month-first" in run(*command, "a", cwd=tmp_path).err
    run(*command, "b", "--rules", "us.toml", cwd=tmp_path)
    assert '"2024-03-03"' in next((tmp_path / "b").glob("*.jsonl")).read_text(encoding="utf-8")


def test_a_misspelt_date_order_names_its_line(tmp_path):
    with pytest.raises(MednerError, match=r"own\.toml, line 2: date_order must be"):
        load("en", "none", rules=write(tmp_path, {"own.toml": '[parts]\ndate_order = "US"'}) / "own.toml")


@given(st.lists(notes | st.sampled_from(["no", "(", ")", ",", "?", "fever", "or", "with", "(FE)", ":", "q8h"])))
def test_offsets_hold_on_any_note(english, parts):
    text = " ".join(parts)
    assume(other_language(text, "en") is None)
    assert all(text[e.start : e.end] == e.text for e in english(text, "2024-03-15").entities)


def test_an_unsupported_language_is_a_clear_error():
    with pytest.raises(MednerError, match="no language 'fr'; it has: en, es"):
        load("fr")
    assert "no language 'fr'" in run("lexicon", "list", "--lang", "fr", code=2).err


@pytest.fixture(scope="module")
def with_model():
    return load(lang="en")


def test_with_the_model_a_normal_examination_has_no_disorder(with_model):
    doc = with_model("Neck supple. Lungs clear. Abdomen nontender. Normal sinus rhythm. No SOB. Has asthma.")
    assert [e.text for e in doc.labelled("DISO") if e.affirmed] == ["asthma"]


@pytest.mark.parametrize("text", ["Denies fever.", "Nil cough.", "Neg rash", "R/o fever.", "Covid -ve.", "Ø fever"])
def test_the_model_cannot_hide_a_cue_inside_its_finding(with_model, text):
    assert [(len(e.text.split()), e.affirmed) for e in with_model(text).labelled("DISO")] == [(1, False)]


def test_a_cue_that_is_part_of_a_name_stays_in_it(with_model):
    [found] = with_model("She has non-Hodgkin lymphoma.").labelled("DISO")
    assert (found.text, found.affirmed) == ("non-Hodgkin lymphoma", True)
