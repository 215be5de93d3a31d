// Send corrections, undo and redo them. The page shows a change only once the server has taken it.
import { inTurn, post, Refusal } from "../api.js";
import { say } from "../language.js";
import { tell, warn } from "../messages.js";
import { fetchFromQueue, goOnAfter } from "../queue.js";
import { NOTHING_CHOSEN, state, update } from "../state.js";

const NAMING_ENTITIES = ["entity", "owner", "head", "tail"];

/** Under review, this also saves. */
async function send(note, document, correction, done = note.place?.done) {
  if (!note.place) {
    note.view = await post("correct", { document, correction });
    note.corrected = true;
    return;
  }
  const { id, revision } = note.place;
  const isSaved = revision > 0 && document === note.view.document;
  const { place, view } = await post("review/save", { ...(isSaved ? { id } : { document }), correction, done, revision });
  Object.assign(note, { place, view });
}

/** Every change numbers the entities anew, so a correction that had to wait finds its own by where they stand. */
function sameIn(view, entity) {
  const isSame = (other) => other.label === entity.label && other.start === entity.start && other.end === entity.end;
  return view.document.entities.find(isSame);
}

function withIds(view, correction) {
  const named = NAMING_ENTITIES.filter((name) => correction[name]).map((name) => [name, sameIn(view, correction[name])?.id]);
  return named.every(([, id]) => id) ? { ...correction, ...Object.fromEntries(named) } : null;
}

/** `onrefusal` gets the key of the words for what went wrong. */
function change(work, ifInvalid, onrefusal = (word) => warn(say("notChanged", say(word)))) {
  const note = state.note;
  return inTurn(async () => {
    try {
      await work(note);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      if (error.status !== 409) return onrefusal(error.word(ifInvalid));
      await fetchFromQueue({ id: note.place.id });
      warn(say("stale"));
    }
  });
}

/** The correction names entities by the objects themselves. If it fails, `field` shows why. */
export function correct(correction, { field, ifInvalid = "notPossible", then = () => {} } = {}) {
  const work = async (note) => {
    const [before, sent] = [note.view, withIds(note.view, correction)];
    if (!sent) return warn(say("notChanged", say("entityGone")));
    await send(note, before.document, sent);
    note.undo.push(before.document);
    note.redo = [];
    if (note !== state.note) return;
    const open = before.document.entities.find((entity) => entity.id === state.selected);
    const isElsewhere = sent.action !== "add" && sent.entity !== state.selected;
    const selected = isElsewhere ? open && sameIn(note.view, open)?.id : note.view.changed;
    update({ ...NOTHING_CHOSEN, selected: selected ?? null });
    then();
  };
  const onrefusal = (word) => {
    update({ fault: { field, word } });
    if (!document.getElementById(`${field}-fault`)?.checkVisibility()) warn(say("notChanged", say(word)));
  };
  return change(work, ifInvalid, onrefusal);
}

export function remove(entity) {
  update(NOTHING_CHOSEN);
  return correct({ action: "remove", entity }, { then: () => tell(say("removed", entity.text)) });
}

function travel(from, to, word) {
  return change(async (note) => {
    if (!note[from].length) return;
    const now = note.view.document;
    await send(note, note[from].at(-1), null);
    note[from].pop();
    note[to].push(now);
    update(NOTHING_CHOSEN);
    tell(say(word));
  }, "notPossible");
}

export const undo = () => travel("undo", "redo", "undone");
export const redo = () => travel("redo", "undo", "redone");

/** Marking a note as done goes on to the next that is not. */
export function markDone(done) {
  return change(async (note) => {
    if (note !== state.note || note.place.done === done) return;
    await send(note, note.view.document, null, done);
    update();
    if (done) await goOnAfter(note.place);
  }, "notPossible");
}
