"""Build the records."""

from dataclasses import dataclass

from medner.pipeline import Draft
from medner.records.criteria import criteria
from medner.records.facts import Facts
from medner.records.findings import measurements, problems, timeline
from medner.records.medications import Medications


@dataclass(frozen=True)
class Records:
    """Fill `doc.records`: medications, measurements, problems, timeline and criteria."""

    medications: Medications

    def __call__(self, draft: Draft) -> None:
        facts = Facts(draft.doc, draft.tokens)
        draft.doc.records = {
            "medications": list(self.medications(facts)),
            "measurements": list(measurements(facts)),
            "problems": list(problems(facts)),
            "timeline": timeline(facts),
            "criteria": list(criteria(facts)),
        }
