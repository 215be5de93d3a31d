"""What only the model finds, and what it must leave."""

import re

import pytest

from medner import MednerError, deidentify, load


@pytest.mark.parametrize(
    ("lang", "markup"),
    [
        ("es", "Lo trae su hija [Marisa] desde la [Residencia Los Almendros] por fiebre."),
        ("es", "LO TRAE SU HIJA [MARISA]. VIVE EN [ALBACETE]. ES [CARPINTERO]."),
        ("es", "hablo con [josefa], su esposa, y con el dr [olmedo]"),
        ("es", "Parkinson en tratamiento con Sinemet y Sintrom. Sonda Foley. Glasgow 15. Dolor 7/10."),
        ("es", "Mujer con Parkinson, NHC [4481209]. Vive con Alzheimer desde hace años."),
        ("es", "Crece Escherichia Coli. Calcio 9,1 (8,7-10,6). Plaquetas 250.000."),
        ("en", "[Harriet Bloom] was seen with her son [Trevor] on [March 4, 2024]."),
        ("en", "Parkinson's disease on Sinemet. Foley in place. Glasgow 15."),
    ],
)
def test_running_text(lang, markup):
    masked = deidentify(re.sub(r"[][]", "", markup), lang).text
    assert re.sub(r"\[.*?]", "[]", masked) == re.sub(r"\[.*?]", "[]", markup)


def test_kept_kinds_are_listed_and_a_relatives_name_is_not_one_of_them():
    found = deidentify("Varón de 54 años, que acude con su hija Marisa.").identifiers
    assert [item.kind for item in found] == ["sex", "age", "kinship", "name"]
    assert found[-1].label == found[-2].label == "FAMILIARES_SUJETO_ASISTENCIA"


def test_the_end_of_a_long_line_is_read():
    assert "Marisa" not in deidentify("sin cambios y " * 400 + "lo trae su hija Marisa").text


def test_the_model_is_not_one_to_annotate_with():
    with pytest.raises(MednerError, match="no medner model"):
        load(model="identifiers")
