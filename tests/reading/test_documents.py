"""Word, OpenDocument, RTF and PDF files give the text that was typed."""

import html
import io
import re

import docx
import pytest
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

import medner
from medner.reading.documents import file_text
from tests.reading.files import pdf, saved_by_libreoffice, typed

HEADER = "Hospital del Valle. Servicio de Medicina Interna"
VISIT = """Alergias:
Penicilina.

Enalapril 10 mg cada 12 horas.
Metformina 850 mg cada 24 horas.

Antecedentes familiares:
Diabetes mellitus.
Glaucoma.

Acude a la revisión número {} acompañada por una vecina, y en el interrogatorio dirigido que se le hace niega HTA, \
fiebre, cefalea, disnea, hemoptisis, náuseas, vómitos, diarrea, estreñimiento, mareo, síncope y palpitaciones. \
Tiene asma desde la infancia, que lleva bien, y en la radiografía que trae no se descarta neumonía ni derrame pleural.
"""
NOTE = "\n".join(VISIT.format(number) for number in range(1, 10))
PICTURE = b"q %d 0 0 %d 0 60 cm BI /W 1 /H 1 /CS /G /BPC 8 ID \x80 EI Q\n"


@pytest.fixture(scope="module")
def facts():
    pipeline = medner.load(model="none")

    def found(text):
        text = re.sub(f"{HEADER}|Página.*", "", text)
        return [(entity.surface, entity.attributes) for entity in pipeline(text).labelled("DISO", "CHEM")]

    return found


def saved(document):
    stream = io.BytesIO()
    document.save(stream)
    return stream.getvalue()


@pytest.mark.parametrize(("columns", "formats"), [(1, ("pdf", "odt", "rtf", "html")), (2, ("pdf",))])
def test_libreoffices_files_give_the_facts_of_the_plain_text(tmp_path, facts, columns, formats):
    document = docx.Document()
    section = document.sections[0]
    section._sectPr.find("{*}cols").set("{%s}num" % section._sectPr.nsmap["w"], str(columns))  # noqa: UP031
    section.header.paragraphs[0].text = HEADER
    section.footer.paragraphs[0].text = "Página "
    section.footer.paragraphs[0]._p.append(parse_xml(f'<w:fldSimple {nsdecls("w")} w:instr="PAGE"/>'))
    for line in NOTE.splitlines():
        paragraph = document.add_paragraph(line)
        if line.startswith("Glaucoma"):
            paragraph.add_run(" Anemia.").font.strike = True
    document.save(tmp_path / "note.docx")
    for path in [tmp_path / "note.docx", *saved_by_libreoffice(tmp_path / "note.docx", *formats).values()]:
        text = file_text(path.read_bytes(), path.suffix).text
        assert text.count(HEADER) == 1, path.suffix
        assert facts(text) == facts(NOTE), path.suffix


@pytest.mark.parametrize("style", ["", "columns: 2", "text-align: justify; font: 14px/1.6 sans-serif"])
def test_chromiums_pdfs_give_the_facts_of_the_plain_text(browser, facts, style):
    paragraphs = (html.escape(paragraph).replace("\n", "<br>") for paragraph in NOTE.strip().split("\n\n"))
    body = "".join(f"<p>{paragraph}</p>" for paragraph in paragraphs).replace("Glaucoma.", "Glaucoma. <s>Anemia.</s>")
    page = browser.new_page()
    page.set_content(f'<!doctype html><div style="{style}">{body}</div>')
    printed = page.pdf(
        format="A5",
        margin=dict.fromkeys(("top", "bottom", "left", "right"), "2cm"),
        display_header_footer=True,
        header_template=f'<p style="font-size: 8px">{HEADER}</p>',
        footer_template='<p style="font-size: 8px">Página <i class="pageNumber"></i> de <i class="totalPages"></i></p>',
    )
    text = file_text(printed).text
    assert (text.count(HEADER), "Página" in text) == (1, False)
    assert text.split() == [*HEADER.split(), *NOTE.split()]
    if "columns" in style:  # Chromium leaves no trace of a gap that falls between two columns
        assert len(re.findall("Acude.* niega HTA, .* y palpitaciones", text)) == 9
    else:
        assert facts(text) == facts(NOTE)


def test_a_header_that_shows_once_stays_out_of_a_sentence():
    first = typed((40, 60, "En la consulta niega"), (40, 20, "Pág. 1/2"))
    second = typed((40, 570, "Clínica del Sur"), (40, 540, "tos y disnea."))
    assert file_text(pdf(first, second, size=600)).text == "Clínica del Sur\n\nEn la consulta niega tos y disnea."


@pytest.mark.parametrize(("top", "between"), [(560, "\n"), (548, "\n\n")], ids=["no trace", "room at the top"])
def test_a_page_break_never_makes_an_allergy_of_a_prescription(facts, top, between):
    first = typed((40, 560, "Gota."), (40, 548, "Asma."), (40, 536, "Alergias:"), (40, 524, "Codeína"))
    text = file_text(pdf(first, typed((40, top, "Losartán 50 mg cada 24 horas")), size=600)).text
    assert f"Codeína{between}Losartán" in text
    assert facts(text) == facts("Gota.\nAsma.\nAlergias:\nCodeína\n\nLosartán 50 mg cada 24 horas")


def test_a_raised_figure_or_a_struck_word_does_not_cut_a_sentence():
    raised = b"BT /F 10 Tf 40 500 Td (Sin fiebre con 10) Tj /F 6 Tf 6 Ts (3) Tj /F 10 Tf 0 Ts ( colonias ni tos.) Tj ET"
    struck = typed((40, 488, "Niega hemoptisis disnea.")) + b" 69 490.5 49 0.6 re f"
    assert (
        file_text(pdf(raised + b"\n" + struck, size=600)).text == "Sin fiebre con 103 colonias ni tos.\nNiega disnea."
    )


def test_a_numbered_heading_is_no_item_of_the_list_above_it():
    document = docx.Document()
    document.add_paragraph("Gota", "List Bullet")
    numbering = f'<w:numPr {nsdecls("w")}><w:numId w:val="1"/></w:numPr>'
    document.add_heading("Evolución")._p.pPr.append(parse_xml(numbering))
    assert file_text(saved(document)).text == "- Gota\nEvolución\n"


def test_columns_drawn_row_by_row_are_read_downwards_but_a_table_is_not():
    left = ["En la consulta de hoy niega", "tos y disnea, y tampoco tiene", "dolor en el pecho."]
    right = ["Tiene gota desde hace años y", "toma a diario un comprimido de", "alopurinol con la cena."]
    table = [("Gota", "No"), ("Asma", "Sí"), ("Ictus", "No")]

    def read(rows):
        cells = ((x, 500 - 12 * n, cell) for n, row in enumerate(rows) for x, cell in zip((40, 300), row, strict=True))
        return file_text(pdf(typed(*cells), size=600)).text

    assert read(zip(left, right, strict=True)) == " ".join(left) + "\n" + " ".join(right)
    assert read(table) == "Gota\tNo\nAsma\tSí\nIctus\tNo"


def test_a_scanned_page_is_reported_and_the_others_are_read():
    stamp = typed((20, 30, "Firmado por medios electrónicos. " * 3), (20, 20, "Verifique este documento. " * 4))
    scan, logo = PICTURE % (600, 540) + stamp, PICTURE % (30, 30)
    text, remarks = file_text(pdf(typed((40, 500, "Tiene gota.")), scan, logo, size=600))
    assert (text.startswith("Tiene gota."), remarks) == (True, ("page 2, 3 is a scan or a picture, and was not read",))
    with pytest.raises(medner.MednerError, match="OCR"):
        file_text(pdf(scan, size=600))


def test_words_embedded_page_hidden_text_and_boxes():
    document, names = docx.Document(), nsdecls("w", "r")
    document.add_paragraph("Informe")
    document.add_paragraph().add_run("Oculto").font.hidden = True
    boxes = document.add_paragraph()._p
    for state, label in (("0", "Gota "), ("1", "Asma")):
        box = f'<w:fldChar><w:ffData><w:checkBox><w:default w:val="{state}"/></w:checkBox></w:ffData></w:fldChar>'
        boxes.append(parse_xml(f'<w:r {names}>{box}<w:t xml:space="preserve">{label}</w:t></w:r>'))
    page = Part(PackURI("/word/page.html"), "text/html", b"<p>Niega <b>tos</b>.</p>", document.part.package)
    link = document.part.relate_to(page, "http://schemas.openxmlformats.org/officeDocument/2006/relationships/aFChunk")
    boxes.addnext(parse_xml(f'<w:altChunk {names} r:id="{link}"/>'))
    assert file_text(saved(document)).text == "Informe\n☐ Gota ☒ Asma\nNiega tos.\n"


def test_a_word_file_that_is_only_a_picture_fails():
    document = docx.Document()
    document.add_picture(io.BytesIO(b"GIF89a\x01\x00\x01\x00\x00\x00\x00;".ljust(40, b"\0")))
    with pytest.raises(medner.MednerError, match="OCR"):
        file_text(saved(document))
