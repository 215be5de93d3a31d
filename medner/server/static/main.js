// Start each part of the page, and show the screen that suits the server.
import { inTurn, Refusal } from "./api.js";
import { button, byId, fill } from "./dom.js";
import { say, startLanguage } from "./language.js";
import { startNote } from "./note/screen.js";
import { startOpening } from "./opening.js";
import { openFromQueue, resumeQueue } from "./queue.js";
import { loadLastSample, startSample } from "./sample.js";
import { state, update, watch } from "./state.js";

const ASK_AGAIN_AFTER = 250; // milliseconds

function drawScreens() {
  for (const screen of ["start", "note", "sample"]) byId(screen).hidden = screen !== state.screen;
  const tab = (screen, word, go = () => update({ screen })) =>
    button(say(word), go, { id: `to-${screen}`, "aria-current": screen === state.screen && "page" });
  if (state.server?.reviewing) {
    const toNotes = () => (state.note ? update({ screen: "note" }) : openFromQueue({ to_do: true }));
    fill(byId("screens"), tab("note", "notes", toNotes), tab("sample", "sample"));
  } else {
    fill(byId("screens"), state.note && [tab("start", "newNote"), tab("note", "openNotes")]);
  }
}

/** A reload comes back to the same place. The address holds a position, since a note's id may name a patient. */
function keepAddress() {
  if (!state.server?.reviewing || !state.screen) return;
  history.replaceState(null, "", state.screen === "sample" ? "#sample" : `#${state.note.place.position + 1}`);
}

/** A review lists its labels only once its model has loaded. */
async function learnServer() {
  const reply = await fetch("health").catch(() => Promise.reject(new Refusal(0)));
  const server = await reply.json();
  if (server.status === "loading") setTimeout(() => learnServer().catch(() => {}), ASK_AGAIN_AFTER);
  if (server.status !== state.server?.status) update({ server });
}

async function begin() {
  await learnServer();
  if (!state.server.reviewing) {
    startOpening();
    return update({ screen: "start" });
  }
  const address = location.hash.slice(1);
  const hasQuestionsLeft = await loadLastSample();
  if (address === "sample" || (!address && hasQuestionsLeft)) update({ screen: "sample" });
  else await resumeQueue(Number(address));
}

startLanguage();
watch(() => [state.screen, state.note], drawScreens);
watch(() => [state.screen, state.note], keepAddress);
watch(() => [state.busy], () => document.body.setAttribute("aria-busy", state.busy));
startNote();
startSample();
// A dropped file would otherwise take the page's place.
for (const kind of ["dragover", "drop"]) {
  addEventListener(kind, (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
}
inTurn(begin);
