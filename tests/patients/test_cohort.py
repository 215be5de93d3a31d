import csv
import io
import json
import shutil

import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from medner import MednerError
from medner.batch.run import Job, run_batch
from medner.config import Config
from medner.patients import cohort, summaries
from medner.patients.criteria.conditions import worded
from medner.patients.criteria.reader import CriterionReader
from tests.conftest import run, write
from tests.patients.conftest import NOTES, annotated


def members(folder, having=(), lacking=(), **options):
    return " ".join(sorted(set(cohort(folder, having, lacking, "patient", **options).patient)))


@pytest.mark.parametrize(
    ("criterion", "expected"),
    [
        ("diabetes", "ana bea"),
        ("pacientes diabéticos tipo 2", "ana bea"),
        ("diabetes insípida", "carlos"),
        ("hipertensión", "ana dora"),
        ("dolor", "eva"),
        ("apendicectomía", "carlos"),
        ("e11", "ana bea"),
        ("J40-J47|neumonía", "carlos dora eva"),
        ("anticoagulados", "ana"),
        ("acenocumarol", "ana"),
        ("metformina", "ana eva"),
        ("iDPP4", "eva"),
        ("ATC:C07", "dora"),
        ("antibióticos", "carlos"),
        ("penicilinas", "carlos"),
        ("ibuprofeno", ""),
        ("no fumadores", "ana bea"),
        ("fumadores", ""),
        ("exfumadores", "bea"),
        ("alergia a penicilina", "carlos"),
        ("alérgicos a betalactámicos", "carlos"),
        ("alergia a AINE", ""),
        ("HbA1c > 8", "ana"),
        ("HbA1c mayor de 75 mmol/mol", ""),
        ("creatinina > 1,3 mg/dl", "bea"),
        ("creatinina < 90 µmol/L", "dora"),
        ("TA sistólica >= 150", "ana"),
        ("TA sistólica > 150", ""),
        ("TAD > 90", "ana"),
        ("HbA1c entre 7,5 y 8,5", ""),
        ("creatinina entre 140 y 160 µmol/l", "bea"),
        ("HbA1c de 8,9 % o más", "ana"),
        ("CIE-10 E11.x", "ana bea"),
        ("que hayan tenido una neumonía", "carlos"),
        ("asma, neumonía o hemorragia digestiva", "bea carlos dora eva"),
        ("diabetes insípida o mellitus", "ana bea carlos"),
        ("alergia a sulfamidas o metformina", ""),
        ("asma e hipertensión", "dora"),
        ("hipertensos, con asma o neumonía", "dora"),
        ("diabéticos tipo 2 en tratamiento con anticoagulantes con HbA1c mayor del 8% que no fuman", "ana"),
        ("han dejado de fumar", "bea"),
        ("doble antiagregación", ""),
    ],
)
def test_criteria(ward, criterion, expected):
    assert members(ward, criterion) == expected


def test_criteria_combine_across_a_patients_notes(ward):
    found = cohort(ward, ["diabéticos tipo 2", "anticoagulantes", "HbA1c > 8"], "fumadores", by="patient")
    assert found.mention.tolist() == ["DM2", "Sintrom", "HbA1c"]
    assert found.sentence[2] == "HbA1c 8,9 %."
    assert [step.kept for step in found.attrs["steps"]] == [5, 2, 1, 1, 1]
    assert members(ward, ["anticoagulantes", "creatinina > 1"]) == "ana"
    assert cohort(ward, ["anticoagulantes", "creatinina > 1"]).empty
    assert members(ward, lacking=["diabetes", "asma"]) == "carlos"


def test_a_criterion_does_not_depend_on_the_other_notes(tmp_path):
    folder = annotated(tmp_path, [("a", "2024-01-01", "Tiene asma y HTA."), ("b", "2024-01-01", "Tiene asma.")])
    assert members(folder, "asma", "hipertensión") == "b"


def test_time(ward):
    assert members(ward, "anticoagulantes", until="2023-12-31") == "ana bea"
    assert members(ward, "anticoagulantes", ever=True) == "ana bea"
    assert members(ward, "fumadores", until="2023-12-31") == "bea"
    assert members(ward, "hipertensión", since="2024-02-14") == "dora"
    assert members(ward, "levofloxacino", until="2023-01-31") == "eva"
    assert members(ward, "HbA1c > 8", latest=True) == ""
    assert members(ward, "HbA1c > 7", latest=True) == "ana"
    with pytest.raises(MednerError, match="year first"):
        members(ward, "asma", since="01/02/2024")


def test_pack_years_count_whenever_they_were_recorded(tmp_path):
    notes = [("a", "2024-01-01", "Fumador, 40 paquetes-año."), ("a", "2024-06-01", "Exfumador.")]
    folder = annotated(tmp_path, [*notes, ("b", "2024-01-01", "Fumador de 40 cigarrillos al día.")])
    assert [members(folder, c) for c in ("fumadores de más de 20 paquetes-año", "IPA > 40")] == ["a", ""]


def test_a_stop_reaches_a_class_and_its_members_only(tmp_path):
    notes = [
        ("a", "2024-01-01", "Toma Sintrom y Adiro."),
        ("a", "2024-02-01", "Se suspende la anticoagulación."),
        ("b", "2024-03-01", "Toma apixabán."),
        ("b", "2024-01-01", "Se suspende apixabán."),
    ]
    folder = annotated(tmp_path, notes)
    assert (members(folder, "anticoagulantes"), members(folder, "antiagregantes")) == ("b", "a")


@pytest.mark.parametrize(
    ("criterion", "message"),
    [
        ("antikoagulados varios", "nearest: .*anticoagula"),
        ("creatinnina > 1", "nearest: 'creatinina'"),
        ("creatinina > 2 mmHg", "its units are mg/dL"),
        ("creatinina > 1 o así", "cannot read"),
        ("sin diabetes", "--without"),
        ("que no toman estatinas", "--without"),
        ("diabetes y asma", "a --without of its own"),
        ("mayores de 65 años", "is an age"),
        ("sospecha de asma", "is a doubt"),
        ("creatinina alterada", "needs a limit"),
        ("IR", "insuficiencia renal or insuficiencia respiratoria"),
        ("ATC:7", "not a code of ATC"),
        ("asma|", "1 to 200 characters"),
        ("x'); DROP TABLE notes; --", "no known term"),
    ],
)
def test_what_cannot_be_read_is_an_error(ward, criterion, message):
    with pytest.raises(MednerError, match=message):
        cohort(ward, "asma", criterion)


@pytest.fixture(scope="module")
def read():
    return CriterionReader("es")


@settings(max_examples=40)
@given(st.text(max_size=30) | st.from_regex(r"(Hb|TA|alergia a|E11|ATC:) ?[<>=:-]{0,2} ?[\d.,/]{0,6}", fullmatch=True))
def test_any_text_is_read_or_refused(read, text):
    try:
        assert read(text).conditions
    except MednerError as error:
        assert str(error)


@pytest.mark.parametrize(("text", "matches"), [("NEUMONÍAS graves", True), ("neumonía", True), ("neumoniax", False)])
def test_words_match_in_any_case_and_number(text, matches):
    import duckdb

    sql, parameters = worded("words", "neumonia", ["s"])
    assert duckdb.execute(f"SELECT {sql} FROM (SELECT ? AS words)", [*parameters, text]).fetchall() == [(matches,)]


def test_the_command_says_how_it_read_each_criterion(ward):
    done = run("cohort", ward, "--with", "diabetes", "--without", "Sintrom", "--by", "patient")
    assert done.out.splitlines() == [
        "patient,document,date,criterion,mention,start,end,sentence",
        "bea,3,2023-03-05,diabetes,Diabetes mellitus tipo 2,0,24,Diabetes mellitus tipo 2.",
    ]
    assert done.err.splitlines() == [
        "5  all: patients",
        "2  with diabetes: the problem diabetes mellitus (E08-E13)",
        "1  without Sintrom: taking acenocumarol, alone or combined (ATC B01AA07)",
        "1 patients.",
    ]


def test_a_lexicons_codes_and_hierarchy(tmp_path):
    terms = "term\tcode\tparent\tlabel\nneumopatía\tR\t\tDISO\nasma\tR1\tR\tDISO\n"
    terms += "mal de Zuz\tR2\tR\tDISO\nzuzitis\tR2\tR\tDISO"
    lexicon = str(write(tmp_path, {"t.tsv": terms}) / "t.tsv")
    texts = ["Tiene asma. Sin anemia.", "Tiene zuzitis.", "Madre con asma. Niega asma."]
    folder = annotated(tmp_path, zip("abc", ["2024-01-01"] * 3, texts, strict=True), config=Config(lexicons=(lexicon,)))
    assert (members(folder, "C0004096"), members(folder, "mal de Zuz"), members(folder, "R1")) == ("a", "b", "a")
    printed = run("cohort", folder, "--with", "R", "--descendants", "--lexicon", lexicon).out
    assert [row["patient"] for row in csv.DictReader(io.StringIO(printed))] == ["a", "b"]


def test_a_problem_with_no_code_matches_by_its_words(tmp_path):
    lexicon = str(write(tmp_path, {"t.tsv": "term\tlabel\nsíndrome de Zuz\tDISO"}) / "t.tsv")
    notes = [("a", "2024-01-01", "Tiene síndrome de Zuz."), ("b", "2024-01-01", "No tiene síndrome de Zuz.")]
    assert members(annotated(tmp_path, notes, config=Config(lexicons=(lexicon,))), "sindrome de zuz") == "a"


@pytest.mark.parametrize("kind", ["csv", "jsonl"])
def test_other_formats_give_the_same_patients(tmp_path, ward, kind):
    folder = annotated(tmp_path, [*NOTES, ("=x", "2024-01-01", "Tiene asma.")], kind)
    assert members(folder, ["asma|anticoagulantes|TAD > 90"]) == "=x ana dora eva"
    assert cohort(folder, "DM2").sentence.isna().all() == (kind == "csv")


def test_english(tmp_path):
    notes = [("a", "2024-01-01", "T2DM. Takes Coumadin. Never smoker. A1c 9.1%."), ("b", "2024-01-01", "Has T2DM.")]
    folder = annotated(tmp_path, notes, config=Config("en"))
    assert members(folder, ["type 2 diabetics", "on an anticoagulant", "HbA1c over 8", "non-smokers"]) == "a"
    assert members(folder, "type 2 diabetics on an anticoagulant, with A1c of 8 or more, who do not smoke") == "a"
    assert members(folder, "diabetics, on a statin, who do not smoke") == ""


def test_a_failed_note_withholds_its_patient_even_after_another_input(tmp_path):
    first = "id,patient,text\n1,a,Tiene asma.\n1,a,Tiene anemia.\n2,b,Tiene asma.\n"
    write(tmp_path, {"1.csv": first, "2.csv": "id,patient,text\n3,c,Tiene tos.\n"})
    for name in ("1.csv", "2.csv"):
        run_batch(Config(), Job(tmp_path / name, tmp_path / "run", ["parquet"], workers=1))
    found = cohort(tmp_path / "run", "asma", "anemia", "patient")
    assert (found.patient.tolist(), found.attrs["withheld"]) == (["b"], ["a"])
    assert (
        "1 patients of the cohort have such a note." in cohort(tmp_path / "run", "asma", by="patient").attrs["remarks"]
    )
    write(tmp_path, {"1.csv": first.replace("1,a,Tiene anemia", "4,a,Tiene tos")})
    run_batch(Config(), Job(tmp_path / "1.csv", tmp_path / "run", ["parquet"], workers=1))
    assert members(tmp_path / "run", "asma", "anemia") == "a b"


def test_the_tables_of_an_earlier_release_are_coded_as_they_open(earlier_run):
    found = cohort(earlier_run, "asma", "hipertensión", "patient")
    assert found[["patient", "mention", "sentence"]].to_numpy().tolist() == [["c", "asma", "Tiene asma."]]
    assert "1 notes failed" in found.attrs["remarks"][1]
    for criteria, expected in {"diabetes|E11": "b", "C0004096": "a c", "tabaquismo": "a", "colonoscopia": "c"}.items():
        assert members(earlier_run, criteria) == expected
    assert members(earlier_run, "anticoagulantes|penicilinas") == "a"
    with pytest.raises(MednerError, match="threshold"):
        cohort(earlier_run, "creatinina > 1")
    with pytest.raises(MednerError, match="batch again"):
        summaries(earlier_run)


def test_tables_that_are_damaged_or_stale_are_refused(tmp_path, ward):
    def refusal(change):
        folder = shutil.copytree(ward, tmp_path / "copy", dirs_exist_ok=True)
        change(folder)
        with pytest.raises(MednerError) as raised:
            cohort(folder, "asma")
        return str(raised.value)

    def drop_codes(folder):
        path = folder / "problems.parquet"
        pyarrow.parquet.write_table(pyarrow.parquet.read_table(path).drop_columns("icd10"), path)

    def other_format(folder):
        manifest = json.loads((folder / "run.manifest").read_bytes())
        (folder / "run.manifest").write_text(json.dumps(manifest | {"formats": ["brat"]}))

    assert "lacks some of its columns" in refusal(drop_codes)
    assert "wrote no tables" in refusal(other_format)
    assert "damaged" in refusal(lambda folder: (folder / "problems.parquet").write_bytes(b"PAR1"))


def test_an_interrupted_run_is_refused_until_it_is_finished(tmp_path):
    folder = annotated(tmp_path, NOTES[:1])
    job = Job(write(tmp_path, {"notes.csv": "id,text\n1,Tiene asma.\n"}) / "notes.csv", folder, ["parquet"], workers=1)

    def interrupt(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_batch(Config(), job, interrupt)
    with pytest.raises(MednerError, match="has not finished"):
        cohort(folder, "diabetes")
    run_batch(Config(), job)
    assert cohort(folder, "diabetes").empty


def test_a_deidentified_run_names_no_patient_whose_note_failed(tmp_path):
    notes = "id,patient,text\n1,Zutanita,Tiene asma.\n1,Zutanita,Tiene anemia.\n,Zutanita,Tose.\n"
    write(tmp_path, {"n.csv": notes})
    run("batch", "--in", tmp_path / "n.csv", "--out", tmp_path / "run", "--format", "parquet", "--deidentify", code=1)
    assert "Zutanita" not in (tmp_path / "run" / "unread.tsv").read_text(encoding="utf-8")
    assert len(cohort(tmp_path / "run", "asma", "anemia", "patient").attrs["withheld"]) == 1
