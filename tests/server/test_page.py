"""Whole pieces of work on the page of `medner serve`."""

import io
import json
import random
import re

import docx
import pytest
from PIL import Image
from playwright.sync_api import expect

from medner import read_corpus
from medner.server import app
from tests.conftest import write
from tests.server.running import RULES_ONLY, add_by_typing, choose, edit, row, serving, set_code, settle, visiting


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("server") / "log", *RULES_ONLY, "--workers", "1") as client:
        yield client


@pytest.fixture
def page(browser, server):
    with visiting(browser, server) as page:
        expect(page.locator("#start")).to_be_visible()
        yield page


def paste(page, text):
    if page.is_visible("#to-start"):
        page.click("#to-start")
    page.fill("#pasted", text)
    page.click("#annotate")
    expect(page.locator("#note")).to_be_visible()
    settle(page)


def open_files(page, folder, files):
    page.set_input_files("#files", [write(folder, files) / name for name in files])
    settle(page)


def download(page, kind, folder):
    page.click("#download")
    with page.expect_download() as started:
        page.click(f"#download-{kind}")
    started.value.save_as(path := folder / started.value.suggested_filename)
    return path


def set_date(page, written):
    page.fill("#date", written)
    page.press("#date", "Enter")
    settle(page)


def test_a_new_user_reads_the_example_in_both_languages(page):
    expect(page.locator("#start")).to_contain_text("problemas, fármacos, resultados y alergias")
    page.click("#example")
    expect(row(page, "problems", "HTA")).to_contain_text("I10 hipertensión arterial")
    expect(row(page, "problems", "dolor torácico")).to_contain_text("Negadopor «Niega»")
    expect(row(page, "problems", "cáncer de mama")).to_contain_text("De un familiar")
    expect(row(page, "medications", "Paracetamol")).to_contain_text("1 g · cada 8 horas · si dolor")
    expect(row(page, "medications", "Levofloxacino")).to_contain_text("7 días")
    expect(row(page, "medications", "enalapril")).to_contain_text("Suspendido")
    expect(row(page, "measurements", "creatinina")).to_contain_text("1,4 mg/dl2160-0")
    expect(row(page, "allergies", "penicilina")).to_be_visible()
    expect(row(page, "medications", "penicilina")).to_have_count(0)
    expect(page.locator("#text mark:not(.detail)")).to_have_count(page.locator("#findings .finding").count())
    expect(page.locator("#text [data-tag]")).to_have_count(0)
    page.click("#show-mentions")
    expect(page.locator('#text [data-tag="Neg_cue"]').first).to_have_text("Niega")

    page.select_option("#language", "en")
    expect(row(page, "medications", "enalapril")).to_contain_text("Stopped")
    page.reload()
    expect(page.locator("#annotate")).to_have_text("Analyse")
    page.click("text=API")
    expect(page.locator(".opblock-summary-path").first).to_have_text("/annotate")


def test_everything_is_corrected_downloaded_and_opened_again(page, tmp_path):
    text = (
        "😷 <Zona> & qux.\r\nSin datos de alarma. Zas. Tiene neumonía basal y asma. Glucosa 110 mg/dl.\r\n"
        "Toma omeprazol y enalapril 20 mg. Toma metformina 850 mg, ibuprofeno y amoxicilina."
    )
    open_files(page, tmp_path, {"n.txt": text.encode("utf-16")})
    assert page.text_content("#text") == text

    edit(page, "problems", "asma")
    choose(page, "#whose", "De un familiar")
    choose(page, "#state", "Solo sospecha")
    page.fill("#code", "asma persistente")
    page.click("#codes li >> nth=0")
    expect(row(page, "problems", "asma")).to_contain_text(re.compile("De un familiarSolo sospechaJ45.+persistente"))
    page.click("#growLeft")
    expect(row(page, "problems", "y asma")).to_contain_text(re.compile("De un familiarSolo sospechaJ45.+persistente"))
    page.click("#shrinkLeft")
    edit(page, "problems", "asma")
    page.fill("#code", "zzzz")
    page.press("#code", "Enter")
    expect(page.locator("#code-fault")).to_contain_text("Ningún código")
    set_code(page, "J18.9")
    expect(row(page, "problems", "asma")).to_contain_text("J18.9 neumonía")
    edit(page, "measurements", "Glucosa")
    set_code(page, "creatinina")
    expect(row(page, "measurements", "Glucosa")).to_contain_text("2160-0")

    edit(page, "medications", "enalapril")
    page.click("#details >> text=20 mg")
    choose(page, "#owner", "omeprazol (fármaco)")
    expect(row(page, "medications", "omeprazol")).to_contain_text("20 mg")
    expect(row(page, "medications", "enalapril")).not_to_contain_text("20 mg")
    edit(page, "medications", "ibuprofeno")
    choose(page, "#state", "Suspendido")
    set_code(page, "naproxeno")
    page.click("#more")
    page.select_option("#relation", "Overlap")
    page.select_option("#target", label="asma (problema)")
    page.click("#relate")
    expect(page.locator("#relations")).to_contain_text("ibuprofeno → ocurre en → asma")
    edit(page, "medications", "amoxicilina")
    choose(page, "#state", "Alergia")
    expect(row(page, "allergies", "amoxicilina")).to_be_visible()

    edit(page, "medications", "metformina")
    choose(page, "#label", "Problema")
    expect(row(page, "problems", "metformina")).not_to_contain_text(re.compile("850|A10"))
    expect(page.locator("#current-code")).to_have_text("Sin código")
    expect(page.locator("#code")).to_have_attribute("placeholder", "Buscar por nombre o código")
    page.click("#undo")
    expect(row(page, "medications", "metformina")).to_contain_text("850 mg")
    page.click("#redo")
    expect(row(page, "problems", "metformina")).to_be_visible()

    page.evaluate(
        """() => {
        const [node] = document.getElementById("text").childNodes, start = node.data.indexOf("qux");
        getSelection().setBaseAndExtent(node, start - 1, node, start + 3);
    }"""
    )
    expect(page.locator("#adder h2")).to_have_text("Añadir «qux»")
    page.select_option("#new-label", "Food")
    page.click("#add")
    expect(row(page, "mentions", "qux")).to_be_visible()

    saved = tmp_path / "saved"
    files = [download(page, kind, saved) for kind in ("json", "txt", "ann")]
    brat, lossless = read_corpus(saved)
    assert (brat.text, brat.to_brat()) == (text, lossless.to_brat())
    assert lossless.labelled("Food")[0].start == text.index("qux")
    states = {found["drug"]: (found["state"], found["ingredient"]) for found in lossless.records["medications"]}
    assert (states["ibuprofeno"], states["amoxicilina"][0]) == (("stopped", "naproxeno"), "allergy")
    shown = page.text_content("#findings")
    page.set_input_files("#files", files[0])
    expect(page.locator("#name")).to_have_text("n-2")
    assert page.text_content("#findings") == shown
    page.set_input_files("#files", files[1:])
    expect(page.locator("#name")).to_have_text("n-3")
    expect(row(page, "medications", "omeprazol")).to_contain_text("20 mg")
    expect(row(page, "medications", "ibuprofeno")).to_contain_text("Suspendido")
    expect(row(page, "problems", "asma")).to_contain_text("De un familiarSolo sospechaJ18.9")


def test_only_what_was_meant_is_added_or_deleted(page, tmp_path):
    text = "Sin datos de alarma. Tos. Tiene asma, anemia, gota y fiebre alta."
    marked = [("DISO", "asma"), ("DISO", "anemia"), ("DISO", "gota"), ("DISO", "fiebre"), ("SYMPTOM", "fiebre")]
    ann = "".join(
        f"T{number}\t{label} {text.index(words)} {text.index(words) + len(words)}\t{words}\n"
        for number, (label, words) in enumerate(marked, 1)
    )
    open_files(page, tmp_path, {"n.txt": text, "n.ann": ann})
    problems = page.locator("#problems strong")
    add_by_typing(page, "tos", "DISO")
    expect(row(page, "problems", "Tos")).to_contain_text("R05")

    edit(page, "problems", "asma")
    page.fill("#code", "J45")
    page.click("#text mark:text-is('anemia')")
    for key in ("Backspace", "Delete", "Delete"):
        page.keyboard.press(key)
    expect(page.locator("#message")).to_contain_text("Se ha borrado «anemia»")
    edit(page, "problems", "gota")
    page.keyboard.press("Backspace")
    edit(page, "problems", "gota")
    page.dblclick("#delete")
    settle(page)
    expect(problems).to_have_text(["Tos", "asma", "fiebre"])
    expect(row(page, "problems", "asma")).not_to_contain_text("J45")

    edit(page, "problems", "fiebre")
    first, last = (page.locator(selector).bounding_box() for selector in ("#text mark.selected", "#text"))
    page.mouse.move(first["x"] + 2, first["y"] + 8)
    page.mouse.down()
    page.mouse.move(last["x"] + last["width"] - 5, first["y"] + 8, steps=3)
    page.mouse.up()
    page.click("#use-selection")
    expect(page.locator("#editor h2")).to_have_text("fiebre alta.")
    page.click("#shrinkRight")
    choose(page, "#state", "Negado")
    twins = json.loads(download(page, "json", tmp_path).read_bytes())["entities"][-2:]
    assert [(twin["label"], twin["text"], twin["affirmed"]) for twin in twins] == [
        ("DISO", "fiebre alta", False),
        ("SYMPTOM", "fiebre alta", False),
    ]


def word_file_with_a_photo():
    photo, file, document = io.BytesIO(), io.BytesIO(), docx.Document()
    Image.frombytes("RGB", (1450, 1450), random.Random(0).randbytes(3 * 1450**2)).save(photo, "PNG", compress_level=0)
    document.add_paragraph("Tiene psoriasis.")
    document.add_picture(photo)
    document.save(file)
    assert file.tell() > 6_000_000
    return file.getvalue()


def test_each_note_keeps_its_own_name_date_and_corrections(page, tmp_path):
    open_files(page, tmp_path, {"a.txt": "Tiene asma. Neumonía hace dos días."})
    set_date(page, "24")
    expect(page.locator("#date-fault")).to_contain_text("Escriba la fecha entera")
    set_date(page, "15/03/24")
    expect(row(page, "problems", "Neumonía")).to_contain_text("13/03/2024")
    edit(page, "problems", "asma")
    choose(page, "#state", "Negado")

    for name, content in {"x.png": b"\x89PNG\0", "y.pdf": b"%PDF-1.4", "z.json": b"{}"}.items():
        open_files(page, tmp_path, {name: content})
        expect(page.locator("#message .warning")).to_contain_text(re.compile(f"No se ha abierto «{name}».+Word.+PDF"))
        expect(page.locator("#message .warning")).to_be_in_viewport()
        expect(page.locator("#name")).to_have_text("a")
    open_files(page, tmp_path, {"b.docx": word_file_with_a_photo()})
    expect(row(page, "problems", "psoriasis")).to_be_visible()
    expect(page.locator("#date")).to_have_value("")

    page.click("#previous")
    expect(page.locator("#date")).to_have_value("15/03/2024")
    page.once("dialog", lambda dialog: dialog.dismiss())
    page.click("#close")
    path = download(page, "json", tmp_path / "saved")
    [doc] = read_corpus(path)
    assert (path.name, str(doc.date), doc.text[:10], doc.entities[0].affirmed) == (
        "a.json",
        "2024-03-15",
        "Tiene asma",
        False,
    )

    page.evaluate(
        """() => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File(["Tiene gota."], "c.txt"));
        dataTransfer.items.add(new File(["Tiene anemia."], "d.txt"));
        document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
    }"""
    )
    expect(page.locator("#text")).to_have_text("Tiene gota.")
    page.click("#next")
    expect(page.locator("#text")).to_have_text("Tiene anemia.")
    names = set()
    for text in ("Tiene tos.", "Paciente con NHC 448120. La trae su hija Marisa. Tiene asma."):
        paste(page, text)
        names.add(download(page, "json", tmp_path).name)
    assert len(names) == 2

    page.click("#show-masked")
    expect(page.locator("#text")).to_contain_text("[NOMBRE]")
    masked = download(page, "masked", tmp_path)
    assert masked.name.startswith("sin-identificadores")
    assert masked.read_text(encoding="utf-8") == page.text_content("#text")
    assert not re.search("Marisa|448120", page.inner_text("body"))


def test_a_blocked_download_and_a_stopped_server_lose_nothing_in_silence(browser, server):
    with visiting(browser, server, accept_downloads=False) as page:
        paste(page, "Tiene asma.")
        edit(page, "problems", "asma")
        choose(page, "#state", "Negado")
        page.click("#download")
        with page.expect_download() as blocked:
            page.click("#download-json")
        assert blocked.value.failure()
        with page.expect_event("dialog") as asked:
            page.evaluate("setTimeout(() => location.reload())")
        assert asked.value.type == "beforeunload"
        asked.value.dismiss()

        page.context.set_offline(True)
        edit(page, "problems", "asma")
        choose(page, "#state", "Lo tiene")
        expect(page.locator("#state-fault")).to_have_text("No se ha cambiado. El servidor no responde.")
        expect(page.locator("#state")).to_have_value("denied")
        page.fill("#code", "J18.9")
        page.press("#code", "Enter")
        expect(page.locator("#code-fault")).to_contain_text("El servidor no responde.")
        expect(page.locator("#current-code")).to_contain_text("J45")


def test_a_phone_and_a_keyboard_reach_everything(page):
    page.click("#example")
    expect(page.locator("#text")).to_be_visible()
    page.focus("#text")
    for table in ("problems", "medications"):
        page.keyboard.press("Tab")
        expect(page.locator(f"#{table} .finding").first).to_be_focused()
    for key in ("3", "2", "ArrowDown", "Enter", "Tab", "Tab", "ArrowDown"):
        page.keyboard.press(key)
    expect(row(page, "medications", "Paracetamol")).to_contain_text("Suspendido")
    expect(page.locator("#state")).to_be_focused()
    page.keyboard.press("Escape")
    expect(row(page, "medications", "Paracetamol")).to_be_focused()
    page.keyboard.press("Control+z")
    expect(row(page, "medications", "Paracetamol")).not_to_contain_text("Suspendido")
    page.focus("#text")
    for key in ("ArrowLeft", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#editor h2")).to_have_text("enalapril")

    page.set_viewport_size({"width": 390, "height": 800})
    edit(page, "medications", "Levofloxacino")
    word, editor = (page.locator(selector).bounding_box() for selector in ("#text mark.selected", "#editor"))
    assert 0 <= editor["y"] - word["y"] - word["height"] < 20
    expect(page.locator("#text mark.selected")).to_be_in_viewport()
    expect(page.locator("#editor")).to_be_in_viewport(ratio=1)
    assert (
        page.evaluate("Math.max(...[...document.querySelectorAll('body *')].map(e => e.getBoundingClientRect().right))")
        <= 390
    )


def test_the_page_has_words_for_all_that_it_says_and_builds_no_markup():
    sources = {path: path.read_text(encoding="utf-8") for path in app.STATIC.rglob("*.*")}
    known = set(re.findall(r'^  "?([\w:]+)"?: \[', sources[app.STATIC / "words.js"], re.MULTILINE))
    everything = "".join(sources.values())
    used = set(re.findall(r'(?:\bsay\(|Unopened\(|ifInvalid: |data-(?:say|label|placeholder)=)"([\w:]+)"', everything))
    assert len(used) > 80
    assert used - known == set()
    assert not re.search("innerHTML|outerHTML|insertAdjacentHTML|document.write", everything)
