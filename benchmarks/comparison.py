"""`medner compare` on MedMentions and EBM-NLPmod, with one small encoder and one budget for both networks."""

import json
import subprocess
import tempfile
from pathlib import Path

from common import MEDNER, arguments, report

BASE = "sentence-transformers/all-MiniLM-L6-v2"
# The MedMentions conversion has no training split, so its dev split stands in.
RUNS = {
    "ebm": ("ebm-nlp-mod/train.txt", "ebm-nlp-mod/test.txt", "100,all", 4),
    "medmentions": (
        "medmentions-conll/mm_ner_sts.dev.conll.gz",
        "medmentions-conll/mm_ner_sts.test.conll.gz",
        "55,all",
        1,
    ),
}


def main():
    own = "instead of each run's own"
    options = arguments(__doc__, RUNS, out="a folder to keep the reports in", passes=own, sizes=own)
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.only:
            train, dev, sizes, passes = RUNS[name]
            settings = {
                "train": options.data / "en" / train,
                "dev": options.data / "en" / dev,
                "out": Path(options.out or scratch) / name,
                "lang": "en",
                "base": BASE,
                "sizes": options.sizes or sizes,
                "passes": options.passes or passes,
            }
            command = [*MEDNER, "compare", "--json", *(f"--{key}={value}" for key, value in settings.items())]
            found = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
            for approach, row in found["approaches"].items():
                curve = ", ".join(f"{point['f1']:.3f} at {point['documents']}" for point in row["curve"])
                low, high = row["f1_interval"]
                speed = row["speed"]["words"] / row["speed"]["cpu_seconds"]
                report(f"{name}, {approach}", f"F1 {curve} [{low:.3f}, {high:.3f}]; {speed:,.0f} words a CPU second")


if __name__ == "__main__":
    main()
