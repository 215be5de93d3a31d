"""Rules against a model's opinion, which each test states itself."""

import re
from pathlib import Path

import pytest

from medner.context.arbiter import Proposer
from medner.document import Document, Reason
from medner.draft import Draft, Opinion
from medner.rules.loading import load_segmenter


def decided(runners, text, words, label="DISO", stated=False, **opinion):
    """The mention `words`, to which a model gave the attributes `opinion`, after the rules."""
    draft = Draft(Document(text), load_segmenter("es")(text))
    at = text.index(words)
    why = {aspect: Reason("model") for aspect in ("entity", *opinion)}
    entity = draft.doc.entity(label, [(at, at + len(words))], attributes=opinion, why=why)
    draft.opinions.append(Opinion([entity], [], frozenset([label]), frozenset([label]), 1))
    draft.stated.update((entity, name) for name in opinion if stated)
    for step in runners["es"].steps:
        step.run(draft)
    return entity


@pytest.mark.parametrize(
    ("text", "model", "outcome"),
    [
        pytest.param("☒ Tos", "Negated", None, id="a tick box over the model"),
        pytest.param("Sin tos.", None, "Negated", id="a cue over the model's silence"),
        pytest.param("Sin tos.", "Speculated", "Negated", id="a cue over the model"),
        pytest.param("Dx dif: gripe; tos.", "Negated", "Speculated", id="a section over a boundary"),
        pytest.param("No fuma pero hay mucha tos.", "Negated", None, id="a boundary over the model"),
        pytest.param("No fiebre, leve tos.", "Negated", None, id="a statement is a boundary"),
        pytest.param("No fiebre, leve tos ni dolor.", "Negated", "Negated", id="unless the list is closed"),
        pytest.param("Parece tos.", "Negated", "Negated", id="the model over a filling cue"),
        pytest.param("Parece tos.", None, "Speculated", id="a filling cue over the model's silence"),
        pytest.param("Niega haber notado mucha tos.", None, None, id="the model's silence over a far cue"),
        pytest.param("Criterios de exclusión:\nSin tos.", None, None, id="the model in a trial's criteria"),
        pytest.param("No duerme por la tos.", "Negated", None, id="an affirmation undoes a denial"),
        pytest.param("Quizá debido a tos.", "Speculated", "Speculated", id="but not a doubt"),
        pytest.param("Posible gripe, tiene tos.", "Speculated", None, id="unless it opens a new clause"),
    ],
)
def test_precedence(runners, text, model, outcome):
    opinion = {"Assertion": model} if model else {}
    words = "Tos" if "Tos" in text else "tos"
    assert decided(runners, text, words, **opinion).attributes.get("Assertion") == outcome


def test_a_firm_cue_overrules_the_model_from_afar(runners):
    drug = decided(runners, "Se suspende hoy mismo litio.", "litio", "CHEM")
    assert (drug.attributes, drug.why["Assertion"].rule) == ({"Assertion": "Negated"}, "stopped")


def test_a_rule_that_agrees_with_the_model_gives_the_reason(runners):
    assert decided(runners, "Parece tos.", "tos", Assertion="Speculated").why["Assertion"].rule == "seems"


def test_what_a_users_stage_set_stands(runners):
    entity = decided(runners, "Sin tos.", "tos", stated=True, Assertion="Speculated")
    assert entity.attributes == {"Assertion": "Speculated"}


def test_a_label_that_no_rule_names_is_denied_as_a_disorder_is(runners):
    assert decided(runners, "Sin tos.", "tos", "Finding").attributes == {"Assertion": "Negated"}


def test_a_relative_who_is_only_nearby_does_not_take_the_finding(runners):
    assert decided(runners, "Desde que murió su madre tiene tos.", "tos", Status="Family_history_of").affirmed
    assert not decided(runners, "Su madre murió. Allí hubo tos.", "tos", Status="Family_history_of").affirmed


@pytest.mark.parametrize(
    "text",
    ["Allí hubo tos.", "Tiene tos. Su madre murió.", "Su madre murió. Paciente con tos.", "AF: madre sana. EA: tos."],
)
def test_the_model_cannot_give_a_finding_to_a_relative_who_is_not_near(runners, text):
    assert decided(runners, text, "tos", Status="Family_history_of").affirmed


def test_the_manual_prints_the_table():
    page = (Path(__file__).parents[2] / "docs" / "context.md").read_text(encoding="utf-8")
    assert re.findall(r"^\| \d+ \| (.*) \|$", page, re.MULTILINE) == [source.value for source in Proposer]
