// The screen of one note: what each of its parts is drawn from.
import { byId, fill, make } from "../dom.js";
import { say } from "../language.js";
import { NOTHING_CHOSEN, state, update, watch } from "../state.js";
import { drawAdder, drawAdderFault, startAdder } from "./adder.js";
import { drawDate, drawQueue, drawTools, startBars } from "./bars.js";
import { prepareSearch } from "./code-field.js";
import { drawEditor, openEditor, placeEditor } from "./editor.js";
import { drawFindings } from "./findings.js";
import { onKey } from "./keys.js";
import { selectedIn } from "./spans.js";
import { drawText, markOf, releaseMarks } from "./text.js";

function drawFrame() {
  const { view, remark, failure, place, unread } = state.note;
  const notice = remark ?? (state.show === "masked" && "maskedNotice");
  byId("tools").hidden = byId("panes").hidden = !view && unread === null;
  byId("tools").inert = byId("panes").inert = !view;
  if (unread !== null) {
    fill(byId("text"), unread);
    fill(byId("findings"), make("p", { id: "analysing", class: "card small", role: "status" }, say("analysing")));
  }
  byId("counts").hidden = byId("findings").hidden = state.show === "masked";
  byId("remarks").hidden = !notice;
  fill(byId("remarks"), notice && say(notice, say("formats")), failure && state.language === "en" && make("span", { class: "small" }, ` (${failure})`));
  byId("remarks").title = failure ?? ""; // the server's own words, which are English
  fill(byId("keys"), state.show !== "masked" && [say("legend"), make("span", { class: "keyboard" }, " ", say("keys"), place && say("queueKeys"))]);
}

/** A selected mention that is no fact has no mark until it is selected. */
function drawTextIfNeeded() {
  if (state.selected && !markOf(state.selected)) drawText();
}

/** The second click of a double click is ignored, since it may land on what a closed editor has uncovered. */
function onClick(event) {
  const mention = event.target.closest("[data-entity]");
  if (event.detail > 1 || (byId("text").contains(event.target) && selectedIn(byId("text")))) return;
  if (mention) openEditor(mention.dataset.entity, byId("findings").contains(mention));
  else update(NOTHING_CHOSEN);
}

function backToTheTop() {
  for (const pane of [byId("reading"), byId("findings"), document.documentElement]) pane.scrollTop = 0;
}

export function startNote() {
  const ofNote = (read, draw) => watch(() => [state.note, ...(state.note ? read(state.note) : [])], () => state.note && draw());
  const ofView = (read, draw) => ofNote((note) => [note.view, ...read(note)], () => state.note.view && draw());
  ofNote(() => [state.show], drawFrame);
  ofNote(({ place, corrected }) => [JSON.stringify({ ...place, revision: place?.revision > 0 }), corrected, state.notes], drawQueue);
  ofNote(({ undo, redo }) => [state.show, undo.length > 0, redo.length > 0], () => state.note.view && drawTools());
  ofView(() => [state.fault], drawDate);
  ofView((note) => [state.show, note.masked], drawText);
  ofView(() => [state.selected], drawTextIfNeeded);
  ofView(() => [], drawFindings);
  ofView(() => [state.selected, state.span, state.fault], drawEditor);
  ofView(() => [state.adding, state.span], drawAdder);
  ofView(() => [state.fault], drawAdderFault);
  ofView(() => [], prepareSearch);
  ofNote(() => [], backToTheTop);
  for (const part of ["text", "findings"]) byId(part).addEventListener("click", onClick);
  byId("text").addEventListener("mousedown", releaseMarks);
  addEventListener("keydown", onKey);
  addEventListener("resize", placeEditor);
  startAdder();
  startBars();
}
