// Download the note on show. Each click gives one file, since a browser may block a second.
import { inTurn, post } from "../api.js";
import { button, make } from "../dom.js";
import { say } from "../language.js";
import { tell } from "../messages.js";
import { nameByTime } from "../opening.js";
import { state } from "../state.js";

const KEPT_FOR = 60000; // milliseconds, for the browser to fetch it

export async function maskedText(note) {
  return (note.masked ??= (await post("deidentify", { text: note.view.document.text })).text);
}

// The name and content of each. A de-identified note does not take the note's name, which may be the patient's.
const FILES = {
  json: async ({ name, view }) => [`${name}.json`, JSON.stringify(view.document)],
  txt: async ({ name, view }) => [`${name}.txt`, view.document.text],
  ann: async ({ name, view }) => [`${name}.ann`, (await post("brat", { document: view.document })).ann],
  masked: async (note) => [`${nameByTime("maskedName")}.txt`, await maskedText(note)],
};

function download(kind) {
  const note = state.note;
  inTurn(async () => {
    const [name, content] = await FILES[kind](note);
    const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
    make("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), KEPT_FOR);
    tell(say(["txt", "ann"].includes(kind) ? "downloadedBrat" : "downloaded", name));
  });
}

export function downloadMenu() {
  const item = (kind) => {
    const onclick = () => {
      menu.open = false;
      download(kind);
    };
    return button(say(`download:${kind}`), onclick, { id: `download-${kind}` });
  };
  const onfocusout = ({ relatedTarget }) => relatedTarget && !menu.contains(relatedTarget) && (menu.open = false);
  const items = make("div", {}, Object.keys(FILES).map(item));
  const menu = make("details", { class: "menu", onfocusout }, make("summary", { id: "download" }, say("download")), items);
  return menu;
}
