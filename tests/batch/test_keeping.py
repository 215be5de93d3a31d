"""Nothing that a folder holds is lost, left stale or exposed by another run."""

import os
import signal
import sqlite3
import stat
import zlib
from contextlib import closing

import duckdb
import pytest

from medner import MednerError, read_corpus
from medner.batch.interrupts import held_interrupts
from medner.batch.run import Job, run_batch
from medner.config import Config
from medner.integrations.rows import shared_pipeline
from medner.permissions import allowed_mode
from medner.reading.notes import Status
from medner.reading.rows import Columns
from tests.conftest import run, tree, write

RULES_ONLY = Config(model=("none",))
TABLES = {"jan.csv": "id,text\n1,Tiene asma.\n2,Zutanita tiene tos.\n", "feb.csv": "id,text\n3,Tiene anemia.\n"}


def batch(origin, out, *formats, config=RULES_ONLY, **options):
    return run_batch(config, Job(origin, out, formats, workers=1, **options))


def ids(out, file="documents.parquet"):
    return [str(row[0]) for row in duckdb.sql(f"SELECT document FROM '{out / file}'").fetchall()]


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.fixture(autouse=True)
def loaded_once(monkeypatch):
    monkeypatch.setattr("medner.batch.run.assemble", shared_pipeline)


@pytest.fixture
def out(tmp_path):
    return write(tmp_path, TABLES) / "out"


@pytest.fixture
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def test_february_is_added_to_january_and_reruns_change_nothing(tmp_path, out):
    batch(tmp_path / "jan.csv", out, "parquet", "csv")
    assert batch(tmp_path / "feb.csv", out, "parquet", "csv").absent == 2
    assert ids(out) == ids(out, "documents.csv") == ["1", "2", "3"]
    before = (out / "entities.csv").read_bytes()
    assert batch(tmp_path / "jan.csv", out, "parquet", "csv").counts == {Status.UNCHANGED: 2}
    assert (out / "entities.csv").read_bytes() == before


@pytest.mark.parametrize("second", ["feb.csv", "jan.csv"])
def test_rows_without_ids_never_replace_other_rows(tmp_path, out, second):
    batch(write(tmp_path, {"jan.csv": "text\nTiene asma.\nTiene tos.\n"}) / "jan.csv", out, "jsonl")
    before = tree(out)
    with pytest.raises(MednerError, match="id column"):
        batch(write(tmp_path, {second: "text\nTiene anemia.\n"}) / second, out, "jsonl")
    assert tree(out) == before
    batch(tmp_path / second, out, "jsonl", prune=True)
    assert [doc.text for doc in read_corpus(out)] == ["Tiene anemia."]


def test_another_inputs_note_with_the_same_id_needs_overwrite_but_a_moved_input_does_not(tmp_path, out):
    batch(tmp_path / "jan.csv", out, "jsonl")
    assert batch((tmp_path / "jan.csv").rename(tmp_path / "moved.csv"), out, "jsonl").counts == {Status.UNCHANGED: 2}
    write(tmp_path, {"feb.csv": "id,text\n1,Tiene anemia.\n"})
    with pytest.raises(MednerError, match="different note"):
        batch(tmp_path / "feb.csv", out, "jsonl")
    batch(tmp_path / "feb.csv", out, "jsonl", overwrite=True)
    assert {doc.id: doc.text for doc in read_corpus(out)} == {"1": "Tiene anemia.", "2": "Zutanita tiene tos."}


@pytest.mark.parametrize(
    "change", [{"config": Config(model=("none",), nesting="outermost")}, {"columns": Columns(carried=["id"])}]
)
def test_tables_never_mix_settings_or_columns(tmp_path, out, change):
    batch(tmp_path / "jan.csv", out, "parquet")
    with pytest.raises(MednerError, match="2 notes that this input lacks"):
        batch(tmp_path / "feb.csv", out, "parquet", **change)
    assert ids(out) == ["1", "2"]
    batch(tmp_path / "jan.csv", out, "parquet", **change)
    assert ids(out) == ["1", "2", "3"]


def test_pruning_leaves_no_trace_but_an_edited_file(tmp_path, out):
    batch(tmp_path / "jan.csv", out, "jsonl", "parquet", "brat", "fhir")
    with closing(sqlite3.connect(out / ".medner" / "state.sqlite")) as state:
        packed = [part for (part,) in state.execute("SELECT content FROM parts WHERE note = '2' AND length(content)")]
    assert any(b"Zutanita" in zlib.decompress(part) for part in packed)
    (out / "1.ann").write_text("")
    summary = batch(tmp_path / "feb.csv", out, "jsonl", prune=True)
    assert (summary.absent, summary.counts[Status.KEPT], ids(out)) == (2, 1, ["3"])
    assert [path.name for path in out.glob("[12].*")] == ["1.ann"]
    everything = b"".join(path.read_bytes() for path in out.rglob("*") if path.is_file())
    assert not any(trace in everything for trace in [b"Zutanita", *packed])


def test_a_rerun_in_another_format_updates_the_tables_that_are_there(tmp_path, out):
    batch(tmp_path / "jan.csv", out, "parquet")
    write(tmp_path, {"jan.csv": TABLES["jan.csv"].replace("Tiene asma", "Niega asma")})
    assert batch(tmp_path / "jan.csv", out, "json").also_updated == ["parquet"]
    assert duckdb.sql(f"SELECT affirmed FROM '{out}/entities.parquet' WHERE text = 'asma'").fetchall() == [(False,)]


def test_state_of_format_1_keeps_its_notes_and_edits(tmp_path, out, earlier_run):
    (out / "1.ann").write_text("")
    before = tree(out)
    with pytest.raises(MednerError, match="3 notes that this input lacks"):
        batch(tmp_path / "feb.csv", out, "jsonl")
    assert tree(out) == before
    counts = batch(tmp_path / "earlier.csv", out, "jsonl", "brat").counts
    assert counts == {Status.WRITTEN: 2, Status.KEPT: 1, Status.FAILED: 1}
    assert sorted(ids(out)) == ["1", "2", "3", "3/2024"]


def test_pruning_state_of_format_1_removes_every_notes_files(tmp_path, out, earlier_run):
    batch(tmp_path / "feb.csv", out, "jsonl", prune=True)
    assert (ids(out), list(out.glob("*.txt")), list(out.glob("*.ann"))) == (["3"], [], [])


def test_an_id_that_ends_like_a_format_has_a_file_of_its_own(tmp_path, out):
    write(tmp_path, {"n.csv": "id,text\n7,Tiene asma.\n7.fhir,Tiene tos.\n"})
    assert batch(tmp_path / "n.csv", out, "json", "fhir").counts == {Status.WRITTEN: 2}
    assert b'"Bundle"' in (out / "7.fhir.json").read_bytes()
    assert {doc.id: doc.text for doc in read_corpus(out)}["7%2Efhir"] == "Tiene tos."


def test_output_is_as_private_as_its_input_and_keeps_a_mode_that_the_user_set(tmp_path, out, usual_umask):
    batch(tmp_path / "jan.csv", out, "jsonl", "brat")
    assert mode(out / "1.txt") == 0o644
    (tmp_path / "feb.csv").chmod(0o600)
    batch(tmp_path / "feb.csv", out, "jsonl", "brat")
    assert {mode(path) for path in out.rglob("*")} == {0o600, 0o700}
    (out / "documents.jsonl").chmod(0o640)
    batch(write(tmp_path, {"jan.csv": "id,text\n4,Tiene tos.\n"}) / "jan.csv", out, "jsonl", "brat")
    assert (mode(out / "documents.jsonl"), mode(out / "4.txt")) == (0o640, 0o600)


def test_a_closed_folder_protects_its_files_unless_it_also_holds_the_output(tmp_path, usual_umask):
    note = write(tmp_path, {"closed/a.txt": "Tos."}) / "closed" / "a.txt"
    note.parent.chmod(0o700)
    assert (allowed_mode([note], tmp_path / "out"), allowed_mode([note], note.parent / "out")) == (0o700, 0o777)


def test_other_commands_that_copy_text_keep_it_private(tmp_path, usual_umask):
    write(tmp_path, {"in/a.txt": "Tiene asma.", "in/a.ann": "T1\tDISO 6 10\tasma\n"})
    (tmp_path / "in" / "a.txt").chmod(0o600)
    run("screen", "--in", tmp_path / "in", "--out", tmp_path / "kept.csv")
    run("corpus", "convert", tmp_path / "in", "--out", tmp_path / "corpus.jsonl")
    assert [mode(tmp_path / name) for name in ("kept.csv", "corpus.jsonl")] == [0o600, 0o600]


def test_ctrl_c_is_raised_only_where_it_is_asked_for():
    before, reached = signal.signal(signal.SIGINT, signal.default_int_handler), []
    with pytest.raises(KeyboardInterrupt), held_interrupts() as check:
        signal.raise_signal(signal.SIGINT)
        reached.append("past the signal")
        check()
        reached.append("past the check")
    assert reached == ["past the signal"]
    assert signal.signal(signal.SIGINT, before) is signal.default_int_handler
