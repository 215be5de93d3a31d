"""How often the best code is right, and how many codes documents accept."""

import csv
import tempfile
import time
from pathlib import Path

from common import arguments, report

import medner


def top_1(linker, mentions, labelled):
    links = [linker(text, label if labelled else None) for text, label, _ in mentions]
    right = [
        bool(link.concepts) and link.concepts[0].code in codes
        for link, (_, _, codes) in zip(links, mentions, strict=True)
    ]
    accepted = [hit for hit, link in zip(right, links, strict=True) if link.accepted]
    return (
        f"{sum(right) / len(right):.3f}; {len(accepted) / len(right):.3f} accepted, "
        f"{sum(accepted) / max(len(accepted), 1):.3f} of them right"
    )


def trials(data, encoder):
    corpus = medner.read_corpus(data / "es" / "ct-ebm-sp" / "dev")
    mentions = [(e.text, e.label, {c.code for c in e.concepts}) for doc in corpus for e in doc.entities if e.concepts]
    linker, started = medner.load_linker(encoder=encoder), time.perf_counter()
    report("CT-EBM-SP dev, top-1 from the mention alone", top_1(linker, mentions, False))
    report(
        "  distinct mentions a second",
        f"{len({text for text, _, _ in mentions}) / (time.perf_counter() - started):.0f}",
    )
    found = [(linker.accepted(text, label), codes) for text, label, codes in mentions]
    right = [concepts[0].code in codes for concepts, codes in found if concepts]
    report(
        "  by the steps that documents use",
        f"{len(right) / len(found):.3f} accepted, {sum(right) / len(right):.3f} of them right",
    )


def symptoms(data, encoder):
    """SympTEMIST's linked mentions are one table, so every fifth row is held out, from the lexicon here and
    from the encoder's training."""
    with (data / "es" / "spaccc" / "symptemist" / "linking" / "train_terms.tsv").open(
        encoding="utf-8", newline=""
    ) as table:
        rows = list(csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE))
    mentions = [(row["term"], None, {row["code"]}) for row in rows[::5]]
    with tempfile.TemporaryDirectory() as folder:
        known = Path(folder) / "snomed.tsv"
        known.write_text(
            "term\tcode\n" + "".join(f"{r['term']}\t{r['code']}\n" for n, r in enumerate(rows) if n % 5),
            encoding="utf-8",
        )
        report(
            "SympTEMIST, held-out fifth, top-1",
            top_1(medner.load_linker(lexicons=known, encoder=encoder), mentions, False),
        )
        codes = {row["code"] for n, row in enumerate(rows) if n % 5} - {"NO_CODE"}
        report(
            "  share of its codes in the other four fifths",
            f"{sum(bool(m[2] & codes) for m in mentions) / len(mentions):.3f}",
        )
        if not encoder:
            terminologies = data / "terminologies"
            lexicons = [known, terminologies / "hpo", terminologies / "mondo", "default"]
            report(
                "  with HPO, Mondo's maps and the default lexicon",
                top_1(medner.load_linker(lexicons=lexicons, systems="SNOMEDCT"), mentions, False),
            )


if __name__ == "__main__":
    options = arguments(__doc__, ["trials", "symptoms"], encoder="a hub encoder, in place of the shipped one")
    for part in options.only:
        {"trials": trials, "symptoms": symptoms}[part](options.data, options.encoder)
