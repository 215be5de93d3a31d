from hypothesis import strategies as st

from medner import Concept, Document, Relation

PIECES = [
    *[
        "fiebre",
        "tos",
        "no",
        "sin",
        "ni",
        "niega",
        "madre",
        "con",
        "de",
        "y",
        "si",
        "pero",
        "hace",
        "cada",
        "dos",
        "días",
        "8",
        "500",
        "0,5",
        "1.000",
        "mg",
        "ml",
        "h",
        "c",
        "/",
        "-",
        ":",
        "(",
        ")",
        ".",
        ",",
        ";",
        "?",
        "%",
    ],
    *[
        "Antecedentes:",
        "Alergias:",
        "familiares",
        "Dr.",
        "marzo",
        "03/04/2021",
        "1-0-1",
        "neumonía",
        "µg",
        "m²",
        "10³",
        "½",
        "İ",
        "ß",
        "ﬁ",
        "😷",
        "</s>",
        "<b>",
        "&",
        '"',
        "=",
    ],
    *[" "] * 25,
    *["\n", "\r\n", "\r", "\n\n", "\t", "\f", "\u2028", "\u00a0", "\u00ad", "\u200b", "\ufeff"],
]
notes = st.lists(st.sampled_from(PIECES), max_size=60).map("".join)
any_text = notes | st.text(max_size=80)

concepts = st.sampled_from(
    [
        Concept("UMLS", "C0015967", "Fever", type="Sign or Symptom"),
        Concept("SNOMEDCT", "999000011000000103", "Tos; seca"),
        Concept("HP", "HP:0001945", "Fiebre + tos"),
        Concept("códigos locales", "A 1"),
    ]
)
attributes = st.fixed_dictionaries(
    {}, optional={"Assertion": st.sampled_from(["Negated", "Speculated"]), "Subject": st.just("Family_member")}
)


@st.composite
def documents(draw, discontinuous=True):
    """Any text, with entities that nest, cross, skip words and run over lines."""
    doc = Document(draw(any_text.filter(str.strip)))
    filled = [i for i, letter in enumerate(doc.text) if not letter.isspace()]
    for _ in range(draw(st.integers(0, 5))):
        edges = sorted(draw(st.sets(st.sampled_from(filled), min_size=1, max_size=4 if discontinuous else 2)))
        parts = [edges[:2], edges[2:]] if len(edges) == 4 else [edges]
        entity = doc.entity(
            draw(st.sampled_from(["DISO", "CHEM", "SYMPTOM"])),
            [(part[0], part[-1] + 1) for part in parts],
            attributes=draw(attributes),
            concepts=draw(st.lists(concepts, max_size=2)),
            value=draw(st.none() | st.just({"amount": 0.5, "unit": "mg"})),
        )
        doc.entities.append(entity)
    if len(doc.entities) > 1:
        doc.relations.append(Relation("Causes", *doc.entities[:2]))
    doc.settle()
    return doc
