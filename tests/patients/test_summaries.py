import csv
import stat
import sys

import pandas
import pytest

from medner import MednerError, load
from medner.patients import report, summaries
from tests.conftest import run
from tests.patients.conftest import NOTES, annotated


@pytest.fixture(scope="module")
def tables(ward):
    return summaries(ward)


def rows(tables, name, patient, *columns):
    found = tables[name][tables[name].patient == patient][list(columns)]
    return [tuple(None if pandas.isna(cell) else cell for cell in row) for row in found.to_numpy()]


def test_a_concept_has_one_row(tmp_path):
    notes = [("a", "2024-05-01", "Hipertensión arterial. Sin fiebre."), ("a", "2023-01-01", "HTA. Madre con asma.")]
    found = summaries(annotated(tmp_path, notes))
    assert rows(found, "problems", "a", "icd10", "first_date", "last_date", "mentions") == [
        ("I10", "2023-01-01", "2024-05-01", 2)
    ]


def test_medication_is_reconciled_across_notes(tables):
    assert rows(tables, "medications", "ana", "drug", "state", "regimen", "last_date") == [
        ("acenocumarol", "current", None, "2023-02-01"),
        ("metformina", "current", "850 mg cada 12 horas", "2023-09-10"),
    ]
    assert rows(tables, "medications", "bea", "state", "sentence") == [("stopped", "Se suspende apixabán.")]
    assert ("levofloxacino", "finished") in rows(tables, "medications", "eva", "drug", "state")


def test_a_taper_is_one_row(tmp_path):
    found = summaries(annotated(tmp_path, [("a", "2024-05-01", "Prednisona 30 mg/24h 5 días, luego 15 mg/24h.")]))
    [(regimen, daily_dose)] = rows(found, "medications", "a", "regimen", "daily_dose")
    assert (regimen.startswith("30 mg"), ", then 15 mg" in regimen, daily_dose) == (True, True, None)
    assert rows(found, "timeline", "a", "event") == [("prednisona",)]


def test_allergies_habits_results_and_timeline(tables):
    assert rows(tables, "allergies", "carlos", "mention", "state") == [("penicilina", "present")]
    assert rows(tables, "allergies", "eva", "allergen", "state") == [("ibuprofeno", "doubted")]
    assert rows(tables, "habits", "bea", "habit", "state") == [("tobacco", "former")]
    results = rows(tables, "results", "ana", "loinc", "date", "value", "second_value")
    assert [row[1:] for row in results if row[0] == "85354-9"] == [("2023-02-01", 150, 95), ("2023-09-10", 128, 76)]
    assert rows(tables, "results", "bea", "value", "unit") == [(pytest.approx(1.7, abs=0.01), "mg/dL")]
    assert rows(tables, "timeline", "carlos", "date", "kind", "event")[0] == ("2010", "procedure", "apendicectomía")
    assert rows(tables, "timeline", "bea", "date", "kind", "event")[-1] == ("2024-01-20", "drug stopped", "apixabán")


def test_contradictions_show_both_sides(tables):
    found = tables["contradictions"].groupby(["patient", "contradiction"]).mention.apply(list).to_dict()
    assert found == {
        ("carlos", "an allergy that is also denied"): ["penicilina", "NAMC"],
        ("carlos", "taken, with an allergy to penicilina"): ["penicilina", "amoxicilina"],
        ("eva", "affirmed, and denied later"): ["asma", "asma"],
    }


def test_every_row_leads_to_its_sentence(tables):
    for name in tables.keys() - {"patients"}:
        assert len(tables[name])
        for row in tables[name].itertuples():
            patient, _, text = NOTES[int(row.document) - 1]
            assert (patient, text[row.start : row.end]) == (row.patient, row.mention)
            assert row.mention in row.sentence in text


def test_one_patient_up_to_a_day(ward):
    found = summaries(ward, "bea", until="2023-12-31")
    assert found["medications"][["patient", "state"]].to_numpy().tolist() == [["bea", "current"]]
    with pytest.raises(MednerError, match="has no note"):
        summaries(ward, ["bea", "nobody"])


def test_files_and_pages_keep_text_as_text_and_private(tmp_path, browser):
    name, markup = "=<b>../x", "<img src=x onerror=alert(1)"
    notes = [(name, "2024-01-01", f"Tiene asma {markup}. Hb 12 g/dl."), (name, "2024-06-01", "Hb 10 g/dl.")]
    folder = annotated(tmp_path, notes)
    (folder / "documents.parquet").chmod(0o600)
    run("patients", folder)
    run("report", folder)
    with (folder / "patients" / "patient_problems.csv").open(encoding="utf-8-sig", newline="") as file:
        assert [(row["patient"], row["problem"]) for row in csv.DictReader(file)] == [(f"'{name}", "asma")]
    written = [path for part in ("patients", "report") for path in (folder / part).rglob("*")]
    assert sys.platform == "win32" or {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in written} == {0}

    page, requests = browser.new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((folder / "patients" / "patients.html").as_uri())
    page.get_by_role("link", name=name).click()
    assert page.title() == f"Patient {name}"
    page.locator("summary", has_text="asma").first.click()
    assert markup in page.locator("blockquote:visible").text_content()
    assert page.locator("circle.point title").all_text_contents() == ["2024-01-01: 12", "2024-06-01: 10"]
    assert page.locator("svg.timeline circle.problem").count() == 1
    page.goto((folder / "report" / "report.html").as_uri())
    assert "asma" in page.locator("section.problems").text_content()
    assert page.locator("img").count() == 0
    assert all(url.startswith("file:") and url.endswith(".html") for url in requests)

    run("patients", folder, "--format", "parquet")
    assert {path.suffix for path in (folder / "patients").rglob("*.*")} == {".parquet"}
    assert pandas.read_parquet(folder / "patients" / "patient_results.parquet").value.tolist() == [12, 10]


def test_the_report_counts_notes(ward):
    tables = report(ward)
    assert tables["totals"].iloc[0].tolist() == [9, 5, "2023-01-10", "2024-02-14", 0]
    notes = tables["commonest"].set_index("code").notes
    assert (notes["E11.9"], notes["A10BA02"], notes["2160-0"]) == (2, 2, 3)
    assert "B01AF02" in notes and "M01AE01" not in notes


def test_the_reports_terms_become_a_lexicon(tmp_path):
    text = "Diagnóstico: enfermedad de Zuzuberri."
    folder = annotated(tmp_path, [("a", "2024-01-01", text), ("b", "2024-01-01", text)])
    run("report", folder)
    path = folder / "report" / "report-terms.tsv"
    [row] = csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines(), delimiter="\t")
    assert (row["term"], row["code"], row["mentions"]) == ("enfermedad de Zuzuberri", "", "2")
    path.write_bytes(filled := path.read_bytes().replace(b"\t\t", b"\tQ87.89\t"))
    assert load(lexicons=path)(text).records["problems"][0]["icd10"] == "Q87.89"
    run("report", folder)
    assert path.read_bytes() == filled
