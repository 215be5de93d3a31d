// Everything the page says, as [Spanish, English].
const WORDS = {
  paste: ["Pegue una nota o suelte aquí un archivo. El servidor no guarda el texto.", "Paste a note or drop a file here. The server does not keep the text."],
  annotate: ["Anotar", "Annotate"], date: ["Fecha de la nota", "Note's date"], file: ["Archivo", "File"],
  token: ["Clave de acceso", "Access token"], show: ["Mostrar", "Show"], working: ["Anotando…", "Annotating…"],
  found: ["entidades", "entities"], undo: ["Deshacer", "Undo"], delete: ["Borrar", "Delete"], add: ["Añadir", "Add"],
  saveBrat: ["Descargar BRAT", "Download BRAT"], saveJson: ["Descargar JSON", "Download JSON"],
  hint: [
    "Tachado: negado. Cursiva: dudoso. Borde discontinuo: no afirmado del paciente. Teclas: ← → recorren, Intro edita, Supr borra, Ctrl+Z deshace.",
    "Struck out: negated. Italic: doubtful. Dashed border: not affirmed of the patient. Keys: ← → move, Enter edits, Delete removes, Ctrl+Z undoes.",
  ],
  addTitle: ["Añadir una entidad", "Add an entity"], words: ["Seleccione o escriba", "Select or type"],
  notFound: ["Esas palabras no están en la nota, o ya tienen esa etiqueta.", "Those words are not in the note, or already have that label."],
  badCodes: ["Escriba cada código como SISTEMA:CÓDIGO, separados por comas.", "Write each code as SYSTEM:CODE, with commas between."],
  unsaved: ["Hay correcciones sin descargar. ¿Descartarlas?", "There are corrections that you have not downloaded. Discard them?"],
  unreachable: ["El servidor no responde.", "The server does not answer."],
  label: ["Etiqueta", "Label"], codes: ["Códigos", "Codes"], concepts: ["Conceptos", "Concepts"], value: ["Valor", "Value"],
  relations: ["Relaciones", "Relations"], why: ["Motivo", "Reason"], cue: ["pista", "cue"], entity: ["Entidad", "Entity"],
  medications: ["Medicación", "Medications"], problems: ["Problemas", "Problems"],
  drug: ["Fármaco", "Drug"], state: ["Estado", "State"], dose: ["Dosis", "Dose"], route: ["Vía", "Route"],
  frequency: ["Frecuencia", "Frequency"], daily: ["Dosis diaria", "Daily dose"], problem: ["Problema", "Problem"],
  affirmed: ["¿Del paciente?", "Patient has it?"], assertion: ["Aserción", "Assertion"], subject: ["Sujeto", "Subject"],
  code: ["Código", "Code"], true: ["sí", "yes"], false: ["no", "no"],
  Assertion: ["Aserción", "Assertion"], Subject: ["Sujeto", "Subject"], Status: ["Momento", "Status"],
  Experiencer: ["Persona", "Experiencer"], Population_data: ["Población", "Population"],
  Affirmed: ["afirmado", "affirmed"], Negated: ["negado", "negated"], Speculated: ["dudoso", "doubtful"],
  Hypothetical: ["hipotético", "hypothetical"], Contraindicated: ["contraindicado", "contraindicated"],
  Patient: ["paciente", "patient"], Family_member: ["familiar", "relative"], Other: ["otra persona", "someone else"],
  History_of: ["antecedente", "history"], Family_history_of: ["antecedente familiar", "family history"], Future: ["futuro", "future"],
  taken: ["lo toma", "taken"], past: ["lo tomó", "past"], stopped: ["suspendido", "stopped"], planned: ["previsto", "planned"],
  allergy: ["alergia", "allergy"], not_taken: ["no lo toma", "not taken"], uncertain: ["dudoso", "uncertain"],
  conditional: ["condicional", "conditional"], contraindicated: ["contraindicado", "contraindicated"],
  someone_else: ["de otra persona", "someone else's"], criterion: ["criterio", "criterion"],
};

export function say(key) {
  return Object.hasOwn(WORDS, key) ? WORDS[key][document.documentElement.lang === "es" ? 0 : 1] : key;
}
