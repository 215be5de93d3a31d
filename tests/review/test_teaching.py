"""What corrections teach the next run, and what they must not."""

from functools import partial

import pytest

import medner
from medner.review import corrections as kinds
from medner.review.teaching import teach
from medner.review.views import view
from tests.conftest import write
from tests.review.test_queue import reviewing, save

REMOVE = kinds.Remove("remove", "T1")
RECODE = kinds.SetCode("code", "T1", "ICD10CM", "M1A.9", "gota crónica")


@pytest.fixture
def taught(rules_only, tmp_path):
    """Review notes, each a text and its correction, and give the problems that the next run finds in a text."""

    def review(*notes):
        write(tmp_path, {f"{number}.txt": text for number, (text, _) in enumerate(notes)})
        with reviewing(rules_only, tmp_path) as queue:
            for number, (_, correction) in enumerate(notes):
                save(queue, number, correction)
        pipeline = medner.load(model="none", config=teach(tmp_path)[1])
        return lambda text: [(row["problem"], row["icd10"]) for row in pipeline(text).records["problems"]]

    return review


def test_added_longer_relabelled_and_recoded_mentions_become_terms(taught):
    problems = taught(
        ('Tiene mal "de, qux".', kinds.Add("add", "DISO", 6, 19)),
        ("Tiene asma zeta.", kinds.Move("move", "T1", 6, 15)),
        ("Tiene anemia.", kinds.Relabel("relabel", "T1", "Observation")),
        ("Tiene gota.", RECODE),
    )
    found = problems('MAL "DE, QUX". Tiene asma zeta y anemia. Gota.')
    assert [words for words, _ in found] == ['MAL "DE, QUX"', "asma zeta", "Gota"]
    assert found[-1][1] == "M1A.9"


def test_one_removal_of_a_known_term_holds_only_after_the_same_words(taught):
    problems = taught(("Va al club del asma.", REMOVE), ("Gota.", REMOVE))
    assert [words for words, _ in problems("Cita en Club del Asma. Tiene asma y gota.")] == ["asma", "gota"]


def test_a_term_that_is_always_removed_is_left_out_everywhere(taught):
    problems = taught(*((f"{opening} gota.", REMOVE) for opening in ("Con", "Cae la", "Otra")))
    assert problems("Tiene gota.") == []


def test_nothing_is_taught_that_another_note_contradicts(taught):
    problems = taught(("Tiene asma.", REMOVE), ("Tiene asma.", None), ("Tiene gota.", RECODE), ("Con gota.", None))
    assert problems("Tiene asma. Tiene gota.") == [("asma", "J45.909"), ("gota", "M10.9")]


# A sentence, the reviewer's state or subject for its [mention], and what later notes then say of that mention.
SENTENCES = [
    ("Brilla por su ausencia la [anemia].", "denied", {
        "Tiene asma. BRILLA por su ausencia la [anemia]": ("denied", "Patient"),
        "Brilla la [anemia].": ("present", "Patient"),
    }),
    ("Sin duda alguna sin más [asma].", "present", {
        "Tos. Sin duda alguna sin más [asma].": ("present", "Patient"),
        "Sin más [asma].": ("denied", "Patient"),
        "Diagnóstico diferencial:\nTos. Sin duda alguna sin más [asma].": ("denied", "Patient"),
        "Antecedentes familiares:\nTos. Sin duda alguna sin más [asma].": ("present", "Family_member"),
    }),
    ("Fuera con el [enalapril].", "stopped", {"Fuera con el [enalapril].": ("stopped", "Patient")}),
    ("Le fue fatal la [amoxicilina].", "allergy", {"Le fue fatal la [amoxicilina].": ("allergy", "Patient")}),
    ("Su compi tiene [gota].", "Other", {
        "Su compi tiene [gota].": ("present", "Other"),
        "Tiene [gota].": ("present", "Patient"),
    }),
    ("Tiene [psoriasis].", "Patient", {"Antecedentes familiares:\nTiene [psoriasis].": ("present", "Family_member")}),
    ("[Omeprazol] 20 mg.", "allergy", {"[Omeprazol] 20 mg.": ("present", "Patient")}),
    ("Hoy con [neumonía]. Hoy con neumonía.", "denied", {"Hoy con [neumonía].": ("present", "Patient")}),
]  # fmt: skip


def test_a_state_or_subject_holds_for_its_sentence_alone_and_never_against_a_heading(rules_only, tmp_path):
    def read(pipeline, markup):
        doc = pipeline(markup.replace("[", "").replace("]", ""))
        return doc, next(entity for entity in doc.entities if entity.start == markup.index("["))

    docs = [read(rules_only, markup) for markup, _, _ in SENTENCES]
    write(tmp_path, {f"{number}.txt": doc.text for number, (doc, _) in enumerate(docs)})
    with reviewing(rules_only, tmp_path) as queue:
        for number, ((_, entity), (_, value, _)) in enumerate(zip(docs, SENTENCES, strict=True)):
            kind = partial(kinds.SetState, "state") if value.islower() else partial(kinds.SetWhose, "whose")
            save(queue, number, kind(entity.id, value))
    learned, settings = teach(tmp_path)
    pipeline = medner.load(model="none", config=settings)
    assert learned.withheld == 2
    for markup, expected in (pair for _, _, later in SENTENCES for pair in later.items()):
        doc, entity = read(pipeline, markup)
        assert view(pipeline.config, doc)["states"][entity.id] == expected, markup
