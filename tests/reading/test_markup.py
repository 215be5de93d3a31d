import base64
import html

import pytest
from hypothesis import given
from hypothesis import strategies as st

from medner import MednerError
from medner.disk import decode, text_lines
from medner.reading.documents import file_text, shown_text
from medner.reading.html import html_text

CDA = '<?xml version="1.0" encoding="ISO-8859-1"?><ClinicalDocument xmlns="urn:hl7-org:v3">{}</ClinicalDocument>'
SECTIONS = """<recordTarget><name>Zutanita</name></recordTarget>
<section><title>Antecedentes familiares</title>
  <text><paragraph>Padre con <content>gota</content>.</paragraph><content revised="delete">Lupus.</content>
  <list><item>Ictus</item></list></text>
  <entry><observation negationInd="true"><text>Asma</text></observation></entry></section>
<section><title>Plan</title><text>Reposo.
Dieta.</text></section>"""


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("<p>Niega\n  <b>tos</b>.</p><P>Sin&nbsp;ictus &amp; gota.", "Niega tos.\n\nSin ictus & gota."),
        ("Niega tos<br>Gota<br/>\nIctus<BR><BR>Lupus", "Niega tos\nGota\nIctus\n\nLupus"),
        ("<b>Alergias</b>\nLátex\n\nAdiro", "Alergias\nLátex\n\nAdiro"),
        ("<p>Alergias</p><p>Látex</p><p>&nbsp;</p><p>Adiro</p>", "Alergias\nLátex\n\nAdiro"),
        ("<p style='margin:0'>Alergias</p><p style='margin:0'>Látex</p>", "Alergias\nLátex"),
        ("<h2>Familiares</h2><ul><li><p>Gota</p><li>Ictus</ul><div>Tos</div>", "Familiares\n- Gota\n- Ictus\n\nTos"),
        ("<table><tr><td><p>Gota</p></td><td></td><td>No</td><tr><td>Tos<td>Sí</table>", "Gota\tNo\nTos\tSí"),
        (
            "<table><tr><td>Alergias:<br>Látex</td><td>Toma:<br>Adiro</td></tr></table>",
            "Alergias:\nLátex\nToma:\nAdiro",
        ),
        (
            "<html><title>T</title><style>.x{display:none}</style><script>a<b</script><p>Tos<i class=x> y gota</i>",
            "Tos",
        ),
        ("<p>Tos <s>y gota </s><span style='text-decoration: line-through'>e ictus</span>seca</p>", "Tos seca"),
        ("<p><input type=checkbox> Gota<br><input type=checkbox checked> Tos</p>", "☐ Gota\n☒ Tos"),
        ("<p>PA <120 y >80, K <normal y Na >150, 5 x10<sup>3</sup></p>", "PA <120 y >80, K <normal y Na >150, 5 x10³"),
        ("Visto por <NOMBRE>. Niega <b>tos</b>.", "Visto por <NOMBRE>. Niega tos."),
        ("&lt;p&gt;Niega &lt;b&gt;tos&lt;/b&gt;&lt;/p&gt;", "Niega tos"),
        ("<p>" + "<font>" * 5000 + "Tos", "Tos"),
        (r"{\rtf1\ansi{\fonttbl{\f0 Arial;}}Al\'e9rgico a {\b l\u225?tex}.\par Tos}", "Alérgico a látex.\nTos"),
        (
            r"{\rtf1{\header Alergias: ninguna}Tos \strike y gota \strike0 seca{\v  ictus}}",
            "Alergias: ninguna\nTos seca",
        ),
        (r"{\rtf1 Niega:\par{\listtext\'95\tab}Tos\par Gota\cell No\cell\row}", "Niega:\n- Tos\nGota\tNo"),
        (CDA.format(SECTIONS), "Antecedentes familiares\nPadre con gota.\n- Ictus\n\nPlan\nReposo.\nDieta."),
        ("MSH|^~\\&|HIS\rPID|||Zutanita\rOBX|1|TX|N||Niega tos\\.br\\Gota~Ictus||", "Niega tos\nGota\nIctus"),
        ("Niega tos\\nGota", "Niega tos\nGota"),
        ("Niega tos_x000D_\nGota", "Niega tos\r\nGota"),
        ("AlÃ©rgico a lÃ¡tex, 5 Âµg", "Alérgico a látex, 5 µg"),
    ],
)
def test_markup_reads_as_it_shows_in_a_cell_and_in_a_file(markup, text):
    assert shown_text(markup).text == file_text(markup.encode()).text == text


@pytest.mark.parametrize(
    "prose",
    [
        "PA <120 y >80\r\n",
        "K <a 3 y Na >a 150",
        "a<b y c>d",
        "I&D; R&R",
        " <NOMBRE> ",
        "Ver C:\\notas\\n1",
        "«NO SÉ» Â",
    ],
)
def test_prose_stays_exactly_as_it_is(prose):
    assert shown_text(prose).text == prose


def test_a_cdas_attachment_and_a_web_archive_are_read():
    body = base64.b64encode(rb"{\rtf1 Tos}").decode()
    attached = CDA.format(f'<nonXMLBody><text representation="B64">{body}</text></nonXMLBody>')
    archive = b"MIME-Version: 1.0\nContent-Type: text/html\nContent-Transfer-Encoding: quoted-printable\n\n<p>L=E1tex"
    assert (shown_text(attached).text, file_text(archive, ".doc").text) == ("Tos", "Látex")


@pytest.mark.parametrize(
    ("markup", "cause"),
    [
        (r"{\rtf1 Tiene gota pero no", "cut short"),
        ('<p><img src="scan.png"></p>', "OCR"),
        (CDA.format("<section><entry/></section>"), "no narrative"),
        (CDA.format("<section>")[:-5], "damaged"),
        ('<!DOCTYPE d [<!ENTITY e "x">]><ClinicalDocument>&e;</ClinicalDocument>', "entities"),
    ],
)
def test_what_cannot_be_read_fails_with_its_cause(markup, cause):
    with pytest.raises(MednerError, match=cause):
        shown_text(markup)


@given(st.lists(st.text(st.sampled_from("añ<>&;b/=\"'"), min_size=1), min_size=1))
def test_escaped_lines_come_back(lines):
    assert html_text("".join(f"<div>{html.escape(line)}</div>" for line in lines)) == "\n".join(lines)


PIECES = [
    "<p>",
    "</p>",
    "<td>",
    "<tr>",
    "<li>",
    "</b>",
    "<s>",
    "<",
    "<!",
    "<![",
    "<!--",
    "&#",
    "a",
    "\n",
    "{",
    "}",
    "\\",
    "\\u",
    "\\'e",
]


@given(st.sampled_from(["", "{\\rtf1 ", "MSH|^~\\&"]), st.lists(st.sampled_from([*PIECES, "\\strike ", "\rOBX|"])))
def test_broken_markup_is_read_or_refused_with_a_reason(opening, pieces):
    try:
        assert isinstance(shown_text(opening + "".join(pieces)).text, str)
    except MednerError as error:
        assert "RTF" in str(error) or "HL7" in str(error)


@pytest.mark.parametrize("bad", [b"\xf1", b"\xc3", b"\x81"])
def test_one_bad_byte_spoils_nothing_else(bad, tmp_path):
    text = "Alérgico a látex. ÍNDICE DE ÁREA. Neumonía.\n"
    assert decode(text.encode() + b"a" + bad).startswith(text)
    (tmp_path / "t").write_bytes((text * 40_000).encode() + b"a" + bad + b"o con n\xc3\xa1useas\n")
    lines = list(text_lines(lambda: (tmp_path / "t").open("rb")))
    assert set(lines[:-1]) == {text}
    assert lines[-1].endswith("náuseas\n")


@pytest.mark.parametrize("encoding", ["cp850", "mac_roman"])
@pytest.mark.parametrize(
    "text",
    [
        "Alérgica al látex.",
        "Sin neumonía.",
        "Se descartó asma.",
        "Gota crónica",
        "Niño sano.",
        "LESIÓN EN PIE",
        "úlcera",
    ],
)
def test_dos_and_old_mac_text_is_refused(text, encoding):
    assert decode(text.encode("cp1252")) == text
    with pytest.raises(MednerError, match="DOS or old Mac"):
        decode(text.encode(encoding))


@pytest.mark.parametrize(
    "text",
    ["Patient’s fever—denied.", "Don’t stop: 38°C, 5 µg", "Alergia\xa0a\xa0ibuprofeno", "¡Tos! ¿Asma?", "Risc d’asma"],
)
def test_the_signs_of_windows_text_are_no_reason_to_refuse_it(text):
    assert decode(text.encode("cp1252")) == text
