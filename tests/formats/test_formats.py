import json
from pathlib import Path

import cassis
import pytest
from hypothesis import given
from seqeval.scheme import IOB2, Entities

from medner import Document, MednerError, read_corpus
from medner.formats.conll import to_conll
from medner.formats.html import to_html
from medner.formats.label_studio import read_task, to_task
from medner.formats.reading import ParsedDocument
from medner.formats.xmi import to_xmi, type_system
from medner.text.tags import flat
from tests.conftest import write
from tests.strategies import documents


def essence(doc, *fields):
    entities = [tuple(getattr(entity, field) for field in ("label", "attributes", *fields)) for entity in doc.entities]
    return doc.text, entities, [(r.label, r.head.id, r.tail.id) for r in doc.relations]


@given(documents())
def test_json_round_trip(doc):
    again = Document.from_dict(json.loads(json.dumps(doc.to_dict())))
    assert essence(again, "fragments", "concepts", "value", "score") == essence(
        doc, "fragments", "concepts", "value", "score"
    )


@given(documents())
def test_brat_round_trip(doc):
    again = Document.from_brat(doc.text, doc.to_brat())
    assert essence(again, "fragments", "concepts", "value") == essence(doc, "fragments", "concepts", "value")
    for line in doc.to_brat().splitlines():
        if line.startswith("T"):
            _, body, surface = line.split("\t", 2)
            offsets = [map(int, part.split()) for part in body.split(" ", 1)[1].split(";")]
            assert surface == " ".join(doc.text[slice(*pair)] for pair in offsets)


@given(documents(discontinuous=False))
def test_label_studio_round_trip(doc):
    reading = ParsedDocument(Document(""), "label-studio", "the task")
    read_task(reading, json.loads(json.dumps(to_task(doc))))
    assert essence(reading.doc, "fragments") == essence(doc, "fragments")


def test_a_document_of_format_1_opens_whole():
    stored = json.loads((Path(__file__).parents[1] / "stored" / "document-1.json").read_bytes())
    entities = [entity | {"expansion": None} for entity in stored["entities"]]
    assert Document.from_dict(stored).to_dict() == stored | {"entities": entities}


@pytest.mark.parametrize(
    ("ann", "message"),
    [
        ("T1\tDISO 0 3\tasm", "line 1: its text is not"),
        ("T1\tDISO 0 3\ttos\nA1\tAssertion T9 Negated", "line 2: it names an entity"),
        ("T1\tDISO 0 99\ttos", "outside the text"),
        ("tos", "not a BRAT"),
    ],
)
def test_bad_brat_names_its_line(tmp_path, ann, message):
    with pytest.raises(MednerError, match=message):
        read_corpus(write(tmp_path, {"a.txt": "tos seca", "a.ann": ann}))


def test_a_later_format_is_refused():
    with pytest.raises(MednerError, match="upgrade"):
        Document.from_dict({"format": 2})


@given(documents(discontinuous=False))
def test_xmi_loads_in_cassis_with_the_same_offsets(doc):
    cas = cassis.load_cas_from_xmi(to_xmi(doc), cassis.load_typesystem(type_system()))
    found = [
        (a.begin, a.end, a.label, a.assertion or "", a.affirmed) for a in cas.select("webanno.custom.MednerEntity")
    ]
    assert sorted(found) == sorted(
        (e.start, e.end, e.label, e.attributes.get("Assertion", ""), e.affirmed) for e in doc.entities
    )
    assert len(cas.sofa_string) == len(doc.text)
    assert [r.label for r in cas.select("webanno.custom.MednerRelation")] == [r.label for r in doc.relations]


def test_conll_is_strict_iob2_and_shows_context(discharge):
    sentences = [[line.split("\t") for line in block.splitlines()] for block in to_conll(discharge).split("\n\n")]
    found = Entities([[row[-1] for row in rows] for rows in sentences], IOB2).entities
    spans = [
        (e.tag, int(sentences[e.sent_id][e.start][1]), int(sentences[e.sent_id][e.end - 1][2]))
        for row in found
        for e in row
    ]
    assert sorted(spans) == sorted((e.label, e.start, e.end) for e in flat(discharge.entities))
    assert "Negated\tB-DISO" in next(line for line in to_conll(discharge).splitlines() if line.startswith("hemoptisis"))


def test_html_shows_the_text_literally_in_a_browser(pipeline, tmp_path, browser):
    text = '😷 <script>window.ran = 1</script> <b>PA <120 y >80</b> & "x".\r\nNiega dolor abdominal. Tiene asma.'
    page_file = write(tmp_path, {"n.html": to_html(pipeline(text, id="</title><i>"))}) / "n.html"
    page, requests = browser.new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(page_file.as_uri())
    assert page.locator(".medner-text").text_content() == text
    assert (page.evaluate("window.ran"), page.title(), requests) == (None, "</title><i>", [page_file.as_uri()])
    negated = page.locator('[data-tag="DISO · Negated"]')
    assert negated.text_content() == "dolor abdominal"
    assert "line-through" in negated.evaluate("node => getComputedStyle(node).textDecorationLine")


@given(documents())
def test_html_keeps_the_text_and_tags_each_entity_once(doc):
    from html import unescape
    from re import sub

    body = to_html(doc).partition("<body>")[2].rpartition("</body>")[0]
    assert unescape(sub("<[^>]*>", "", body)) == doc.text
    assert body.count("<span") == body.count("</span>")
    assert body.count(" data-tag=") == len(doc.entities)
