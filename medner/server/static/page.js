import * as correct from "./corrections.js";
import { say } from "./words.js";

const $ = (id) => document.getElementById(id);
const TABLES = {
  medications: ["drug", "state", "dose", "route", "frequency", "daily"],
  problems: ["problem", "affirmed", "assertion", "subject", "code"],
};
const TRANSLATED = new Set(["state", "affirmed", "assertion", "subject"]);

const scheme = await (await fetch("health")).json();
const filtered = new Set();
let view = null; // { document, html, brat }
let history = [];
let saved = null; // the document that was last annotated or downloaded
let chosen = null; // an entity's id
let selected = null; // the words last selected with the mouse, and where
let opened = null; // a file's name and exact text: a textarea changes line ends
let queue = Promise.resolve();

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function status(message, error = false) {
  Object.assign($("status"), { textContent: message, className: error ? "error" : "" });
}

async function post(path, body) {
  const file = body instanceof Blob;
  const headers = { "Content-Type": file ? "application/octet-stream" : "application/json" };
  if ($("token").value) headers.Authorization = `Bearer ${$("token").value}`;
  const reply = await fetch(path, { method: "POST", headers, body: file ? body : JSON.stringify(body) }).catch(() => {
    throw new Error(say("unreachable"));
  });
  if (reply.status === 401) $("token-field").hidden = false;
  const answer = await reply.json();
  if (!reply.ok) throw new Error(answer.detail[0]?.msg ?? answer.detail);
  return answer;
}

// Actions run one after another, each on the result of the last.
function act(action) {
  queue = queue.then(action).catch((error) => status(error.message, true));
}

const current = () => view?.document.entities.find((entity) => entity.id === chosen);
const unsaved = () => view && view.document !== saved;
const spansOf = (id) => $("shown").querySelectorAll(`[data-id="${CSS.escape(id)}"]`);

async function annotate() {
  if (unsaved() && !confirm(say("unsaved"))) return;
  status(say("working"));
  view = await post("annotate?view=true", { text: opened?.text ?? $("text").value, date: $("date").value || null });
  [saved, history, chosen, selected] = [view.document, [], null, null];
  draw();
  $("shown").focus({ preventScroll: true });
}

async function open(file) {
  const kind = /\.(docx|pdf)$/i.exec(file.name)?.[1].toLowerCase() ?? "txt";
  opened = { name: file.name.replace(/\.[^.]*$/, ""), text: (await post(`text?kind=${kind}`, file)).text };
  $("text").value = opened.text;
  await annotate();
}

// `follow` is the entity to keep chosen: ids change when entities are renumbered.
async function apply(corrected, follow) {
  const answer = await post("revise", { document: corrected });
  history.push({ view, chosen });
  view = answer;
  chosen = view.document.entities.find((e) => e.start === follow?.start && e.end === follow.end && e.label === follow.label)?.id ?? null;
  draw();
}

function undo() {
  if (!history.length) return;
  ({ view, chosen } = history.pop());
  draw();
}

async function removeChosen() {
  if (!current()) return;
  await apply(correct.remove(view.document, chosen), neighbour(1));
  $("shown").focus({ preventScroll: true });
}

async function addWords() {
  const [words, label] = [$("words").value.trim(), $("new-label").value];
  const [text, from] = selected?.shown === words ? [selected.words, selected.start] : [words, current()?.start ?? 0];
  const place = text && correct.findWords(view.document, text, label, from);
  if (!place) throw new Error(say("notFound"));
  const [link] = (await post("link", { mentions: [text], label, top: 1 })).links;
  await apply(correct.add(view.document, label, ...place, link.accepted ? link.concepts : []), { start: place[0], end: place[1], label });
  $("words").value = "";
}

async function changeCodes(written) {
  const codes = written.split(",").filter((part) => part.trim()).map((part) => /^\s*([^:]+?)\s*:\s*(\S+)\s*$/.exec(part));
  if (codes.includes(null)) throw new Error(say("badCodes"));
  await apply(correct.setCodes(view.document, chosen, codes.map(([, system, code]) => ({ system, code }))), current());
}

function download(suffix, content) {
  const link = element("a", { href: URL.createObjectURL(new Blob([content])), download: (opened?.name ?? "nota") + suffix });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  saved = view.document;
}

function neighbour(step) {
  const visible = view.document.entities.filter((entity) => !filtered.has(entity.label));
  const place = visible.findIndex((entity) => entity.id === chosen);
  return visible.at(place < 0 ? Math.min(step, 0) : (place + step) % visible.length);
}

function draw() {
  document.querySelector("main").hidden = false;
  $("shown").innerHTML = view.html; // escaped by the server, with the same renderer that notebooks use
  $("undo").disabled = !history.length;
  const labels = [...new Set(view.document.entities.map((entity) => entity.label))].sort();
  $("filters").replaceChildren($("filters").firstElementChild, ...labels.map(filterBox));
  if (filtered.size) drawFilter();
  for (const [name, columns] of Object.entries(TABLES)) drawTable(name, columns);
  choose(chosen);
  status(`${view.document.entities.length} ${say("found")}`);
}

function filterBox(label) {
  const onchange = ({ target }) => {
    filtered[target.checked ? "delete" : "add"](label);
    drawFilter();
  };
  return element("label", {}, element("input", { type: "checkbox", checked: !filtered.has(label), onchange }), ` ${label}`);
}

function drawFilter() {
  const hidden = new Set(view.document.entities.filter((entity) => filtered.has(entity.label)).map((entity) => entity.id));
  for (const span of $("shown").querySelectorAll(".m")) span.classList.toggle("filtered", hidden.has(span.dataset.id));
}

function drawTable(name, columns) {
  const cell = (row, column) => {
    if (column === "daily") return row.daily_dose === null ? "" : `${row.daily_dose} ${row.daily_unit}`;
    return TRANSLATED.has(column) ? say(String(row[column])) : (row[column] ?? "");
  };
  const rows = view.document.records[name].map((row) =>
    element("tr", { onclick: () => choose(row.entity, true) }, ...columns.map((column) => element("td", {}, cell(row, column)))),
  );
  const header = element("tr", {}, ...columns.map((column) => element("th", { scope: "col" }, say(column))));
  $(name).replaceChildren(element("thead", {}, header), element("tbody", {}, ...rows));
}

function choose(id, reveal = false) {
  chosen = id;
  for (const span of $("shown").querySelectorAll(".chosen, .related")) span.classList.remove("chosen", "related");
  const entity = current();
  $("editor").hidden = !entity;
  if (!entity) return;
  const relations = view.document.relations.filter((relation) => relation.head === id || relation.tail === id);
  for (const { head, tail } of relations) for (const span of spansOf(head === id ? tail : head)) span.classList.add("related");
  for (const span of spansOf(id)) span.classList.add("chosen");
  if (reveal) spansOf(id)[0].scrollIntoView({ block: "nearest" });
  drawEditor(entity, relations);
}

function drawEditor(entity, relations) {
  const textOf = (id) => view.document.entities.find((other) => other.id === id).text;
  const letters = Array.from(view.document.text);
  const facts = {
    concepts: entity.concepts.map((concept) => `${concept.system} ${concept.code} ${concept.name}`),
    value: Object.entries(entity.value ?? {}).filter(([, part]) => part !== null).map(([key, part]) => `${key}: ${part}`),
    relations: relations.map((relation) => `${textOf(relation.head)} → ${relation.label} → ${textOf(relation.tail)}`),
    why: Object.entries(entity.why).map(
      ([aspect, { stage, rule, cue }]) => `${say(aspect)}: ${stage} ${rule ?? ""}${cue ? `, ${say("cue")} «${letters.slice(...cue).join("")}»` : ""}`,
    ),
  };
  $("mention").textContent = `${entity.text} (${[entity.label, ...Object.values(entity.attributes).map(say)].join(", ")})`;
  $("label").value = entity.label;
  for (const name of Object.keys(scheme.attributes)) $(`attribute-${name}`).value = entity.attributes[name] ?? "";
  $("codes").value = entity.concepts.map((concept) => `${concept.system}:${concept.code}`).join(", ");
  const listed = Object.entries(facts).filter(([, lines]) => lines.length);
  $("facts").replaceChildren(...listed.flatMap(([name, lines]) => [element("dt", {}, say(name)), ...lines.map((line) => element("dd", {}, line))]));
}

function drawWords(language) {
  document.documentElement.lang = $("language").value = language;
  for (const node of document.querySelectorAll("[data-say]")) node.textContent = say(node.dataset.say);
  const field = (id, name, options, change) => [
    element("label", { htmlFor: id }, say(name)),
    element("select", { id, onchange: ({ target: { value } }) => act(() => change(value)) }, ...options),
  ];
  const labels = () => scheme.labels.map((label) => new Option(label, label, false, label === "DISO"));
  $("new-label").replaceChildren(...labels());
  $("fields").replaceChildren(
    ...field("label", "label", labels(), (label) => apply(correct.relabel(view.document, chosen, label), { ...current(), label })),
    ...Object.entries(scheme.attributes).flatMap(([name, values]) =>
      field(`attribute-${name}`, name, [new Option("—", ""), ...values.map((value) => new Option(say(value), value))], (value) =>
        apply(correct.setAttribute(view.document, chosen, name, value), current()),
      ),
    ),
  );
  if (view) draw();
}

function noteSelection() {
  const [selection, text] = [getSelection(), $("shown").querySelector(".medner-text")];
  if (selection.isCollapsed || !text.contains(selection.getRangeAt(0).startContainer)) return false;
  const [range, before] = [selection.getRangeAt(0).cloneRange(), new Range()];
  if (!text.contains(range.endContainer)) range.setEnd(text, text.childNodes.length);
  before.setStart(text, 0);
  before.setEnd(range.startContainer, range.startOffset);
  $("words").value = range.toString().trim();
  selected = { words: range.toString().trim(), shown: $("words").value, start: correct.codePoints(before.toString()) };
  return true;
}

const submitted = (action) => (event) => {
  event.preventDefault();
  if (action) act(action);
};
$("note").onsubmit = submitted(annotate);
$("adder").onsubmit = submitted(addWords);
$("editor").onsubmit = submitted();
$("codes").onchange = ({ target: { value } }) => act(() => changeCodes(value));
$("text").oninput = () => (opened = null);
$("file").onchange = ({ target: { files: [file] } }) => file && act(() => open(file));
$("language").onchange = ({ target }) => drawWords(target.value);
$("undo").onclick = () => act(undo);
$("delete").onclick = () => act(removeChosen);
$("save-json").onclick = () => act(() => download(".json", JSON.stringify(view.document)));
$("save-brat").onclick = () => act(() => [download(".txt", view.document.text), download(".ann", view.brat)]);
$("shown").onclick = ({ target }) => {
  if (!noteSelection()) act(() => choose(target.closest(".m:not(.filtered)")?.dataset.id ?? null));
};
$("shown").onkeydown = (event) => {
  const move = (step) => () => choose(neighbour(step)?.id, true);
  const keys = { ArrowRight: move(1), ArrowLeft: move(-1), Enter: () => $("label").focus(), Delete: removeChosen, Backspace: removeChosen };
  if (event.key in keys) submitted(keys[event.key])(event);
};
document.onkeydown = (event) => {
  if (event.key === "Escape" && view) $("shown").focus();
  if (event.key === "z" && (event.ctrlKey || event.metaKey) && !event.target.matches("input, textarea")) submitted(undo)(event);
};
document.addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
document.ondrop = (event) => {
  const [file] = event.dataTransfer.files;
  if (file) submitted(() => open(file))(event);
};
addEventListener("beforeunload", (event) => unsaved() && event.preventDefault());
drawWords(navigator.language.startsWith("es") ? "es" : "en");
