// The note's text, with its facts or all its mentions marked.
import { byId, make, patch } from "../dom.js";
import { say } from "../language.js";
import { state } from "../state.js";
import { DETAILS, isDetail } from "./scheme.js";

const KINDS = { DISO: "problems", SYMPTOM: "habits", CHEM: "medications", PROC: "measurements" };

/** Each fact once, with its details; and any dose or result that belongs to nothing, so that it can be placed. */
function factMarks({ document, findings }) {
  const entities = new Map(document.entities.map((entity) => [entity.id, entity]));
  const marks = new Map(findings.map((found) => [found.entity, { ...found, entity: entities.get(found.entity), kind: found.table }]));
  const owned = new Set();
  for (const { label, head, tail } of document.relations) {
    const entity = entities.get(tail);
    if (!isDetail(entity) || DETAILS[entity.label][0] !== label) continue;
    owned.add(tail);
    if (marks.has(head)) marks.set(tail, { entity, kind: "detail", affirmed: true });
  }
  for (const entity of document.entities) {
    const isLoose = ["Dose", "Frequency", "Result_or_Value"].includes(entity.label) && !owned.has(entity.id);
    const isWanted = entity.id === state.selected || (isDetail(entity) && (isLoose || entity.why.entity?.stage === "review"));
    if (isWanted && !marks.has(entity.id)) marks.set(entity.id, { entity, kind: "detail", affirmed: true });
  }
  return [...marks.values()];
}

function mentionMarks({ document, states }) {
  return document.entities.map((entity) => ({
    entity,
    kind: Object.hasOwn(KINDS, entity.label) ? KINDS[entity.label] : "mentions",
    affirmed: entity.affirmed,
    state: states[entity.id][0],
    tag: entity.label,
  }));
}

function markElement({ entity, kind, affirmed, state: said, tag }, isLast) {
  const isDenied = ["denied", "stopped", "allergy_denied"].includes(said);
  const classes = [kind, !affirmed && "unaffirmed", isDenied && "denied"].filter(Boolean).join(" ");
  const title = say(entity.label);
  return make("mark", { class: classes, title, role: "button", "data-key": entity.start, "data-entity": entity.id, "data-tag": isLast && tag });
}

/** Marks nest. One that runs past the end of another is cut there, and goes on in a second element. */
function marked(text, marks) {
  const letters = Array.from(text);
  const root = new DocumentFragment();
  const waiting = marks.toSorted((a, b) => b.entity.start - a.entity.start || a.entity.end - b.entity.end);
  const edges = [...new Set([0, letters.length, ...marks.flatMap(({ entity }) => [entity.start, entity.end])])].sort((a, b) => a - b);
  const open = [];
  edges.slice(0, -1).forEach((edge, place) => {
    const ended = open.findIndex(({ mark }) => mark.entity.end <= edge);
    const entering = (ended < 0 ? [] : open.splice(ended)).map(({ mark }) => mark).filter((mark) => mark.entity.end > edge);
    while (waiting.at(-1)?.entity.start === edge) entering.push(waiting.pop());
    for (const mark of entering) {
      const element = markElement(mark, open.every((outer) => outer.mark.entity.end >= mark.entity.end));
      (open.at(-1)?.element ?? root).append(element);
      open.push({ mark, element });
    }
    (open.at(-1)?.element ?? root).append(letters.slice(edge, edges[place + 1]).join(""));
  });
  return [...root.childNodes];
}

export function drawText() {
  const { view, masked } = state.note;
  const text = byId("text");
  const hadKeyboard = text.contains(document.activeElement);
  text.dataset.show = state.show;
  if (state.show === "masked") text.replaceChildren(masked ?? "");
  else patch(text, marked(view.document.text, state.show === "facts" ? factMarks(view) : mentionMarks(view)));
  if (hadKeyboard) text.focus({ preventScroll: true });
}

/** A mark can take the keyboard only once it is given it, since the mouse cannot select from one that could. */
export function focusOn(element) {
  if (element?.matches("mark")) element.tabIndex = -1;
  element?.focus();
}

export function releaseMarks() {
  for (const mark of byId("text").querySelectorAll("[tabindex]")) mark.removeAttribute("tabindex");
}

export const markOf = (id) => byId("text").querySelector(`[data-entity="${CSS.escape(id)}"]`);
