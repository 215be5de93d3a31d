// Under review: move through the folder's notes.
import { inTurn, post, Refusal } from "./api.js";
import { say } from "./language.js";
import { tell } from "./messages.js";
import { newNote, showNote, state, update } from "./state.js";

const RECOUNT_AFTER = 1000; // milliseconds

/** `wanted` is the body of /review/note. While the model loads, a note's text shows ahead of its facts. */
export async function fetchFromQueue(wanted) {
  const { place, view, text, failure } = await post("review/note", { at_once: true, ...wanted });
  const name = place.id.replace(/[\\/]/g, "_");
  showNote(newNote(name, view, { place, remark: failure && "noteUnreadable", failure, unread: text }));
  if (text === null) recount(state.note);
  else await fetchFromQueue({ id: place.id, at_once: false });
}

/** A long queue is still being listed when its first note shows. */
function recount(note) {
  if (!note.place.counting) return;
  setTimeout(async () => {
    const reply = note === state.note && (await post("review/note", { id: note.place.id }).catch(() => null));
    if (!reply) return;
    note.place = { ...note.place, total: reply.place.total, counting: reply.place.counting };
    update();
    recount(note);
  }, RECOUNT_AFTER);
}

export const openFromQueue = (wanted) => inTurn(() => fetchFromQueue(wanted), "noSuchNote");

/** At the note with this number, from 1, or else at the first that is not done. */
export async function resumeQueue(number) {
  try {
    await fetchFromQueue(number >= 1 ? { position: number - 1 } : { to_do: true });
  } catch (error) {
    if (!(error instanceof Refusal && error.status === 422)) throw error;
    await fetchFromQueue({ to_do: true });
  }
}

/** To the next or the previous note, under review or among those that are open. */
export function step(by) {
  return inTurn(async () => {
    const { place } = state.note;
    if (!place) {
      const note = state.notes[state.notes.indexOf(state.note) + by];
      if (note) showNote(note);
    } else if (place.position + by >= 0 && (place.position + by < place.total || place.counting)) {
      await fetchFromQueue({ position: place.position + by });
    }
  }, "noSuchNote");
}

export async function goOnAfter({ position, finished, total, counting }) {
  await fetchFromQueue({ position: position + 1, to_do: true });
  if (finished >= total && !counting) tell(say("allDone"));
}
