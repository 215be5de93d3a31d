// The box under a mention, in which everything about it can be corrected.
import { button, byId, choice, fill, make } from "../dom.js";
import { say } from "../language.js";
import { entityWithId, NOTHING_CHOSEN, state, update } from "../state.js";
import { codeField } from "./code-field.js";
import { correct, remove } from "./correcting.js";
import { rowOf, stateWords } from "./findings.js";
import { faultOf, field, heading, placeUnder } from "./popover.js";
import { detailsField, ownerField, relationsField } from "./relations.js";
import { isClinical, isDetail, labelsInOrder, statesOf, systemWord } from "./scheme.js";
import { neighbours, slice } from "./spans.js";
import { focusOn, markOf } from "./text.js";

const ARROWS = { growLeft: "←[", shrinkLeft: "[→", shrinkRight: "←]", growRight: "]→" };
const OF_PEOPLE = ["Experiencer", "Population_data"];
const IN_OTHER_FIELDS = ["Assertion", "Status", "Subject"];

let cameFromList = false;
let showsMore = false;

export function openEditor(id, fromList) {
  cameFromList = fromList;
  getSelection().removeAllRanges(); // dragging over words that are already selected would not select anew
  update({ ...NOTHING_CHOSEN, selected: id });
  byId("editor").scrollIntoView({ block: "nearest" });
  markOf(id).scrollIntoView({ block: "nearest" });
  byId("editor").focus({ preventScroll: true });
}

/** The keyboard goes back to where it came from. */
export function closeEditor() {
  const id = state.selected;
  update(NOTHING_CHOSEN);
  focusOn((id && ((cameFromList && rowOf(id)) || markOf(id))) || byId("text"));
}

/** The keyboard then rests on no mention, so that a key pressed twice deletes one. */
export function deleteEntity(entity) {
  remove(entity);
  byId("text").focus({ preventScroll: true });
}

function choosing(name, label, options, chosen, correction, ifInvalid) {
  return field(name, label, choice(name, options, chosen, (value) => correct(correction(value), { field: name, ifInvalid })));
}

function meaningFields(entity) {
  const [said, whose] = state.note.view.states[entity.id];
  const states = [...new Set([...statesOf(entity), said])].map((value) => [value, stateWords(entity.label, value)]);
  const people = ["Patient", "Family_member", "Other"].map((value) => [value, say(`whose:${value}`)]);
  return make("div", { class: "pair" },
    choosing("state", say("theNoteSays"), states, said, (value) => ({ action: "state", entity, state: value })),
    choosing("whose", say("whose"), people, whose, (value) => ({ action: "whose", entity, whose: value })));
}

function labelField(entity) {
  const labels = labelsInOrder([...state.server.labels, entity.label]).map((label) => [label, say(label)]);
  return choosing("label", say("kind"), labels, entity.label, (label) => ({ action: "relabel", entity, label }), "alreadyMarked");
}

const move = (entity, { start, end }) => correct({ action: "move", entity, start, end }, { field: "bounds", ifInvalid: "alreadyMarked" });

function boundsField(entity) {
  const spans = Object.entries(neighbours(state.note.view.document.text, entity));
  const arrows = spans.map(([name, span]) =>
    button(ARROWS[name], () => span && move(entity, span), { id: name, title: say(name), "aria-label": say(name), "aria-disabled": `${!span}` }));
  return make("div", { class: "field" }, make("span", {}, say("bounds")), make("div", { class: "switch" }, arrows), faultOf("bounds"));
}

function selectionButton(entity) {
  const { span } = state;
  const words = span && say("useSelection", slice(state.note.view.document.text, span.start, span.end));
  return span && button(words, () => move(entity, span), { id: "use-selection", class: "primary" });
}

function attributeFields(entity) {
  const suits = (name) => !IN_OTHER_FIELDS.includes(name) && (entity.label === "LIVB" || !OF_PEOPLE.includes(name));
  return Object.entries(state.server.attributes).filter(([name]) => suits(name)).map(([name, values]) =>
    choosing(`attribute-${name}`, say(name), [["", "—"], ...values.map((value) => [value, say(value)])], entity.attributes[name] ?? "",
      (value) => ({ action: "attribute", entity, name, value })));
}

function origins(entity) {
  const codes = entity.concepts.map(({ system, code, name }) => `${say(systemWord(system))} ${code} ${name}`);
  const reasons = Object.entries(entity.why).map(([aspect, { stage, rule, cue }]) => {
    const words = cue && say("because", slice(state.note.view.document.text, ...cue));
    return [`${say(`why:${aspect}`).replace("why:", "")}:`, stage === "review" ? say("corrected") : `${stage} ${rule ?? ""}`, words].join(" ");
  });
  return make("ul", { id: "origins", class: "small" }, [...codes, ...reasons].map((line) => make("li", {}, line)));
}

function more(entity) {
  const fields = () => [relationsField(entity), ...attributeFields(entity), origins(entity)];
  const ontoggle = ({ target }) => {
    showsMore = target.open;
    if (showsMore && target.children.length === 1) target.append(...fields());
  };
  const summary = make("summary", { id: "more" }, say("more"));
  return make("details", { open: showsMore, ontoggle }, summary, showsMore && fields());
}

export function drawEditor() {
  const [editor, entity] = [byId("editor"), entityWithId(state.selected)];
  const hadKeyboard = editor.contains(document.activeElement);
  for (const element of document.querySelectorAll(".selected")) element.classList.remove("selected");
  editor.hidden = !entity;
  if (!entity) return fill(editor);
  // The second click of a double click could land on the button of an editor that the first one opened.
  const erase = button(say("delete"), (event) => event.detail < 2 && deleteEntity(entity), { id: "delete", class: "danger" });
  fill(editor,
    heading(entity.text, closeEditor),
    selectionButton(entity),
    isClinical(entity) && [meaningFields(entity), codeField(entity), detailsField(entity)],
    isDetail(entity) && ownerField(entity),
    make("div", { class: "pair" }, labelField(entity), boundsField(entity)),
    make("footer", {}, more(entity), erase));
  if (hadKeyboard && !editor.contains(document.activeElement)) editor.focus({ preventScroll: true });
  for (const element of [markOf(entity.id), rowOf(entity.id)]) element?.classList.add("selected");
  placeEditor();
}

export function placeEditor() {
  const mark = state.selected && markOf(state.selected);
  if (mark) placeUnder(byId("editor"), mark.getBoundingClientRect());
}
