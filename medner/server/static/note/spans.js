// Stretches of a note's text. Offsets count code points, as the server's do; JavaScript's strings count otherwise.

const WORD = /[\p{L}\p{N}\p{M}]+|\S/gu;
const LETTER = "[\\p{L}\\p{N}]";

/** One string unit for each code point. */
const narrowed = (text) => text.replace(/[\u{10000}-\u{10ffff}]/gu, "\ufffd");

/** Also in lower case and without accents. */
function folded(text) {
  const plain = (letter) => letter.toLowerCase().replace(/[^ñ]/, (one) => one.normalize("NFD")[0])[0];
  return Array.from(narrowed(text), plain).join("");
}

export const slice = (text, start, end) => Array.from(text).slice(Math.max(start, 0), end).join("");

const spanOf = (match) => ({ start: match.index, end: match.index + match[0].length });

/** Where the words stand whole, whatever their case, accents and spacing. */
export function occurrences(text, words) {
  const parts = folded(words.normalize()).split(/\s+/).filter(Boolean);
  if (!parts.length) return [];
  const escaped = parts.map((part) => part.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&")).join("\\s+");
  return Array.from(folded(text).matchAll(new RegExp(`(?<!${LETTER})${escaped}(?!${LETTER})`, "gu")), spanOf);
}

/** The spans that are one word longer or shorter at either end. One that cannot be is undefined. */
export function neighbours(text, { start, end }) {
  const words = Array.from(narrowed(text).matchAll(WORD), spanOf);
  const from = (word) => word && { start: word.start, end };
  const to = (word) => word && { start, end: word.end };
  return {
    growLeft: from(words.findLast((word) => word.start < start)),
    shrinkLeft: from(words.find((word) => start < word.start && word.start < end)),
    shrinkRight: to(words.findLast((word) => start < word.end && word.end < end)),
    growRight: to(words.find((word) => word.end > end)),
  };
}

/** What is selected within the element, without the spaces around it; or null. */
export function selectedIn(element) {
  const selection = getSelection();
  const range = selection.rangeCount && selection.getRangeAt(0);
  if (!range || !element.contains(range.commonAncestorContainer)) return null;
  const before = new Range();
  before.setStart(element, 0);
  before.setEnd(range.startContainer, range.startOffset);
  const words = range.toString();
  const start = Array.from(before.toString()).length + words.length - words.trimStart().length;
  return words.trim() ? { start, end: start + Array.from(words.trim()).length, box: range.getBoundingClientRect() } : null;
}
