"""The code systems that have a codebook."""

ICD10CM, ICD10PCS, SNOMEDCT = "ICD10CM", "ICD10PCS", "SNOMEDCT"

CATEGORY = 3  # characters of an ICD-10 code
