"""Reading, converting, describing, checking and splitting corpora."""

import gzip
import json
import random
from collections import Counter

import cassis
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from seqeval.metrics.sequence_labeling import get_entities
from typer.testing import CliRunner

from medner import Document, MednerError, read_corpus
from medner.cli import app
from medner.formats.brat import parse_brat
from medner.formats.conll import parse_conll, to_conll
from medner.formats.corpus import scan_corpus, sound_readings
from medner.formats.json import to_json
from medner.formats.pubtator import parse_pubtator
from medner.formats.reading import ParsedDocument
from medner.formats.xmi import parse_xmi, to_xmi
from medner.rules.loading import load_segmenter
from medner.text.alignment import letters
from medner.text.tags import flat
from medner.workbench.corpora import checks
from medner.workbench.corpora.conversion import convert
from medner.workbench.corpora.duplicates import copies
from medner.workbench.corpora.splitting import split
from medner.workbench.corpora.writing import WRITERS
from tests.conftest import tree, write
from tests.strategies import documents

NAME = "Eustaquia"
TEXT = f"{NAME} niega dolor torácico y abdominal.\r\nToma AAS."
ANN = """T1\tNeg_cue 10 15\tniega
T2\tDISO 16 30\tdolor torácico
T3\tANAT 22 30\ttorácico
T4\tDISO 16 21;33 42\tdolor abdominal
T5\tCHEM 50 53\tAAS
A1\tAssertion T2 Negated
R1\tNegation Arg1:T1 Arg2:T2
#1\tAnnotatorNotes T2\tC0008031; Chest pain
#2\tAnnotatorNotes T5\task again
"""
PUBTATOR = """7|t|Aspirin and "bad" asthma.
7|a|Ocular and renal toxicity.
7\t0\t7\tAspirin\tChemical\tD001241
7\t12\t24\t bad  asthma\tDisease\t-1
7\t26\t51\tOcular and renal toxicity\tDisease\tD014786|OMIM:1+ C0000001\tOcular toxicity|renal toxicity
7\tCID\tD001241\tD014786

"""
PLAIN = " Se solicita una radiografía y se revisa en la consulta." * 3  # so that the encoding is beyond doubt
SEGMENT = load_segmenter("es")


def cli(*arguments, code=0):
    """In this process, which is many times quicker than a new one."""
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.stdout


def mentions(doc):
    return [(entity.label, entity.text) for entity in doc.entities]


def test_pubtator(tmp_path):
    [doc] = read_corpus(write(tmp_path, {"set.txt": PUBTATOR * 2, "README.txt": "About this corpus."}))
    assert (doc.id, doc.text) == ("7", 'Aspirin and "bad" asthma. Ocular and renal toxicity.')
    assert [[(c.system, c.code) for c in entity.concepts] for entity in doc.entities] == [
        [("MeSH", "D001241")], [], [("MeSH", "D014786"), ("OMIM", "1"), ("UMLS", "C0000001")],
    ]  # fmt: skip
    assert mentions(read_corpus(write(tmp_path, {"set.txt": PUBTATOR.replace("\n", " \r\n")}))[0]) == mentions(doc)
    assert doc.records == {"document_relations": [{"label": "CID", "head": "D001241", "tail": "D014786"}]}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.conll", "Sin\tO\ntos\tB-O\nseca\tI-O\n\nAAS\tB-CHEM\n"),
        ("a.txt", "-DOCSTART- -X- O O\r\n\r\nSin P O O\r\ntos N B-NP I-O\r\nseca A I-NP I-O\r\n\r\nAAS N O I-CHEM"),
        ("a.tsv", "token\ttag\nSin\tO\ntos\tB-O\nseca\tE-O\n\t\nAAS\tS-CHEM\n".encode("utf-16")),
        ("a.iob.gz", gzip.compress(b"# a comment\nSin  O\ntos  B-O\nseca  L-O \n\n\nAAS  U-CHEM\n")),
    ],
)
def test_conll_as_people_write_it(tmp_path, name, content):
    [doc] = read_corpus(write(tmp_path, {name: content}))
    assert (doc.id, doc.text, mentions(doc)) == ("a", "Sin tos seca\nAAS", [("O", "tos seca"), ("CHEM", "AAS")])


def test_conll_documents(tmp_path):
    write(
        tmp_path, {"a.conll": "-DOCSTART- (12)\n\n#\tO\n\n-DOCSTART-\tO\n\ntos\tB-DISO\n", "b.conll": "a O\n\n" * 501}
    )
    assert [(doc.id, doc.text) for doc in read_corpus(tmp_path / "a.conll")] == [("12", "#"), ("a-2", "tos")]
    assert len(read_corpus(tmp_path / "b.conll")) == 501


@given(st.lists(st.sampled_from(["O", "B-X", "I-X", "E-X", "S-X", "B-Y", "I-Y"]), min_size=1, max_size=12))
def test_tags_are_read_as_seqeval_reads_them(tags):
    [reading] = parse_conll("".join(f"w\t{tag}\n" for tag in tags), "a")
    assert [(e.label, e.start // 2, e.end // 2) for e in reading.document().entities] == get_entities(tags)


def test_xmi_of_another_type_system(tmp_path):
    types = cassis.load_dkpro_core_typesystem()
    finding, link = types.create_type("webanno.custom.Finding"), types.create_type("webanno.custom.Link")
    types.create_feature(finding, "negated", "uima.cas.Boolean")
    for feature, kind in (("Governor", "uima.tcas.Annotation"), ("Dependent", finding), ("label", "uima.cas.String")):
        types.create_feature(link, feature, kind)
    cas = cassis.Cas(types, sofa_string="😷 AAS:\nsin tos")
    drug = types.get_type("de.tudarmstadt.ukp.dkpro.core.api.ner.type.NamedEntity")(
        begin=2, end=5, value="CHEM", identifier="http://example.org/aspirin"
    )
    token = types.get_type("de.tudarmstadt.ukp.dkpro.core.api.segmentation.type.Token")(begin=2, end=5)
    cough = finding(begin=11, end=14, negated=True)
    cas.add_all([drug, token, cough, link(begin=11, end=14, Governor=drug, Dependent=cough, label="Causes")])
    [doc] = read_corpus(write(tmp_path, {"a.xmi": cas.to_xmi(pretty_print=True), "TypeSystem.xml": types.to_xml()}))
    assert mentions(doc) == [("CHEM", "AAS"), ("Finding", "tos")]
    assert (doc.entities[0].concepts[0].code, doc.entities[1].attributes) == (drug.identifier, {"negated": ""})
    assert [(r.label, r.head.text, r.tail.text) for r in doc.relations] == [("Causes", "AAS", "tos")]


def region(start, end, text):
    return {"id": "r", "type": "labels", "value": {"start": start, "end": end, "text": text, "labels": ["DISO"]}}


@pytest.mark.parametrize(
    "content",
    [
        [{"id": 4, "data": {"nota": "😷 tos"}, "annotations": [{"result": [region(2, 5, "tos")]}]}],
        [{"id": 4, "data": {"text": "😷 tos"}, "annotations": [{"result": [region(3, 6, "tos")]}]}],
        [{"id": 4, "annotation_id": 1, "text": "😷 tos", "label": [region(2, 5, "tos")["value"]]}],
        {"id": 4, "text": "😷 tos", "label": [[2, 5, "DISO"]]},
        {"id": 4, "text": "😷 tos", "ann": "T1\tDISO 2 5\ttos"},
        {"id": 4, "tokens": ["😷", "tos"], "ner_tags": ["O", "B-DISO"]},
        {
            "id": "0",
            "document_id": "4",
            "passages": [{"text": ["😷"]}, {"text": ["tos"]}],
            "entities": [{"id": "1", "type": "DISO", "text": ["tos"], "offsets": [[2, 5]], "normalized": []}],
        },
    ],
)
def test_json_is_known_by_its_content(tmp_path, content):
    [doc] = read_corpus(write(tmp_path, {"project-1.json": json.dumps(content)}))
    assert (doc.id, doc.text, mentions(doc)) == ("4", "😷 tos", [("DISO", "tos")])


def test_datasets_in_memory_and_on_disk(tmp_path):
    import datasets

    from medner.integrations.datasets import from_documents, to_documents

    tags = datasets.Sequence(datasets.ClassLabel(names=["O", "B-DISO", "I-DISO"]))
    rows = datasets.Dataset.from_dict({"tokens": [["sin", "tos", "seca"]], "ner_tags": [[0, 1, 2]]})
    rows = rows.cast_column("ner_tags", tags)
    datasets.DatasetDict(train=rows).save_to_disk(tmp_path / "saved")
    rows.to_parquet(tmp_path / "a.parquet")
    rows.to_json(tmp_path / "a.jsonl")
    for [doc] in (to_documents(rows), read_corpus(tmp_path / "saved"), read_corpus(tmp_path / "a.parquet")):
        assert mentions(doc) == [("DISO", "tos seca")]
    with pytest.raises(MednerError, match="line 1: its labels are numbers without names"):
        read_corpus(tmp_path / "a.jsonl")
    doc = Document.from_brat(TEXT, ANN)
    doc.settle()
    assert to_documents(from_documents([doc]))[0].to_brat() == doc.to_brat()


def test_a_note_in_several_formats_is_read_once(tmp_path):
    doc = Document.from_brat(TEXT, ANN)
    write(
        tmp_path, {"a.TXT": TEXT, "a.ann": ANN, "a.conll": to_conll(doc), "a.xmi": to_xmi(doc), "b.txt": "Toma L-dopa"}
    )
    assert [reading.format for reading in scan_corpus(tmp_path)] == ["brat"]


def test_a_code_is_found_wherever_a_note_has_it():
    doc = Document.from_brat("tos", "T1\tDISO 0 3\ttos\n#1\tAnnotatorNotes T1\tCough (C0010200) |C0000001;x")
    assert [concept.code for concept in doc.entities[0].concepts] == ["C0010200", "C0000001"]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.txt": " " + TEXT, "a.ann": ANN}, r"a\.ann, line 1: its text is not .* first of 5 faults"),
        ({"a.ann": ANN}, r"a\.ann, line 1: .* no a\.txt"),
        ({"a.txt": TEXT, "a.ann": f"{ANN}T9\tDISO {NAME}\n"}, r"a\.ann, line 10: not a BRAT"),
        ({"a.txt": f"1|t|{NAME}\n1|a|x\n1\t1\t9\t{NAME}\tX\t-1"}, r"a\.txt, line 3: its text is not"),
        ({"a.txt": f"1|t|{NAME}\n2|a|x"}, r"a\.txt, line 2: its id"),
        ({"a.conll": f"a\tO\n{NAME}\nb\tO"}, r"a\.conll, line 2: not a token"),
        ({"a.conll": f"a\t0\t1\tO\n{NAME}\t2\t5\tO"}, r"a\.conll, line 2: its offsets"),
        ({"a.conll.gz": gzip.compress(NAME.encode() * 99)[:20]}, "not a whole gzip"),
        ({"a.xmi": f"<a>\n<{NAME}"}, r"a\.xmi, line 2: not XML"),
        ({"a.xmi": f'<!DOCTYPE a [<!ENTITY b "{NAME}">]><a sofaString="&b;"/>'}, "not a UIMA CAS"),
        ({"a.json": f'{{\n"text": {NAME}}}'}, r"a\.json, line 2: not JSON"),
        ({"a.json": "[" * 100_000}, "depth"),
        ({"a.jsonl": f'\n{{"text": "{NAME}", "label": [[0, "{NAME}", "X"]]}}'}, r"a\.jsonl, line 2: not a row"),
        (
            {"a.json": json.dumps([{"data": {"text": NAME}, "annotations": [{"result": [region(1, 9, NAME)]}]}])},
            r"a\.json, item 1: the region at 1-9",
        ),
        ({"a.parquet": NAME}, "not a whole Arrow or Parquet"),
        ({"a.conll": ""}, "holds no annotated documents"),
        ({"a.txt": TEXT}, "holds no annotated documents"),
    ],
)
def test_a_bad_corpus_is_refused_with_its_place_and_without_its_words(tmp_path, files, message):
    with pytest.raises(MednerError, match=message) as refusal:
        read_corpus(write(tmp_path, files))
    assert NAME not in str(refusal.value)


def test_skip_leaves_out_a_faulty_document(tmp_path):
    write(tmp_path, {"x/a.ann": ANN, "b.txt": PUBTATOR + "8|t|a\n8\t0\t9\ta\tX\n"})
    assert [doc.id for doc in read_corpus(tmp_path, {"a", "8"})] == ["7"]


SCRAPS = [*"\t\t\n\n 019;:|#", "T1", "R1", "A1", "N1", "O", "B-X", "|t|", "|a|", "-1", "-DOCSTART-", "²", NAME]


@given(st.lists(st.sampled_from(SCRAPS), max_size=25).map("".join))
def test_no_parser_crashes_or_quotes(content):
    readings = [parse_brat(TEXT, content, "a"), parse_xmi(content.encode(), "a")]
    readings += [*parse_pubtator(content, "a"), *parse_conll(content, "a")]
    assert not any(NAME in fault for reading in readings for fault in reading.faults)


@pytest.mark.parametrize("format", WRITERS)
@settings(max_examples=15)
@given(documents().filter(lambda doc: letters(doc.text).isprintable()))
def test_whatever_a_conversion_loses_is_reported(tmp_path_factory, format, doc):
    doc.text += PLAIN
    doc.id, out = "a", tmp_path_factory.mktemp("converted")
    lost = convert([ParsedDocument(doc, "", "a")], out.parent / "source", out, format, SEGMENT)
    [again] = read_corpus(out)

    def count(of):
        return sum(map(of, doc.entities)) - sum(map(of, again.entities))

    dropped = lost["entities"] + lost["nested or overlapping entities"]
    assert dropped == count(lambda entity: 1)
    assert lost["relations"] == len(doc.relations) - len(again.relations)
    assert any(name.startswith("texts'") for name in lost) == (doc.text != again.text)
    if not dropped:
        assert lost["attributes"] == count(lambda entity: len(entity.attributes))
        assert bool(lost["codes"]) == bool(count(lambda entity: len(entity.concepts)))
    if format in ("json", "jsonl", "brat"):
        assert (lost, again.to_brat()) == (Counter(), doc.to_brat())
    if format == "conll" and all(letters(entity.text) for entity in doc.entities):
        assert sorted(letters(e.text) for e in again.entities) == sorted(letters(e.text) for e in flat(doc.entities))


@pytest.mark.parametrize(
    ("format", "lost"),
    [
        ("datasets", {}),
        ("xmi", {"gaps in discontinuous entities": 1, "codes' names or types": 1}),
        ("label-studio", {"gaps in discontinuous entities": 1, "codes": 1}),
        (
            "conll",
            {"nested or overlapping entities": 2, "gaps in discontinuous entities": 1, "relations": 1}
            | {"texts' exact spaces and line breaks": 1},
        ),
        (
            "pubtator",
            {"gaps in discontinuous entities": 1, "relations": 1, "attributes": 1, "codes' names or types": 1}
            | {"texts' exact spaces and line breaks": 1, "marks that a finding is NOT affirmed": 1},
        ),
    ],
)
def test_losses(tmp_path, format, lost):
    source = write(tmp_path / "in", {"a.txt": TEXT, "a.ann": ANN})
    assert convert(sound_readings(source), source, tmp_path / "out", format, SEGMENT) == lost | {"free-text notes": 1}


def test_pubtator_comes_back_whole(tmp_path):
    source = write(tmp_path / "in", {"a.txt": PUBTATOR})
    assert "1  parts of composite mentions" in cli("corpus", "convert", source, "--out", tmp_path / "b.pubtator")
    assert read_corpus(tmp_path / "b.pubtator")[0].to_dict() == read_corpus(source)[0].to_dict()


def test_conversion_keeps_to_its_folder_and_replaces_nothing_unasked(tmp_path):
    ids = ["../x", "/x", "N", "n", None]
    source = write(tmp_path / "in", {"a.jsonl": "".join(to_json(Document(f"nota {name}", name)) for name in ids)})
    command = ["corpus", "convert", source, "--format", "brat", "--out", out := tmp_path / "deep" / "out"]
    assert "3  document ids" in cli(*command)
    assert sorted(doc.text for doc in read_corpus(out)) == sorted(f"nota {name}" for name in ids)
    assert all(name.startswith(("in/", "deep/out/")) for name in tree(tmp_path))
    before = tree(write(out, {"N.ann": "edited"}))
    with pytest.raises(MednerError, match="--overwrite"):
        cli(*command)
    with pytest.raises(MednerError, match="would mix"):
        cli(*command, "--overwrite", "--skip", "n")
    with pytest.raises(MednerError, match="apart"):
        cli(*command[:-1], source / "out")
    assert tree(out) == before
    cli(*command, "--overwrite")
    assert (out / "N.ann").read_text() == ""


def test_stats(tmp_path):
    found = json.loads(cli("corpus", "stats", write(tmp_path, {"a.txt": TEXT, "a.ann": ANN}), "--json"))
    assert (found["documents"], found["tokens"], found["entities"]) == (1, 10, 5)
    assert found["labels"]["DISO"] == {
        "entities": 2, "documents": 1, "nested": 1, "discontinuous": 1, "coded": 1, "distinct": 2, "mean_tokens": 3,
    }  # fmt: skip
    assert [found[name] for name in ("attributes", "relations", "codes")] == [
        {"Assertion=Negated": 1}, {"Negation": 1}, {"UMLS": 1},
    ]  # fmt: skip


def prose(seed, words=120):
    return " ".join(f"w{number}" for number in random.Random(seed).sample(range(10_000), words))


def test_check_lists_every_problem(tmp_path):
    cough = "T1\tDISO 0 3\ttos\n"
    files = {
        "train/a": ("tos " + prose(1), cough),
        "train/b": (TEXT, ANN.replace("CHEM 50 53", "CHEM 49 52").replace("10 15", "11 16")),
        "train/c": ("tos tos", cough + "T2\tDiso 4 7\ttos\n"),
        "dev/d": (f"TOS {prose(1)} fin.", "T1\tGENE 0 3\tTOS\n"),
        "dev/e": ("fiebre disnea astenia", "T1\tDISO 1 7\tiebre\nT2\tDISO 8 14\tisnea\nT3\tDISO 15 21\tstenia"),
    }
    for name, (text, ann) in files.items():
        write(tmp_path, {f"{name}.txt": text, f"{name}.ann": ann})
    write(tmp_path, {"dev/f.ann": cough, "dev/g.txt": "tos"})
    found = json.loads(cli("corpus", "check", tmp_path, "--json", code=1))
    assert sorted((p["message"].removeprefix(f"{tmp_path}/").partition(":")[0], p["kind"]) for p in found) == [
        ("dev/d.ann", "shared between splits"),
        ("dev/d.ann, line 1", "unknown label"),
        ("dev/e.ann, line 1", "shifted offsets"),
        ("dev/f.ann, line 1", "unreadable"),
        ("dev/g.txt", "no .ann"),
        ("train/b.ann, line 1", "unreadable"),
        ("train/b.ann, line 5", "unreadable"),
        ("train/c.ann, line 2", "unknown label"),
    ]
    assert NAME not in cli("corpus", "check", tmp_path / "train", tmp_path / "dev", code=1)


def test_check_takes_the_scheme_from_the_corpus_or_the_user(tmp_path):
    write(tmp_path, {"a.txt": TEXT, "a.ann": ANN})
    assert "Errors: 0. Warnings: 0." in cli("corpus", "check", tmp_path, "--labels", "medner")
    assert "'CHEM' (1 in all)" in cli("corpus", "check", tmp_path, "--labels", "DISO, ANAT,Neg_cue", code=1)
    write(tmp_path, {"annotation.conf": "[entities]\n!Finding\n\tDISO\n\tANAT\nCHEM\nNeg_cue\n[relations]\nHas Arg1:X"})
    assert "line 1: this entity's relation 'Negation'" in cli("corpus", "check", tmp_path, code=1)


def test_check_sees_a_patient_in_two_splits_and_an_empty_split():
    splits = {name: [ParsedDocument(Document(name, meta={"patient": "7"}), "jsonl", name)] for name in ("train", "dev")}
    assert [problem.kind for problem in checks.problems(splits, {})] == [
        *["no annotations"] * 2,
        "shared between splits",
    ]


def test_copies_are_found_among_many_texts():
    texts = [prose(seed) for seed in range(200)]
    texts += [texts[5].upper(), texts[9] + " " + prose(-1, 15), texts[11][:300] + prose(-2, 60), "", ""]
    assert [(copy.original, copy.copy, round(copy.share, 2)) for copy in copies(texts)] == [(5, 200, 1), (9, 201, 0.89)]


@given(st.lists(st.tuples(st.integers(0, 30), st.sampled_from("AAAAB"), st.integers(0, 40)), min_size=3, max_size=40))
def test_splits_hold_each_document_once_and_keep_relatives_together(rows):
    docs = [Document(f"nota {text}", meta={"patient": str(patient)}) for text, _, patient in rows]
    docs += [Document(text) for text in ("uno", "dos")]
    for doc, (_, label, _) in zip(docs, rows, strict=False):
        doc.entities.append(doc.entity(label, [(0, 4)]))
    splits = split(docs, {"dev": 0.2, "test": 0.2})
    assert sorted(sum(splits.values(), [])) == list(range(len(docs))) and all(splits.values())  # noqa: RUF017
    for of in (lambda doc: doc.text, lambda doc: doc.meta.get("patient", doc.text)):
        keys = [{of(docs[number]) for number in numbers} for numbers in splits.values()]
        assert sum(map(len, keys)) == len(set().union(*keys))


def test_split_copies_files_and_spreads_a_rare_label(tmp_path):
    for n in range(40):
        ann = f"T1\t{'RARE' if n % 10 == 0 else 'DISO'} 0 3\ttos\n*\tEquiv T1 T1\n"
        write(tmp_path / "in", {f"t{n // 2}_{n % 2}.txt": f"tos {prose(n, 9)}", f"t{n // 2}_{n % 2}.ann": ann})
    for out, seed in (("a", 0), ("b", 0), ("c", 1)):
        options = ["--dev", 0.25, "--test", 0.25, "--group", r"^(\w+)_", "--seed", seed]
        cli("corpus", "split", tmp_path / "in", "--out", tmp_path / out, *options)
    assert tree(tmp_path / "a") == tree(tmp_path / "b") != tree(tmp_path / "c")
    assert {name.partition("/")[2]: content for name, content in tree(tmp_path / "a").items()} == tree(tmp_path / "in")
    parts = [read_corpus(tmp_path / "a" / name) for name in ("train", "dev", "test")]
    assert [(len(part), sum(bool(doc.labelled("RARE")) for doc in part)) for part in parts] == [
        (20, 2),
        (10, 1),
        (10, 1),
    ]
    assert [len({doc.id[:-2] for doc in part}) for part in parts] == [10, 5, 5]
    cli("corpus", "check", tmp_path / "a")


@pytest.mark.parametrize(
    ("path", "counts"),
    [("en/bc5cdr", (1000, 18_976)), ("en/ncbi-disease", (692, 5921)), ("en/ebm-nlp-mod/test.txt", (50, 372))],
)
def test_public_corpora_have_their_published_counts(data, path, counts):
    corpus = read_corpus(data / path)
    assert (len(corpus), sum(len(doc.entities) for doc in corpus)) == counts
