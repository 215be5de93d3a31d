"""Every note is counted."""

import gzip
import json
import os
from decimal import Decimal

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest

from medner import MednerError, read_corpus
from medner.reading.inputs import open_inputs
from medner.reading.notes import Note, Status
from medner.reading.rows import Columns
from tests.conftest import run, write
from tests.reading.files import saved_by_libreoffice


def read(origin, **columns):
    """The notes' texts by id, and the other inputs' statuses by source."""
    items = list(open_inputs(origin, origin.parent / "out", Columns(**columns)).items)
    texts = {item.id: item.read().text for item in items if isinstance(item, Note)}
    return texts, {item.source: item.status for item in items if not isinstance(item, Note)}


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.fixture
def months(tmp_path):
    return workbook(
        tmp_path / "n.xlsx",
        Portada=[["Nota", "Extraído por el servicio de informática"]],
        Mayo=[["Informe"], [], ["id", "texto"], [1, "Tos.\nGota."]],
        Totales=[["mes", "n"], ["mayo", 1]],
        Junio=[["Texto", "ID"], ["Asma.", 2]],
    )


def test_every_sheet_is_read_or_listed(months):
    skipped = {"n.xlsx, sheet Portada": Status.SKIPPED, "n.xlsx, sheet Totales": Status.SKIPPED}
    assert read(months) == ({"1": "Tos.\nGota.", "2": "Asma."}, skipped)


def test_old_excel_and_opendocument_workbooks(months):
    for path in saved_by_libreoffice(months, "xls", "ods").values():
        assert read(path)[0] == read(months)[0]


def test_sheets_without_ids_number_their_rows_apart(tmp_path):
    book = workbook(tmp_path / "n.xlsx", A=[["texto"], ["Tos."]], B=[["texto"], ["Gota."]])
    assert read(book)[0] == {"1": "Tos.", "B-1": "Gota."}


def test_an_empty_cell_is_an_empty_note_and_null_is_no_patient(tmp_path):
    book = workbook(tmp_path / "n.xlsx", A=[["id", "nhc", "texto"], [1, "NULL"]])
    [note] = open_inputs(book, tmp_path / "out", Columns()).items
    assert (note.content, note.meta) == ("", {})


def test_every_file_of_a_folder_of_tables_is_read_or_listed(tmp_path):
    files = {
        "a.csv": "id,texto\n1,Tos.",
        "b.csv.gz": gzip.compress("id;texto\n2;Náuseas.".encode("cp1252")),
        "c.json": json.dumps([{"id": 3, "texto": "<p>Gota.</p>"}], indent=1),
        "d.xls": "id\ttexto\n4\tAsma.",
        "e.xls": "<html><table><tr><th>id<th>texto<tr><td>5<td>Ictus.<br>Lupus.</table>",
        "broken.xls": b"\xd0\xcf\x11\xe0" + bytes(100),
        "cut.csv.gz": gzip.compress(b"id,texto\n6,Tos.")[:-9],
        "other.csv": "a,b\n1,2",
        "photo.jpg": "x",
    }
    texts, others = read(write(tmp_path / "in", files))
    assert texts == {"1": "Tos.", "2": "Náuseas.", "3": "Gota.", "4": "Asma.", "5": "Ictus.\nLupus."}
    assert others == dict.fromkeys(["broken.xls", "cut.csv.gz", "other.csv"], "failed") | {"photo.jpg": "skipped"}


@pytest.mark.parametrize("name", ["a.txt", "a.csv"])
def test_a_subfolder_that_cannot_be_read_fails(tmp_path, monkeypatch, name):
    def listdir(folder, usual=os.listdir):
        if os.path.basename(folder) == "closed":
            raise PermissionError(13, "Permission denied")
        return usual(folder)

    folder = write(tmp_path / "in", {name: "texto\nTos.", f"closed/{name}": "texto\nGota."})
    monkeypatch.setattr(os, "listdir", listdir)
    assert read(folder)[1] == {"closed/": Status.FAILED}
    with pytest.raises(MednerError, match="Permission denied"):
        read_corpus(folder)


def test_documents_of_every_kind_and_their_copies(tmp_path):
    files = {"a.txt": "Tos.", "a.html": "<p>Tos.", "b.rtf": "{\\rtf1 Gota.}", "c.xml": "<index/>", "d.csv": "text\nx"}
    assert read(write(tmp_path / "in", files)) == (
        {"a": "Tos.", "b": "Gota."},
        dict.fromkeys(["a.html", "c.xml", "d.csv"], Status.SKIPPED),
    )


def test_a_stray_quote_merges_no_rows(tmp_path):
    rows = 'id\ttexto\n1\t"Me duele\n2\tTos.\n3\tAguja de 2"\n4\t"No puedo", dice.\n5\t"Plan:\n1\tAdiro\n2\tReposo"\n'
    texts, others = read(write(tmp_path, {"n.tsv": rows}) / "n.tsv")
    assert texts == {"4": '"No puedo", dice.', "5": "Plan:\n1\tAdiro\n2\tReposo"}
    assert others == {f"n.tsv, row {line}": Status.FAILED for line in (2, 3, 4)}


def test_two_columns_that_could_be_the_text_are_a_question(tmp_path):
    table = write(tmp_path, {"n.csv": "id,nota,informe\n1,urgente,Tos."}) / "n.csv"
    with pytest.raises(MednerError, match="'nota' or 'informe'; say which with --text-column"):
        read(table)
    assert read(table, text="informe")[0] == read(table, carried=["nota"])[0] == {"1": "Tos."}


def test_a_json_row_without_the_text_fails(tmp_path):
    lines = '{"id": 1, "texto": "Tos."}\n{"ID": 2, "Texto": "Gota."}\n{"id": 3, "cuerpo": "Asma."}\n{"id": 4, "te'
    texts, others = read(write(tmp_path, {"n.jsonl": lines}) / "n.jsonl")
    assert (texts, list(others.values())) == ({"1": "Tos.", "2": "Gota."}, [Status.FAILED] * 2)


def test_parquets_binary_text_is_decoded(tmp_path):
    columns = {"id": [1, 2], "texto": ["Náuseas.".encode(), b"\0\1"], "foto": [b"\0", b"\0"]}
    pyarrow.parquet.write_table(pyarrow.table(columns), tmp_path / "n.parquet")
    assert read(tmp_path / "n.parquet") == ({"1": "Náuseas."}, {"n.parquet, row 2": Status.FAILED})


def test_parquet_as_a_warehouse_exports_it(tmp_path):
    endless = pyarrow.array([2**31 - 1] * 2, pyarrow.date32())
    columns = {
        "id": [Decimal("7.000"), Decimal("80.000")],
        "nhc": ["A/1", None],
        "texto": ["Tos.", "Gota."],
        "fin": endless,
    }
    pyarrow.parquet.write_to_dataset(pyarrow.table(columns), tmp_path / "notes", partition_cols=["nhc"])
    notes = open_inputs(tmp_path / "notes", tmp_path / "out", Columns()).items
    assert {note.id: note.meta for note in notes} == {"7": {"patient": "A/1"}, "80": {}}


def test_a_table_that_changes_while_it_is_read_fails_the_run(tmp_path):
    table = write(tmp_path, {"n.csv": "id,texto\n1,Tos.\n2,Gota.\n"}) / "n.csv"
    items = open_inputs(table, tmp_path / "out", Columns()).items
    table.write_text("id,texto\n1,Tos.\n")
    with pytest.raises(MednerError, match="changed while"):
        list(items)


def test_a_date_never_costs_a_note_and_the_columns_are_named(tmp_path):
    dates = ["03/04/2024", "03/25/2024", "NULL", "pronto"]
    write(tmp_path, {"n.csv": "fecha,texto\n" + "".join(f"{date},Tos.\n" for date in dates)})
    for _ in range(2):
        done = run("batch", "--in", tmp_path / "n.csv", "--out", tmp_path / "out", "--format=jsonl", "--model=none")
        assert "1 of them had a date" in done.err
        assert "text from 'texto', date from 'fecha', ids from the rows' numbers" in done.err
    assert [str(doc.date) for doc in read_corpus(tmp_path / "out")] == ["2024-03-04", "2024-03-25", "None", "None"]


def test_annotations_without_a_copy_of_the_text_fit_the_file_itself(tmp_path):
    folder = write(tmp_path / "in", {"a.txt": "<p>Tiene asma.</p>"})
    run("batch", "--in", folder, "--out", folder, "--format=ann", "--model=none")
    assert [entity.text for entity in read_corpus(folder)[0].labelled("DISO")] == ["asma"]
