"""The written Spanish lists of problems and procedures."""

import pytest

from medner.pipeline.lexicons import shelf

TERMS = shelf("es").folder.parent / "terms"


def codes(path):
    return [line.split("\t")[0] for line in path.read_text(encoding="utf-8").splitlines()[1:]]


@pytest.mark.parametrize(
    ("mention", "category"),
    [
        ("ca cu", "C53"),
        ("congestión pulmonar", "R09"),
        ("congestión pasiva pulmonar", "J81"),
        ("paresia facial central", "R29"),
        ("parálisis facial periférica", "G51"),
        ("atrofia cortical renal", "N26"),
        ("necrosis pulpar parcial", "K04"),
        ("dolor de tipo cólico", "R10"),
        ("incapacidad para la deambulación", "R26"),
        ("bloqueo aurículo-ventricular de alto grado", "I44"),
        ("infección urinaria por Morganella morganii", "N39"),
        ("trastorno del ritmo intestinal", "R19"),
        ("complejos ventriculares prematuros", "I49"),
        ("ptosis uterina", "N81"),
    ],
)
def test_a_term_is_not_taken_for_the_one_that_it_is_like(mention, category):
    assert shelf("es").book("ICD10CM")(mention).code[:3] == category


@pytest.mark.parametrize("folder", ["problems", "procedures"])
def test_each_row_is_in_its_chapters_file(folder):
    paths = sorted((TERMS / folder).glob("*.tsv"))
    starts = [path.name.split("-")[0].upper() for path in paths]
    for path, start, stop in zip(paths, starts, [*starts[1:], "~"], strict=True):
        assert [code for code in codes(path) if not start <= code < stop] == []


def test_each_diagnosis_code_is_in_the_real_table(data):
    from medner.workbench.codebooks.sources import table

    real = {row["code"] for row in table(data / "terminologies" / "icd10cm" / "order_2021.tsv.gz")}
    listed = [code for path in (TERMS / "problems").glob("*.tsv") for code in codes(path)]
    assert [code for code in listed if code.replace(".", "") not in real] == []


def test_each_procedure_code_opens_one_in_the_real_table(data):
    from medner.workbench.codebooks.sources import table

    real = [row["code"] for row in table(data / "terminologies" / "cie10-es" / "procedures_2018.tsv.gz")]
    openings = {code[:size] for code in real for size in range(4, 8)}
    listed = [code for path in (TERMS / "procedures").glob("*.tsv") for code in codes(path)]
    assert [code for code in listed if code not in openings] == []
