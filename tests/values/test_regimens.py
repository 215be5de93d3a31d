import pytest
from hypothesis import given
from hypothesis import strategies as st

import medner
from medner.document import Relation


@pytest.fixture(scope="module")
def spanish():
    return medner.load(model="none")


@pytest.fixture(scope="module")
def english():
    return medner.load(lang="en", model="none")


def column(pipeline, text, name="daily_dose"):
    return [row[name] for row in pipeline(text).records["medications"]]


@pytest.mark.parametrize(
    ("text", "daily"),
    [
        ("Eutirox 88 en ayunas.", 0.088),
        ("Carvedilol 25 1/2-0-1/2.", 25),
        ("Bisoprolol 2 ´ 5 ( 1 - 0 - 1 )", 5),
        ("Ramipril 5 (0.5.0.0.5)", 5),
        ("Amaryl 2 (1-0-0)", 2),
        ("Lyrica 25-0-75", 100),
        ("Losartán 100 mg, medio comprimido con el desayuno y la cena.", 100),
        ("Seguril 40 mg, 1 comprimido en el desayuno y medio en la comida.", 60),
        ("Enalapril 10 mg: desayuno 1, comida 0, cena 2.", 30),
        ("Atenolol 50 mg, un comprimido y medio al día.", 75),
        ("Torasemida 10 mg, 2 comprimidos al día (desayuno y comida).", 20),
        ("Quetiapina 25 mg por la mañana y 50 por la noche.", 75),
        ("Trazodona 100 mg por la noche, al acostarse.", 100),
        ("Clometiazol 192 mg con la cena y al acostarse.", 384),
        ("Levetiracetam 500 mg a las 9 y a las 21 h.", 1000),
        ("Ibuprofeno 400 mgrs. 1 comp. cada 8 h. durante 3 días.", 1200),
        ("Sulpirida 50 - 1 cápsula cada 8 h.", 150),
        ("Diazepam 5 mg, 2 comprimdos en la cena.", 10),
        ("Amoxi-clav 1 g/8.", 3000),
        ("Ciprofloxacino 500/12h.", 1000),
        ("Ciprofloxacino 750/12.", 1500),
        ("Losartán 50 mg VO día.", 50),
        ("Metformina 850 mg 1 tab VO c/12 hrs x 30 días", 1700),
        ("Dos comprimidos de metformina 500 mg al día.", 1000),
        ("Cefalexina 250 mg/5 ml, 10 ml cada 8 horas.", 1500),
        ("Ceftazidima 6 g/24 h (2 g cada 8 h).", 6000),
        ("Acenocumarol 2.375 mg al día.", 2.375),
        ("Metformina 1,000 mg cada 12 h.", 2000),
        ("Bajamos Seguril de 80 a 40 mg al día.", 40),
        ("Seguril 40 mg 1-1-0, se reduce a 1-0-0.", 40),
        ("Omeprazol 20 mg\n1 cápsula al día", 20),
        ("Enalapril 10 mg al día y TA cada 8 horas.", 10),
        ("Sertralina 100 mg; medio comprimido con el desayuno", 50),
        ("Mirtazapina 30 mg (nuevo, para descansar), medio comprimido al acostarse", 15),
        ("Torasemida 10 mg, baja dosis, medio comprimido con el desayuno", 5),
        ("Deprax 100, 1 comprimido y medio antes de dormir", 150),
        ("Atenolol 50 mg, medio en el desayuno y otro medio en la cena", 50),
        ("Enalapril 10 mg 1x2", 20),
        ("Risperidona 2.500 mg al día", 2.5),
        ("Clorazepato 10 mg, comprimido y medio por la noche", 15),
        ("Fosfomicina 2 g/12/ev", 4000),
        ("Ramipril: se sube de 2,5 mg/12h a 5 mg/12h", 10),
        ("Atenolol 25 mg/día -> 50 mg/día", 50),
        ("Acetilcisteína 200 sobres, 1 s. cada 8 h.", 600),
        ("RAMIPRIL 5MG 28 COMPRIMIDOS / 1 COMPRIMIDO CADA 24 HORAS", 5),
        ("Enoxaparina 70 mg cada 12 horas (1 mg/kg)", 140),
        ("Metformina 850 mg 1 c 8 hrs", 2550),
        ("Tacrolimus 3 mg-0-2 mg", 5),
        ("Quetiapina 25 mg (0-0-1 + 1/2)", 37.5),
        ("Se subió el citalopram desde 10 mg hasta 20 mg al día", 20),
        ("Atenolol: antes 25 mg, ahora 50 mg al día", 50),
        ("Deflazacort, dos de 6 mg al día", 12),
        ("Citalopram 10 → 20 mg/día", 20),
        ("Paracetamol 1,000 mg cada 12 horas", 2000),
        ("Eutirox 50 (1-0-0) a partir del martes 4", 0.05),
        ("Omeprazol 20 mg en la cena (puede gastar antes los de 10 mg)", 20),
    ],
)
def test_the_daily_dose_that_follows(spanish, text, daily):
    assert column(spanish, text) == [daily]


@pytest.mark.parametrize(
    "text",
    [
        "Digoxina 0,25 mg 1-0-0 excepto domingos.",
        "Digoxina 0,25 mg, 1 comprimido de lunes a viernes.",
        "Metformina 850 mg con la cena los días impares.",
        "Metotrexato 2,5 mg, 4 comprimidos los martes.",
        "Prednisona 5 mg a días alternos.",
        "Tramadol 50 mg cada 6-8 horas.",
        "Tramadol 50 mg, 1 o 2 cápsulas cada 8 horas.",
        "Tramadol 50 mg hasta 3 veces al día.",
        "Nolotil 575 mg cada 8 h. si dolor.",
        "En caso de fiebre, paracetamol 1 g cada 8 horas.",
        "Paracetamol 1 g iv a las 14:00.",
        "Acfol 5 mg al día siguiente.",
        "Omeprazol 20 mg mañana.",
        "Subir Lantus 2 unidades cada día.",
        "Furosemida 20 mg (medio comprimido) al día.",
        "Risperidona 1 cada 12 horas.",
        "RAMIPRIL 5MG 28 COMPRIMIDOS CADA 24 HORAS",
        "Heparina sódica 900 U por hora.",
        "Prednisona 30 mg - 20 mg - 10 mg.",
        "Cefazolina 1 g 1x3 días.",
        "Eutirox 100 mg en ayunas.",
        "Fentanilo 25 mcg/h, un parche al día.",
        "Enalapril/HCTZ 20/12,5 mg al día.",
        "Gliclazida 30 mg, 1 comprimido en desyuno y cena.",
        "Omeprazol 20 mg\nDieta blanda 3 veces al día",
    ],
)
def test_no_daily_dose_where_none_follows(spanish, text):
    assert column(spanish, text) == [None]


@pytest.mark.parametrize(
    ("text", "daily"),
    [
        ("Metformin 500 mg ii tabs BID.", [2000]),
        ("Metoprolol 50 mg, half a tablet twice a day.", [50]),
        ("Synthroid 75 qam. Lasix 40 BID.", [0.075, 80]),
        ("Ramipril 5 mg od, atorvastatin 40 mg nocte.", [5, 40]),
        ("Cefalexin 500 mg PO q6.", [2000]),
        ("Paracetamol 1 g 6-hourly.", [4000]),
        ("Keppra 500 mg, one in the morning and two at night.", [1500]),
        ("Atenolol 100 mg daily was cut to 50 mg daily.", [50]),
        ("Prednisolone 30 mg daily x 5 days, then 15 mg daily x 5 days.", [30, 15]),
        ("Vancomycin 1 g every 12 hours. 2 g IV ceftriaxone daily.", [2000, 2000]),
        ("Pregabalin was raised from 50 mg bid up to 75 mg bid.", [150]),
        ("Atenolol, previously 25 mg daily, is now 50 mg daily.", [50]),
        ("Atenolol 25 mg daily, increased today by her GP to 50 mg daily.", [50]),
        ("Atenolol 25 mg daily, may increase to 50 mg daily.", [25]),
        ("We took the atenolol up from 25 mg to 50 mg daily.", [50]),
        ("Baclofen 10 mg at 7 am, noon and 6 pm.", [30]),
        ("Atenolol up to 50 mg daily.", [None]),
        ("Prednisolone: takes three of the 5 mg tablets daily.", [15]),
        ("Prednisolone 5 mg, eight each morning.", [40]),
        ("Takes two 20 mg furosemide tablets daily.", [40]),
        ("Day 3 of 250 mg azithromycin daily.", [250]),
        ("Prednisolone 30 mg daily for a week, 20 mg daily for a week.", [30, 20]),
        ("Warfarin 5 mg daily except Sundays.", [None]),
        ("Oxycodone 5 mg q6h prn.", [None]),
    ],
)
def test_english_sigs(english, text, daily):
    assert column(english, text) == daily


@pytest.mark.parametrize(
    ("text", "daily"),
    [
        ("Prednisona 20 mg al día hasta el 2 de mayo, después 10 mg al día.", [20, 10]),
        ("Dezacor 30: 1 comprimido al día 3 días; medio comprimido al día 3 días.", [30, 15]),
        ("Deflazacort\n30 mg al día 4 días\n15 mg al día 4 días", [30, 15]),
        ("Toma 20 mg omeprazol al día, 10 mg simvastatina al día.", [20, 10]),
        ("Se pautan atenolol y ramipril, 50 mg y 5 mg al día.", [50, 5]),
        ("- Diazepam 5 mg, 1 comprimido en el desayuno o bien si ansiedad - Ramipril 5 mg al día", [None, 5]),
        ("Ramipril, si dolor metamizol 575 mg cada 8 horas", [None, None]),
        ("Zaldiar 37,5/325 1-2 cada 8 h a demanda, ramipril 5 mg al día", [None, 5]),
        ("Si dolor: - Metamizol 575 mg cada 8 horas", [None]),
        ("Valsartán 160/HCTZ 25 mg (1-0-0)", [160, 25]),
        ("Amoxicilina 500/Clavulánico 125 cada 8 h", [1500, 375]),
        ("Ceftriaxona y claritromicina, 1 g y 500 mg al día, respectivamente.", [1000, 500]),
    ],
)
def test_each_step_and_ingredient_has_its_daily_dose(spanish, text, daily):
    assert column(spanish, text) == daily


def test_a_range_has_no_one_amount(spanish):
    assert column(spanish, "Movicol, entre 1 a 3 sobres al día.", "amount") == [None]


def test_a_taper_has_a_row_for_each_step(spanish):
    text = "Dacortin 30 mg: 1 comprimido al día durante 3 días, luego medio al día 4 días."
    rows = spanish(text).records["medications"]
    assert [(row["daily_dose"], row["duration"]) for row in rows] == [(30, "P3D"), (15, "P4D")]
    assert rows[0]["entity"] == rows[1]["entity"]


@pytest.mark.parametrize(
    ("text", "amounts"),
    [
        ("Ramipril y bisoprolol, 10 mg y 5 mg respectivamente.", [10, 5]),
        ("Se cambia Sintrom por Xarelto 20.", [None, 20]),
        ("Enalapril 10 mg y 40 mg de furosemida.", [10, 40]),
        ("30 mg morfina + 15 mg midazolam.", [30, 15]),
        ("Pregabalina (Lyrica) 75 mg.", [75, 75]),
        ("Sintrom 12/03/2024.", [None]),
    ],
)
def test_each_dose_has_its_own_drug(spanish, text, amounts):
    assert column(spanish, text, "amount") == amounts


def test_the_table_follows_a_dose_that_a_person_moves(spanish):
    doc = spanish("Eutirox 50 al día. Losartán.")
    _, losartan = doc.labelled("CHEM")
    doc.relations = [Relation(link.label, losartan, link.tail) for link in doc.relations if link.tail.label != "CHEM"]
    spanish.revise(doc)
    assert [(row["drug"], row["unit"], row["daily_dose"]) for row in doc.records["medications"]] == [
        ("Eutirox", None, None),
        ("Losartán", "mg", 50),
    ]


WORDS = """Sintrom enalapril Lantus calcio 0 1 2 20 850 0,5 1.125 1,000 1.2.3.4 1/2 ½ 1-0-1 0-0-0 25-0-25
mg UI ml kg comprimido medio uno cada al día h horas veces x desayuno cena mañana lunes las a de y o durante luego
subir respectivamente si vo / - , . ( ) : +"""


@given(st.lists(st.sampled_from([*WORDS.split(), "\n"]), max_size=14), st.sampled_from([" ", ""]))
def test_any_wording_gives_sound_rows_that_revising_keeps(spanish, words, space):
    doc = spanish("Enalapril " + space.join(words))
    rows = doc.records["medications"]
    assert all(row["daily_dose"] is None or row["daily_dose"] > 0 for row in rows)
    assert all(entity.text == doc.text[entity.start : entity.end] for entity in doc.entities)
    spanish.revise(doc)
    assert doc.records["medications"] == rows


@given(st.lists(st.sampled_from([0, 0.5, 1, 2]), min_size=3, max_size=4).filter(any), st.sampled_from(["-", " - "]))
def test_a_schedule_adds_up(spanish, tablets, dash):
    schedule = dash.join({0.5: "1/2"}.get(count, str(count)) for count in tablets)
    assert column(spanish, f"Enalapril 20 ({schedule})") == [20 * sum(tablets)]
