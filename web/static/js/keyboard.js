// Shortcuts: / searches, j and k walk the rows of any view, and the arrows walk a row's cells.

import { all } from "./dom.js";

const CONTROLS = "a, button";

/** @param {number} step */
function walkRows(step) {
  const rows = all("[data-row]:not(.dim)");
  const line = document.activeElement?.closest("[data-cells]") ?? document.activeElement;
  const position = line === document.body ? -1 : rows.findIndex((row) => line?.contains(row));
  rows[Math.max(position + step, 0)]?.focus();
}

/** @param {Element} line @param {HTMLElement} cell @param {number} step */
function walkCells(line, cell, step) {
  const cells = all(CONTROLS, line);
  cells[cells.indexOf(cell) + step]?.focus();
}

/** To the nearest cell in the line above or below. */
function walkLines(/** @type {Element} */ line, /** @type {Element} */ cell, step = 1) {
  const next = step > 0 ? line.nextElementSibling : line.previousElementSibling;
  const { left } = cell.getBoundingClientRect();
  /** @param {Element} other */
  const distance = (other) => Math.abs(other.getBoundingClientRect().left - left);
  if (next)
    all(CONTROLS, next)
      .sort((a, b) => distance(a) - distance(b))[0]
      ?.focus();
}

/** @param {KeyboardEvent} event */
export function handleKey(event) {
  const { key } = event;
  const focused = /** @type {HTMLElement} */ (event.target);
  const line = focused.closest("[data-cells]");
  const [search] = all("input");
  if (event.ctrlKey || event.metaKey || event.altKey) return;

  if (focused === search) {
    if (key !== "ArrowDown") return;
    walkRows(1);
  } else if (key === "/" && search) search.focus();
  else if (key === "j") walkRows(1);
  else if (key === "k") walkRows(-1);
  else if (line && key === "ArrowRight") walkCells(line, focused, 1);
  else if (line && key === "ArrowLeft") walkCells(line, focused, -1);
  else if (line && key === "ArrowDown") walkLines(line, focused, 1);
  else if (line && key === "ArrowUp") walkLines(line, focused, -1);
  else return;
  event.preventDefault();
}
