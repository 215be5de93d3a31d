"""What an identifier is: its place, its MEDDOCAN label, and the kind that a policy speaks of."""

from typing import Literal, NamedTuple

Kind = Literal[
    "name",
    "number",
    "phone",
    "email",
    "address",
    "place",
    "country",
    "institution",
    "date",
    "profession",
    "age",
    "old_age",
    "sex",
    "kinship",
    "other",
]

PATIENT, STAFF, FAMILY = "NOMBRE_SUJETO_ASISTENCIA", "NOMBRE_PERSONAL_SANITARIO", "FAMILIARES_SUJETO_ASISTENCIA"
RECORD, AGE = "ID_SUJETO_ASISTENCIA", "EDAD_SUJETO_ASISTENCIA"
RELATIVE = "NOMBRE_FAMILIAR"  # MEDDOCAN has one label for a relative's name and for the kinship; medner needs two
KIND_OF: dict[str, Kind] = {
    PATIENT: "name",
    STAFF: "name",
    RELATIVE: "name",
    RECORD: "number",
    "ID_ASEGURAMIENTO": "number",
    "ID_CONTACTO_ASISTENCIAL": "number",
    "ID_TITULACION_PERSONAL_SANITARIO": "number",
    "DIREC_PROT_INTERNET": "number",
    "IDENTIF_VEHICULOS_NRSERIE_PLACAS": "number",
    "NUMERO_TELEFONO": "phone",
    "NUMERO_FAX": "phone",
    "CORREO_ELECTRONICO": "email",
    "URL_WEB": "other",
    "CALLE": "address",
    "TERRITORIO": "place",
    "PAIS": "country",
    "HOSPITAL": "institution",
    "CENTRO_SALUD": "institution",
    "INSTITUCION": "institution",
    "FECHAS": "date",
    "PROFESION": "profession",
    AGE: "age",
    "SEXO_SUJETO_ASISTENCIA": "sex",
    FAMILY: "kinship",
    "OTROS_SUJETO_ASISTENCIA": "other",
}
HARMLESS: frozenset[Kind] = frozenset({"age", "sex", "kinship"})  # research needs them, so by default they stay


class Identifier(NamedTuple):
    """Offsets are in the original text. It does not hold the words, so it is safe to log."""

    start: int
    end: int
    label: str
    kind: Kind


def identifier(start: int, end: int, label: str) -> Identifier:
    return Identifier(start, end, FAMILY if label == RELATIVE else label, KIND_OF[label])
