import pytest

from medner import annotate


def habits(text, lang="es"):
    rows = annotate(text, lang).records["habits"]
    return [(row["habit"], row["state"], *([row["amount"], row["unit"]] if row["unit"] else [])) for row in rows]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Fumadora de 15 cig/día.", [("tobacco", "current", 15, "cigarettes/d")]),
        ("Fuma medio paquete al día.", [("tobacco", "current", 0.5, "packs/d")]),
        ("Fumador de 1,5 paquetes / día .", [("tobacco", "current", 1.5, "packs/d")]),
        ("Fumador de 10-15 cigarrillos al día.", [("tobacco", "current")]),
        (
            "Ex-fumador (IPA 35). Bebedor de 3 UBE/día.",
            [("tobacco", "former", 35, "pack-years"), ("alcohol", "current", 3, "drinks/d")],
        ),
        ("Dejó de fumar.", [("tobacco", "former")]),
        ("No fuma ni bebe.", [("tobacco", "never"), ("alcohol", "never")]),
        ("No fumadora.", [("tobacco", "never")]),
        ("No fuma desde 2015.", [("tobacco", "former")]),
        ("Fumador hasta hace tres años.", [("tobacco", "former")]),
        ("Sin hábitos tóxicos.", [("tobacco", "never"), ("alcohol", "never")]),
        ("Hábitos: tabaco (-), alcohol ocasional.", [("tobacco", "never"), ("alcohol", "current")]),
        ("Niega consumo de alcohol.", [("alcohol", "never")]),
        ("Padre fumador. Ella es fumadora pasiva.", []),
        ("Se recomienda evitar el alcohol y el tabaco.", []),
        ("Se limpia la herida con alcohol. 25-OH vitamina D baja.", []),
    ],
)
def test_spanish_habits(text, expected):
    assert habits(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Former smoker, 30 pack-years.", [("tobacco", "former", 30, "pack-years")]),
        (
            "Smokes 1/2 ppd. EtOH: 4 drinks per week.",
            [("tobacco", "current", 0.5, "packs/d"), ("alcohol", "current", 4, "drinks/wk")],
        ),
        ("Denies tobacco or alcohol.", [("tobacco", "never"), ("alcohol", "never")]),
        ("Advised to avoid alcohol. Her husband smokes.", []),
    ],
)
def test_english_habits(text, expected):
    assert habits(text, "en") == expected


def test_a_habit_that_has_ended_is_no_problem():
    assert annotate("Ex fumador y exbebedor.").records["problems"] == []


@pytest.mark.parametrize("text", ["Actualmente no fuma.", "Niega alcohol en los días previos."])
def test_a_denial_for_a_while_is_not_never(text):
    assert annotate(text).records["habits"] == []
