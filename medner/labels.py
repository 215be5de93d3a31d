"""The labels that the code gives a meaning to. corpus/README.md explains the whole scheme."""

TEMPORAL = ("Age", "Date", "Duration", "Frequency", "Time")
AMOUNTS = ("Dose", "Result_or_Value")
DRUG_DETAILS = ("Dose", "Form", "Route", "Frequency", "Duration")
# These describe another entity, and compete for the same words.
DETAILS = frozenset((*TEMPORAL, *AMOUNTS, *DRUG_DETAILS))
EVENTS = ("DISO", "PROC", "CHEM", "Observation")
MEASURABLE = ("PROC", "PHYS", "CHEM", "Observation", "CONC")
SYMPTOM = "SYMPTOM"  # a layer of its own, which may cover the same words as any other entity
UNLABELLED_TERM = "CONC"
SCHEME = DETAILS | {
    *EVENTS, *MEASURABLE, SYMPTOM, "ANAT", "DEVI", "Food", "GENE", "LIVB",
    "Quantifier_or_Qualifier", "Neg_cue", "Spec_cue",
}  # fmt: skip

# An assertion's cue label, and the relation from the cue to what it marks.
CUES = {"Negated": ("Neg_cue", "Negation"), "Speculated": ("Spec_cue", "Speculation")}
CUE_LABELS = frozenset(label for label, _ in CUES.values())

# The relation from an entity to a detail with this label.
HAS = {
    "Dose": "Has_Dose_or_Strength",
    "Form": "Has_Drug_Form",
    "Route": "Has_Route_or_Mode",
    "Frequency": "Has_Frequency",
    "Duration": "Has_Duration_or_Interval",
    "Result_or_Value": "Has_Result_or_Value",
    "Date": "Overlap",
}
CRITERIA_SECTIONS = {"inclusion_criteria": "inclusion", "exclusion_criteria": "exclusion"}
UNMARKED_VALUES = {"Assertion": "Affirmed", "Subject": "Patient"}  # an entity says these by lacking the attribute
INCIDENTAL = "incidental"  # in `why`; it is a field of the entity, not an attribute
