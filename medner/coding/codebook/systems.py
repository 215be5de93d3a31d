"""The code systems that have a codebook."""

ICD10CM, ICD10PCS, SNOMEDCT = "ICD10CM", "ICD10PCS", "SNOMEDCT"

CATEGORY = 3  # characters of an ICD-10 code
GERMS = "B95", "B96", "B97"  # ICD-10-CM's codes for the cause of an infection that has a code of its own
