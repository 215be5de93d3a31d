// The lists of facts beside the note.
import { button, byId, fill, make, patch } from "../dom.js";
import { day, hasWords, number, say } from "../language.js";
import { state } from "../state.js";
import { systemWord, TABLES } from "./scheme.js";

const ALWAYS_SHOWN = TABLES.slice(0, 4);
const PLAIN = ["present", "allergy"]; // the states that an affirmed row's list already says

/** A drug is "taken" where a problem is "present". */
export function stateWords(label, said) {
  return say(hasWords(`${said}:${label}`) ? `${said}:${label}` : `${said}:`);
}

const LABEL_OF = { medications: "CHEM", procedures: "PROC", measurements: "PROC" };

function reasons({ table, state: said, whose, affirmed }) {
  const words = PLAIN.includes(said) ? [] : [stateWords(LABEL_OF[table], said)];
  if (whose !== "Patient") words.unshift(say(`whose:${whose}`));
  return words.length || affirmed ? words : [say("notAffirmed")];
}

export function codeElement({ system, code, name }) {
  const coded = make("span", { class: "code", title: say(systemWord(system)) }, code);
  return make("span", { class: "coded" }, coded, " ", name);
}

function details({ details: written, as_needed: asNeeded, daily, date }) {
  const perDay = daily && say("perDay", number(daily[0], { maximumFractionDigits: 4 }), daily[1].replace(/\{.*\}/, say("doses")));
  return [...written, asNeeded && say("asNeeded"), perDay, date && !date.startsWith("XXXX") && day(date)].filter(Boolean).join(" · ");
}

/** What a row says, which a sample's question shows too. */
export function describe(finding) {
  const why = reasons(finding).map((words) => make("span", { class: "badge" }, words));
  return [
    make("span", { class: "what" }, make("strong", {}, finding.words), " ", make("span", { class: "details" }, details(finding))),
    make("span", { class: "why" }, why, finding.cue && make("span", { class: "cue" }, say("because", finding.cue))),
    finding.code && codeElement(finding.code),
    finding.corrected && make("span", { class: "corrected", title: say("corrected"), role: "img", "aria-label": say("corrected") }, "✎"),
  ];
}

/** A list is one stop of the Tab key, and the arrows move within it. */
function row(finding, place) {
  const attributes = { type: "button", class: `finding ${finding.affirmed ? "" : "unaffirmed"}`, tabindex: place ? -1 : 0 };
  return make("li", { "data-key": finding.start }, make("button", { ...attributes, "data-entity": finding.entity }, describe(finding)));
}

function list(table, findings) {
  const own = findings.filter((finding) => finding.table === table).sort((a, b) => b.affirmed - a.affirmed);
  if (!own.length && !ALWAYS_SHOWN.includes(table)) return null;
  const count = own.length > 0 && make("span", { class: "count" }, own.length);
  const rows = own.length ? make("ul", {}, own.map(row)) : make("p", { class: "small" }, say("noneFound"));
  const note = table === "mentions" && make("p", { class: "small" }, say("mentionsAreNoFacts"));
  return make("section", { id: table, "data-key": table, class: `card list ${table}` }, make("h2", {}, say(table), count), note, rows);
}

/** A list may be out of sight, and on a phone all are. The keyboard has the keys 1 to 6 instead. */
function counts(findings) {
  return TABLES.map((table) => {
    const count = findings.filter((finding) => finding.table === table).length;
    const go = () => byId(table).scrollIntoView({ block: "start" });
    const words = [say(table), make("span", { class: "count" }, count)];
    return (count > 0 || ALWAYS_SHOWN.includes(table)) && button(words, go, { class: `chip ${table}`, tabindex: -1 });
  });
}

export function drawFindings() {
  const { findings } = state.note.view;
  fill(byId("counts"), counts(findings));
  patch(byId("findings"), TABLES.map((table) => list(table, findings)));
}

export const rowOf = (id) => byId("findings").querySelector(`[data-entity="${CSS.escape(id)}"]`);
