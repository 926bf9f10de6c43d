// Small things that every view uses.

import { h } from "../dom.js";
import { stateName } from "../night.js";
import { requestRedraw } from "../route.js";

const COPIED_MS = 2000;
const LONGEST_UNBROKEN_NAME = 14;
const CHECK = "M4 8.4l2.7 2.7L12 5.3";
const CROSS = "M5 5l6 6M11 5l-6 6";
const PLAY = "M6 4.6v6.8L11.4 8z";
const BANG = "M8 3.8v5M8 12v.1";
const CLOCK = "M8 3a5 5 0 100 10A5 5 0 008 3zM8 5.6V8l1.7 1.1";

/** Each state has a shape of its own, so that none is told by colour alone. */
const SHAPES = new Map([
  ["pending", "M8 8v.1"],
  ["waiting", CLOCK],
  ["running", PLAY],
  ["retrying", "M12 8a4 4 0 11-1.3-3M11.3 2.7v2.7H8.6"],
  ["success", CHECK],
  ["failed", CROSS],
  ["blocked", "M4.5 8H11M11.5 5v6"],
  ["skipped", "M4.5 5l3 3-3 3M8.8 5l3 3-3 3"],
  ["rolled_back", "M4 8a4 4 0 101.3-3M4.7 2.7v2.7h2.7"],
  ["cancelled", "M5 5h6v6H5z"],
  ["stopped", "M6 4.8v6.4M10 4.8v6.4"],
  ["interrupted", BANG],
  ["warning", BANG],
  ["complete", CHECK],
  ["on_track", "M3.8 8h8M8.6 4.6L12 8l-3.4 3.4"],
  ["at_risk", BANG],
  ["late", CLOCK],
  ["scheduled", CLOCK],
  ["incomplete", CROSS],
]);

let copied = "";

/** @param {string} state */
export const icon = (state) =>
  h("svg.icon", { viewBox: "0 0 16 16", "aria-hidden": true }, h("path", { d: SHAPES.get(state) }));

/** A state's shape on its colour, with `label` for whoever cannot see it. */
export const mark = (/** @type {string} */ state, label = stateName(state)) =>
  h(`span.mark.${state}`, { role: "img", "aria-label": label }, icon(state));

/** A state's shape and its name. @param {string} state */
export const badge = (state, words = stateName(state)) =>
  h(`span.badge.${state}`, {}, icon(state), words);

/** Lets a long name wrap between its words, since cutting it would hide how it differs. */
export const breakable = (/** @type {string} */ name) =>
  name.length > LONGEST_UNBROKEN_NAME
    ? name.split(/(?<=[_.])/).map((word) => [word, h("wbr")])
    : name;

/**
 * Without an action it is disabled, in the way that does not take the focus from it.
 * @param {string} label @param {(() => unknown) | false | null | ""} action
 */
export const button = (label, action) =>
  h("button", { type: "button", "aria-disabled": !action, onclick: action || null }, label);

/** @param {string} title @param {Child[]} content */
export const section = (title, ...content) =>
  h("section", { key: title }, h("h2", {}, title), content);

/** Stands where there is nothing to show. @param {string} title @param {Child[]} advice */
export const emptyState = (title, ...advice) =>
  h("div.blank", { key: "blank" }, h("h1", {}, title), h("p", {}, advice));

/** Pairs of a term and its value; those with no value are left out. */
export function facts(/** @type {[string, Child][]} */ pairs) {
  const known = pairs.filter(([, value]) => value);
  const items = known.map(([term, value]) =>
    h("div", { key: term }, h("dt", {}, term), h("dd", {}, value)),
  );
  return items.length > 0 && h("dl.facts", {}, items);
}

/** Only a web address becomes a link. @param {string | null} runbook */
export function runbookLink(runbook) {
  if (!runbook || !/^https?:\/\//i.test(runbook)) return runbook;
  return h("a", { href: runbook, rel: "noreferrer" }, runbook.replace(/^https?:\/\//i, ""));
}

/** @param {string} word */
const shellWord = (word) => (/^[\w./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

/** Lines break between words, not at a word's hyphens. @param {string} text */
const unbroken = (text) =>
  text.split(/( )/).map((word) => (word.trim() ? h("span.word", {}, word) : word));

/** @param {Event} event */
function copyCommand(event) {
  const code = /** @type {Element} */ (event.currentTarget).previousSibling;
  if (!code) return;

  // navigator.clipboard does not exist over plain HTTP, which a private network may well use.
  getSelection()?.selectAllChildren(code);
  if (document.execCommand("copy")) copied = code.textContent ?? "";
  requestRedraw();
  setTimeout(() => (copied = ""), COPIED_MS);
}

/** A command to copy. It names the home, since the reader's shell may have another. */
export function command(/** @type {Run} */ run, /** @type {string} */ text) {
  const home = ` --home ${shellWord(run.home)}`;
  return h(
    "div.command",
    {},
    h("code", {}, unbroken(text), h("span.faint", {}, unbroken(home))),
    h(
      "button",
      { type: "button", onclick: copyCommand },
      copied === text + home ? "Copied" : "Copy",
    ),
  );
}
