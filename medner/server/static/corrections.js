// Corrections to a document. Each returns a new document and leaves the old one for undo.
const BY_USER = { stage: "user", rule: null, cue: null };
const CUE_RELATIONS = { Negation: "Negated", Speculation: "Speculated" };

function changed(doc, id, change) {
  const copy = structuredClone(doc);
  change(copy.entities.find((entity) => entity.id === id), copy);
  return copy;
}

export const relabel = (doc, id, label) =>
  changed(doc, id, (entity) => Object.assign(entity, { label, score: 1, why: { ...entity.why, entity: BY_USER } }));

export const setAttribute = (doc, id, name, value) =>
  changed(doc, id, (entity, copy) => {
    if (value) entity.attributes[name] = value;
    else delete entity.attributes[name];
    entity.why[name] = BY_USER;
    delete entity.why.incidental;
    const stale = (relation) => relation.tail === id && relation.label in CUE_RELATIONS && CUE_RELATIONS[relation.label] !== entity.attributes.Assertion;
    copy.relations = copy.relations.filter((relation) => !stale(relation));
  });

export const setCodes = (doc, id, codes) =>
  changed(doc, id, (entity) => {
    const known = ({ system, code }) => entity.concepts.find((concept) => concept.system === system && concept.code === code);
    entity.concepts = codes.map((code) => known(code) ?? code);
  });

export const remove = (doc, id) => ({
  ...doc,
  entities: doc.entities.filter((entity) => entity.id !== id),
  relations: doc.relations.filter((relation) => relation.head !== id && relation.tail !== id),
});

export function add(doc, label, start, end, concepts) {
  const section = doc.sections.find((part) => part.body <= start && start < part.end)?.label ?? null;
  return { ...doc, entities: [...doc.entities, { id: "new", label, start, end, concepts, section, why: { entity: BY_USER } }] };
}

// JavaScript counts UTF-16 units; documents count code points.
export const codePoints = (text) => Array.from(text).length;

// The first place at or after `from` (wrapping round) where the words stand without that label.
export function findWords(doc, words, label, from) {
  const places = [];
  for (let at = doc.text.indexOf(words), seen = 0, start = 0; at >= 0; at = doc.text.indexOf(words, at + 1)) {
    start += codePoints(doc.text.slice(seen, at));
    seen = at;
    places.push([start, start + codePoints(words)]);
  }
  const taken = new Set(doc.entities.filter((entity) => entity.label === label).map((entity) => `${entity.start},${entity.end}`));
  const free = places.filter((place) => !taken.has(String(place)));
  return free.find(([start]) => start >= from) ?? free[0];
}
