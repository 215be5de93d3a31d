"""What the cues and headings make of a drug's state, with the lexicon in the model's place."""

import pytest


@pytest.mark.parametrize(
    ("lang", "text", "states"),
    [
        ("es", "Toma ibuprofeno.", "taken"),
        ("es", "Iniciará ibuprofeno mañana.", "planned"),
        ("es", "Tomaba ibuprofeno.", "past"),
        ("es", "No toma ibuprofeno.", "not_taken"),
        ("es", "Su madre toma ibuprofeno.", "someone_else"),
        ("es", "Alergia al ibuprofeno.", "allergy"),
        ("es", "AMC: ibuprofeno.", "allergy"),
        ("es", "Alergias:\nFármacos: ibuprofeno\nTratamiento: omeprazol", "allergy taken"),
        ("es", "Retirar digoxina, furosemida y ramipril. Seguir con bisoprolol.", "stopped stopped stopped taken"),
        ("es", "Se cambia omeprazol por pantoprazol.", "stopped taken"),
        ("es", "Empezó alendronato, pero lo abandonó.", "stopped"),
        ("es", "Si el potasio sube, retirar espironolactona.", "conditional"),
        ("es", "Valorar añadir ezetimiba.", "conditional"),
        ("es", "Valorar suspender digoxina.", "taken"),
        ("es", "Neumonía en 2017 tratada con levofloxacino.", "past"),
        ("es", "AP: linfoma tratado con vincristina.", "past"),
        ("es", "HTA diagnosticada en 2017, tratada con enalapril.", "taken"),
        ("es", "Osteomielitis en 2023, tratada desde entonces con doxiciclina.", "taken"),
        ("es", "Ingresa por neumonía, tratada con levofloxacino.", "taken"),
        ("es", "ALERGIA - PENICILINA - DIPIRONA", "allergy allergy"),
        ("es", "Se suspende digoxina. La digoxina explica las náuseas.", "stopped stopped"),
        ("es", "Se suspende digoxina. Hoy se reintroduce digoxina.", "stopped taken"),
        ("en", "Digoxin was stopped. The digoxin explains her nausea.", "stopped stopped"),
        ("en", "Digoxin was held. Digoxin was resumed. The digoxin suits her.", "stopped taken taken"),
        ("en", "Digoxin was held. Digoxin 125 mcg daily.", "stopped taken"),
        ("en", "Pneumonia in 2017, treated with levofloxacin.", "past"),
        ("en", "All: codeine", "allergy"),
        ("en", "Stop ibuprofen, lisinopril and metformin. Continue aspirin.", "stopped stopped stopped taken"),
        ("en", "Switch omeprazole to pantoprazole.", "stopped taken"),
        ("en", "He was on sertraline but stopped it.", "stopped"),
        ("en", "Consider adding ezetimibe.", "conditional"),
        ("en", "Completed a week of amoxicillin.", "past"),
    ],
)
def test_state(without_a_model, lang, text, states):
    rows = [row for row in without_a_model[lang](text).records["medications"] if row["drug"] != "potasio"]
    assert [row["state"] for row in rows] == states.split()
    assert [row["affirmed"] for row in rows] == [state in ("taken", "past") for state in states.split()]
