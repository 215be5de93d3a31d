"""Time `medner corpus` and `medner evaluate` on CT-EBM-SP's dev split, and on ten times as much."""

import tempfile
from dataclasses import replace
from pathlib import Path

from common import arguments, cpu_seconds, report, timed

import medner
from medner.formats.json import to_json


def write_copies(path, documents, times):
    """Each copy has an ending of its own, so the corpus is full of near-duplicates: the hard case for `check`."""
    copies = (
        replace(doc, id=f"{doc.id}-{n}", text=f"{doc.text} Copia {n}.") for n in range(times) for doc in documents
    )
    path.write_text("".join(map(to_json, copies)), encoding="utf-8")
    return path


def main():
    gold = medner.read_corpus(arguments(__doc__).data / "es" / "ct-ebm-sp" / "dev")
    predicted = [replace(doc, records={}) for doc in medner.load().pipe(gold)]
    for times in (1, 10):
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            corpus, other = (write_copies(folder / n, d, times) for n, d in (("a.jsonl", gold), ("b.jsonl", predicted)))
            evaluate = ["evaluate", "--gold", corpus, "--pred", other]
            for name, command in {
                "corpus stats": ["corpus", "stats", corpus],
                "corpus check": ["corpus", "check", corpus],
                "corpus convert, to CoNLL": ["corpus", "convert", corpus, "--out", folder / "c.conll"],
                "corpus split": ["corpus", "split", corpus, "--out", folder / "split"],
                "evaluate": evaluate,
                "evaluate --report": [*evaluate, "--report", folder / "report.html"],
            }.items():
                before = cpu_seconds()
                seconds, memory = timed(*command)
                figure = f"{seconds:.1f} s, {cpu_seconds() - before:.1f} CPU s, {memory:.0f} MB"
                report(f"{name}, {times * len(gold):,} documents", figure)


if __name__ == "__main__":
    main()
