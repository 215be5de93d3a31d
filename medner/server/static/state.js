// What the page shows. Each part of the page watches the values that it is drawn from.

export const state = {
  language: "es",
  server: null, // what /health says
  screen: null, // "start", "note" or "sample"
  notes: [], // without a review: those that are open in this tab
  note: null, // the one on show
  show: "facts", // or "mentions", or "masked"
  selected: null, // the id of the entity that is being corrected
  span: null, // words of the note that were selected with the mouse
  adding: false,
  fault: null, // { field, word }: why the last correction failed
  busy: false,
  sample: null,
  sampleNames: [],
  question: 0,
};

const watchers = [];

/** Call `draw` whenever the language or one of the values that `read` lists is another. */
export function watch(read, draw) {
  let seen = [];
  watchers.push(() => {
    const values = [state.language, ...read()];
    if (values.some((value, place) => value !== seen[place])) {
      seen = values;
      draw();
    }
  });
}

export function update(changes = {}) {
  Object.assign(state, changes);
  watchers.forEach((watcher) => watcher());
}

/** `name` is what its downloads are called. Under review, `place` says where it stands in the queue,
 *  and `unread` is its text while it has no view yet. */
export function newNote(name, view, more = {}) {
  return { name, view, place: null, remark: null, unread: null, undo: [], redo: [], corrected: false, ...more };
}

export const NOTHING_CHOSEN = { selected: null, span: null, adding: false, fault: null };

export function showNote(note) {
  update({ screen: "note", note, ...NOTHING_CHOSEN });
}

export const entityWithId = (id) => state.note?.view?.document.entities.find((entity) => entity.id === id);
