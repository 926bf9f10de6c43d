// Where the reader is in the page: the scroll, the focus, and what is unfolded. The browser cannot
// restore these by itself, since a view is drawn only when its data has arrived.

import { all } from "./dom.js";
import { amendEntry, currentEntry } from "./route.js";

const SCROLLERS = "html, .scroller, .log";

/** Of the history entries that have been left, by their ids. @type {Map<number, Position>} */
const positions = new Map();

history.scrollRestoration = "manual";

/** Tells a control from the others, even after it has been made anew. @param {Element} element */
const identity = (element) =>
  [
    element.tagName,
    element.getAttribute("href"),
    element.getAttribute("aria-label") ?? element.textContent,
  ].join(" ");

function focusedControl() {
  const element = document.activeElement;
  return element && element !== document.body ? identity(element) : "";
}

/** @param {string} control */
const focusOn = (control) =>
  all("a, button, input, summary, [tabindex]")
    .find((element) => identity(element) === control)
    ?.focus({ preventScroll: true });

/** An element that is moved loses the focus. @param {() => void} change */
export function keepingFocus(change) {
  const control = focusedControl();
  change();
  if (control && !focusedControl()) focusOn(control);
}

/** @returns {Position} */
const currentPosition = () => ({
  control: focusedControl(),
  unfolded: all("details").map((element) => element.hasAttribute("open")),
  scrolls: all(SCROLLERS).map((element) => [element.scrollLeft, element.scrollTop]),
});

/** @param {number} entryId */
export const savePosition = (entryId) => positions.set(entryId, currentPosition());

/** False if the reader has not been at this history entry before. */
export function restorePosition() {
  const { id = 0, position: beforeUnload } = currentEntry();
  const position = positions.get(id) ?? beforeUnload;
  if (!position) return false;

  all("details").forEach((element, at) => element.toggleAttribute("open", !!position.unfolded[at]));
  all(SCROLLERS).forEach((element, at) => element.scrollTo(...(position.scrolls[at] ?? [0, 0])));
  focusOn(position.control);
  return true;
}

/** Scrolls to what the view has marked as its point of interest, if anything. */
export function revealTarget() {
  const [target] = all("[data-target]");
  const scroller = target?.closest(".scroller");
  if (!scroller) return target?.scrollIntoView({ block: "nearest" });

  const inner = target.getBoundingClientRect();
  const outer = scroller.getBoundingClientRect();
  return scroller.scrollBy(
    inner.left - outer.left - (outer.width - inner.width) / 2,
    inner.top - outer.top - outer.height / 3,
  );
}

addEventListener("beforeunload", () => amendEntry({ position: currentPosition() }));
