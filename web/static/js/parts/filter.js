// The search box and the state filter. Both live in the address, so a filtered view can be shared.

import { h } from "../dom.js";
import { count } from "../format.js";
import { parameter, setParameter } from "../route.js";

/** @typedef {import("../night.js").Unit} Unit */

/** More rows than anyone reads would only slow the page down. */
export const MOST_ROWS = 600;

/** @type {[string, string, State[]][]} */
const FILTERS = [
  ["failed", "Failed", ["failed"]],
  ["blocked", "Blocked", ["blocked", "cancelled", "rolled_back"]],
  ["waiting", "Waiting", ["waiting", "retrying"]],
  ["running", "Running", ["running"]],
  ["pending", "Queued", ["pending"]],
  ["done", "Done", ["success", "skipped"]],
];

/** @param {string} text */
export const matchesSearch = (text) =>
  text.toLowerCase().includes(parameter("q").trim().toLowerCase());

/** Searches names, owners and errors. @param {Unit[]} units */
export function filtered(units) {
  const states = FILTERS.find(([name]) => name === parameter("show"))?.[2];
  const inState = units.filter((unit) => !states || states.includes(unit.state));
  if (!parameter("q")) return inState;
  return inState.filter(({ name, tasks }) =>
    matchesSearch([name, ...tasks.flatMap((task) => [task.owner, task.error])].join("\n")),
  );
}

export function searchBox() {
  return h("input.search", {
    type: "search",
    placeholder: "Search  /",
    "aria-label": "Search",
    autocapitalize: "off",
    spellcheck: "false",
    value: parameter("q"),
    oninput: (event) => setParameter("q", /** @type {HTMLInputElement} */ (event.target).value),
  });
}

/** @param {string} name @param {string} label @param {number} matches */
function choice(name, label, matches) {
  const isChosen = parameter("show") === name;
  const onclick = () => setParameter("show", name);
  return (
    (matches > 0 || isChosen) &&
    h(
      "button",
      { key: name, type: "button", "aria-pressed": `${isChosen}`, onclick },
      label,
      h("span.faint", {}, ` ${count(matches)}`),
    )
  );
}

/** @param {string} title @param {Unit[]} units */
export function toolbar(title, units) {
  const choices = FILTERS.map(([name, label, states]) =>
    choice(name, label, units.filter((unit) => states.includes(unit.state)).length),
  );
  return h(
    "div.toolbar",
    {},
    h("h2", {}, title),
    h(
      "div.choices",
      { role: "group", "aria-label": "Show" },
      choice("", "All", units.length),
      choices,
    ),
    searchBox(),
  );
}

/** Says so when a list is empty or cut short. @param {number} matches */
export function listNote(matches) {
  if (matches === 0) return h("p.note", {}, "Nothing matches.");
  return (
    matches > MOST_ROWS &&
    h("p.note", {}, `The first ${MOST_ROWS} of ${matches} are shown. Search to find the others.`)
  );
}
