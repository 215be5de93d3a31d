// The two bars above a note: its place among the others, and the tools.
import { inTurn } from "../api.js";
import { button, byId, fill, make } from "../dom.js";
import { day, number, say } from "../language.js";
import { closeNote } from "../opening.js";
import { openFromQueue, step } from "../queue.js";
import { NOTHING_CHOSEN, state, update } from "../state.js";
import { openAdder } from "./adder.js";
import { correct, markDone, redo, undo } from "./correcting.js";
import { downloadMenu, maskedText } from "./downloads.js";

/** It keeps the keyboard when it can no longer be used, which a disabled button would not. */
function tool(id, text, onclick, isUsable = true) {
  return button(text, () => isUsable && onclick(), { id, title: say(id), "aria-label": say(id), "aria-disabled": `${!isUsable}` });
}

const totalWords = ({ total, counting }) => (counting ? "…" : number(total));

function pager({ position, total, counting }) {
  const onchange = ({ target }) => openFromQueue({ position: Number(target.value) - 1 });
  const field = make("input", { id: "position", inputmode: "numeric", value: position + 1, "aria-label": say("goTo"), onchange });
  return make("div", { class: "pager" },
    tool("previous", "‹", () => step(-1), position > 0),
    make("span", {}, state.note.place ? field : position + 1, ` / ${totalWords({ total, counting })}`),
    tool("next", "›", () => step(1), counting || position + 1 < total));
}

function progress({ place, view }) {
  const finish = (event) => event.detail < 2 && markDone(!place.done);
  return make("div", { class: "row" },
    make("label", { id: "progress" }, say("finished", number(place.finished), totalWords(place)), make("progress", { value: place.finished, max: place.total })),
    view && button(say(place.done ? "reopen" : "markDone"), finish, { id: "done", class: !place.done && "primary" }));
}

export function drawQueue() {
  const { note, notes } = state;
  const { place } = note;
  const standing = place ? (place.done ? "isDone" : place.revision > 0 && "saved") : note.corrected && "onlyInThisTab";
  fill(byId("queue"),
    (place || notes.length > 1) && pager(place ?? { position: notes.indexOf(note), total: notes.length }),
    make("div", { class: "naming" },
      make("h1", { id: "name" }, place?.id ?? note.name),
      standing && make("span", { id: "standing", class: `badge ${standing}` }, say(standing))),
    place ? progress(note) : button(say("closeNote"), () => closeNote(note), { id: "close", class: "quiet" }));
}

export function drawTools() {
  const { note } = state;
  const view = (show) => button(say(`show:${show}`), () => update({ ...NOTHING_CHOSEN, show }), { id: `show-${show}`, "aria-pressed": `${state.show === show}` });
  fill(byId("views"), ["facts", "mentions", "masked"].map(view));
  fill(byId("actions"),
    tool("undo", "↶", undo, note.undo.length > 0),
    tool("redo", "↷", redo, note.redo.length > 0),
    tool("addMention", `+ ${say("add")}`, openAdder, state.show !== "masked"),
    downloadMenu());
  if (state.show === "masked" && note.masked === undefined) queueMicrotask(() => inTurn(() => maskedText(note), "notMasked"));
}

/** What was typed stays only beside its error. */
export function drawDate() {
  const { date, lang } = state.note.view.document;
  const hasFailed = state.fault?.field === "date";
  if (!hasFailed) byId("date").value = date ? day(date, lang) : "";
  byId("date").setAttribute("aria-invalid", hasFailed);
  fill(byId("date-fault"), hasFailed && say("notChanged", say(state.fault.word)));
}

export function startBars() {
  byId("date").addEventListener("change", ({ target }) => correct({ action: "date", date: target.value }, { field: "date", ifInvalid: "badDate" }));
}
