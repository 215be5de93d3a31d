"""What a review opens, and what it saves."""

import json
import os
import stat
from contextlib import closing, contextmanager

import pytest
from scipy import stats

from medner import Document, MednerError, read_corpus
from medner.batch.run import Job, run_batch
from medner.patients.run import open_run
from medner.pipeline.deferred import DeferredPipeline
from medner.review import corrections as kinds
from medner.review.precision import wilson
from medner.review.queue import ReviewQueue
from medner.review.samples import Samples
from medner.review.store import StaleError
from tests.conftest import run, tree, write

TABLE = "id,fecha,texto\n../a,2024-03-15,Suspender enalapril.\nA:1,,Tiene asma.\n=b,,Tiene gota y anemia.\n"


@contextmanager
def reviewing(pipeline, folder):
    queue = ReviewQueue(DeferredPipeline.of(pipeline), folder)
    with closing(queue.store):
        yield queue


def save(queue, position, correction=None, done=True):
    opened = queue.open(position)
    doc = Document.from_dict(opened["view"]["document"])
    return queue.save(doc, opened["place"]["revision"], correction, done)


def batch(pipeline, tmp_path, *formats):
    run_batch(pipeline.config, Job(write(tmp_path, {"t.csv": TABLE}) / "t.csv", tmp_path / "out", formats))
    return tmp_path / "out"


@pytest.mark.parametrize("format", ["brat", "json", "jsonl", "parquet"])
def test_each_output_with_text_is_reviewed_under_its_own_ids(rules_only, tmp_path, format):
    out = batch(rules_only, tmp_path, format, "fhir", "html", "label-studio")
    before = tree(tmp_path)
    with reviewing(rules_only, out) as queue:
        assert sorted(entry.id for entry in queue.listing.all()) == ["../a", "=b", "A:1"]
        saved = save(queue, queue.position_of("../a"))
        assert [(found["words"], found["state"]) for found in saved["view"]["findings"]] == [("enalapril", "stopped")]
        assert saved["view"]["document"]["date"] == (None if format == "brat" else "2024-03-15")
        evidence = write(out / "reviewed", {"e.csv": "document;start;end\n'=b;6;10\nA:1;;\n"}) / "e.csv"
        assert [asked["words"] for asked in Samples(out).of_evidence(queue, 5, 1, evidence)["questions"]] == ["gota"]
    assert {name: content for name, content in tree(tmp_path).items() if "out/reviewed/" not in name} == before


def test_an_output_without_text_and_a_run_of_another_pipeline_are_refused(rules_only, tmp_path):
    with pytest.raises(MednerError, match="--format jsonl"):
        ReviewQueue(DeferredPipeline.of(rules_only), batch(rules_only, tmp_path / "csv", "csv"))
    refused = run("review", batch(rules_only, tmp_path, "parquet"), "--port", "0", code=2)
    assert "give the options that the batch had" in refused.err


def test_a_stale_or_mistaken_save_changes_nothing(rules_only, tmp_path):
    with reviewing(rules_only, write(tmp_path, {"a.txt": "Tiene asma.", "b.txt": "Tiene gota."})) as queue:
        save(queue, 0, kinds.Remove("remove", "T1"), done=False)
        before = tree(tmp_path)
        for doc, revision in [(rules_only("Tiene asma.", id="a"), 0), (rules_only("Tiene asma.", id="b"), 0)]:
            with pytest.raises(StaleError):
                queue.save(doc, revision, None, True)
        with pytest.raises(MednerError, match="no such note"):
            queue.save(rules_only("Tiene asma.", id="../a"), 0, None, True)
        with pytest.raises(MednerError, match="another `medner review`"):
            ReviewQueue(DeferredPipeline.of(rules_only), tmp_path)
        assert tree(tmp_path) == before


def test_a_note_shows_before_the_pipeline_loads_and_the_rest_are_listed(rules_only, tmp_path):
    notes = {f"{number}.txt": "Tiene asma." for number in range(1, 300)}
    write(tmp_path, notes | {"0.json": json.dumps(rules_only("Tiene gota.").to_dict())})
    queue = ReviewQueue(DeferredPipeline(rules_only.config, lambda config: rules_only), tmp_path)
    with closing(queue.store):
        annotated, plain = queue.open(0, at_once=True), queue.open(1, at_once=True)
        assert (annotated["view"]["findings"][0]["words"], plain["text"]) == ("gota", "Tiene asma.")
        assert (queue.pipeline.loaded, plain["place"]["counting"]) == (None, True)
        assert (queue.open(299)["view"]["findings"][0]["words"], queue.open(0)["place"]["total"]) == ("asma", 300)


@pytest.mark.parametrize("formats", [("jsonl",), ("parquet",), ("json", "csv")])
def test_corrections_reach_cohorts_at_once_and_the_files_at_the_next_batch(rules_only, tmp_path, formats):
    def affirmed():
        with open_run(out) as opened:
            query = "SELECT problem, documents.date FROM problems JOIN documents USING (document) WHERE affirmed"
            return sorted(opened.rows(query))

    out = batch(rules_only, tmp_path, *formats, "fhir")
    with reviewing(rules_only, out) as queue:
        save(queue, queue.position_of("=b"), kinds.SetState("state", "T1", "denied"), done=False)
        queue.save("=b", 1, kinds.SetDate("date", "2/1/2024"), False)
    corrected = [("anemia", "2024-01-02"), ("asma", None)]
    assert affirmed() == corrected

    batch(rules_only, tmp_path, *formats, "fhir")
    with reviewing(rules_only, out) as queue:
        assert "gota" in [asked["words"] for asked in Samples(out).of_facts(queue, 9, 1)["questions"]]
    (out / "reviewed").rename(tmp_path / "aside")
    assert affirmed() == corrected
    batch(rules_only, tmp_path, *formats, "fhir")
    assert affirmed() == [("anemia", None), ("asma", None), ("gota", None)]

    (tmp_path / "aside").rename(out / "reviewed")
    changed = write(tmp_path, {"t.csv": TABLE.replace("y anemia", "aguda")}) / "t.csv"
    run_batch(rules_only.config, Job(changed, out, formats))
    assert [problem[:4] for problem, _ in affirmed()] == ["asma", "gota"]


def test_a_write_that_fails_leaves_the_last_one_whole(rules_only, tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    with reviewing(rules_only, write(tmp_path, {"a.txt": "Tiene asma."})) as queue:
        save(queue, 0, done=False)
        before = tree(tmp_path)
        monkeypatch.setattr(os, "fsync", full)
        with pytest.raises(MednerError, match="No space left"):
            queue.save("a", 1, kinds.Remove("remove", "T1"), True)
        assert [found["words"] for found in queue.open(0)["view"]["findings"]] == ["asma"]
    assert tree(tmp_path) == before


def test_only_finished_notes_are_the_corpus_and_no_batch_reads_them(rules_only, tmp_path):
    notes = write(tmp_path / "notes", {"a.txt": "Tiene asma.", "b.txt": "Tiene gota.", "c.txt": "Tos."})
    with reviewing(rules_only, notes) as queue:
        save(queue, 0, done=False)
        save(queue, 1)
        Samples(notes).of_facts(queue, 2, 1)
        assert [queue.next_to_do(start) for start in range(4)] == [0, 2, 2, 0]
    assert [doc.text for doc in read_corpus(notes / "reviewed")] == ["Tiene gota."]
    assert run_batch(rules_only.config, Job(notes, notes, ["json"], overwrite=True)).counts["written"] == 3
    with reviewing(rules_only, notes) as queue:
        assert (len(queue.listing.all()), save(queue, 1, done=False)["place"]["finished"]) == (3, 0)


def test_a_later_format_is_not_opened_or_replaced(rules_only, tmp_path):
    with reviewing(rules_only, write(tmp_path, {"a.txt": "Tiene asma."})) as queue:
        save(queue, 0)
        [path] = queue.store.files()
        content = json.loads(path.read_bytes())
        assert (content["format"], content["review"]["format"]) == (1, 1)
        path.write_text(json.dumps(content | {"review": {"format": 2}}))
        assert "upgrade medner" in queue.open(0)["failure"]
        with pytest.raises(MednerError, match="upgrade medner"):
            queue.save(rules_only("Tiene asma.", id="a"), 1, None, True)


@pytest.mark.skipif(os.name == "nt", reason="needs file modes and links")
def test_nothing_is_more_readable_than_its_note_or_lands_outside(rules_only, tmp_path):
    notes = write(tmp_path / "notes", {"a.txt": "Tiene asma.", "b.txt": "Tiene gota."})
    (notes / "a.txt").chmod(0o644)
    (notes / "b.txt").chmod(0o600)
    with reviewing(rules_only, notes) as queue:
        save(queue, 1, kinds.Remove("remove", "T1"))
        samples = Samples(notes)
        samples.answer(samples.of_facts(queue, 2, 1)["name"], 0, True, None)
    run("teach", notes)
    assert [stat.S_IMODE((notes / "reviewed" / name).stat().st_mode) for name in tree(notes / "reviewed")] == [
        0o600
    ] * 6

    linked = write(tmp_path / "linked", {"a.txt": "Tos."})
    (linked / "reviewed").symlink_to(notes)
    with pytest.raises(MednerError, match="only inside its folder"):
        ReviewQueue(DeferredPipeline.of(rules_only), linked)


def test_the_least_sure_come_first_and_the_finished_last(rules_only, tmp_path):
    for name, score in {"a": 0.9, "b": 0.5, "c": 0.1, "d": 0.7}.items():
        doc = rules_only("Tiene asma.")
        doc.entities[0].score = score
        write(tmp_path, {f"{name}.json": json.dumps(doc.to_dict())})
    with reviewing(rules_only, tmp_path) as queue:
        save(queue, 2)
        queue.put_least_sure_first()
        assert [entry.id for entry in queue.listing.all()] == ["b", "d", "a", "c"]


def test_a_seed_fixes_the_sample_whatever_was_corrected(rules_only, tmp_path):
    notes = {f"{number}.txt": "Tiene asma y gota. Niega fiebre. Toma enalapril." for number in range(30)}

    def drawn(folder, seed, table=None):
        with reviewing(rules_only, write(tmp_path / folder, notes)) as queue:
            if folder == "corrected":
                for position in range(30):
                    save(queue, position, kinds.Remove("remove", "T1"))
            questions = Samples(queue.folder).of_facts(queue, 12, seed, table)["questions"]
        return [(asked["note"], asked["words"]) for asked in questions]

    first = drawn("a", 1)
    assert first == drawn("corrected", 1) != drawn("a", 2)
    assert (len(set(first)), {words for _, words in first}) == (12, {"asma", "gota", "enalapril"})
    assert {words for _, words in drawn("a", 1, "medications")} == {"enalapril"}
    samples = Samples(tmp_path / "a")
    samples.answer("facts-12-seed-1", 0, True, None)
    with pytest.raises(StaleError):
        samples.answer("facts-12-seed-1", 0, False, None)
    with pytest.raises(MednerError, match="no such sample"):
        samples.load("../../corrected/reviewed/facts-12-seed-1")


@pytest.mark.parametrize(("right", "judged"), [(0, 1), (1, 1), (7, 9), (100, 100), (451, 500)])
def test_the_interval_is_wilsons(right, judged):
    assert wilson(right, judged) == pytest.approx(tuple(stats.binomtest(right, judged).proportion_ci(method="wilson")))
