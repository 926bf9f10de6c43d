// Where the reader is in the page: the scroll, the focus, and what is unfolded. The browser cannot
// restore these by itself, since a view is drawn only when its data has arrived.

import { all } from "./dom.js";
import { amendEntry, currentEntry } from "./route.js";

const SCROLLERS = "html, .scroller, .log";

/** Of the history entries that have been left, by their ids. A reload hands them on. */
const positions = new Map(currentEntry().positions);

history.scrollRestoration = "manual";

/** Tells a control from the others, even after it has been made anew. @param {Element} element */
function identity(element) {
  const name = element.getAttribute("href") ?? element.getAttribute("aria-label");
  if (element.matches("[data-row]")) return `row ${element.textContent}`;
  return `${element.closest("[data-cells]") ? "cell" : "control"} ${name ?? element.textContent}`;
}

const focused = () =>
  document.activeElement === document.body
    ? null
    : /** @type {HTMLElement} */ (document.activeElement);

/** @param {string | null} control */
const controlWith = (control) =>
  all("a, button, input, summary, [tabindex]").find((element) => identity(element) === control);

/** An element that is moved loses the focus. @param {() => void} change */
export function keepingFocus(change) {
  const element = focused();
  const control = element && identity(element);
  change();
  if (element && !focused())
    (element.isConnected ? element : controlWith(control))?.focus({ preventScroll: true });
}

/** @param {number} entryId */
export function savePosition(entryId) {
  const element = focused();
  positions.set(entryId, {
    control: element && identity(element),
    unfolded: all("details").map((each) => each.hasAttribute("open")),
    scrolls: all(SCROLLERS).map((each) => [each.scrollLeft, each.scrollTop]),
  });
}

/** False if the reader has not been at this history entry before. @param {number} entryId */
export function restorePosition(entryId) {
  const position = positions.get(entryId);
  if (!position) return false;

  all("details").forEach((element, at) => element.toggleAttribute("open", !!position.unfolded[at]));
  all(SCROLLERS).forEach((element, at) => element.scrollTo(...(position.scrolls[at] ?? [0, 0])));
  controlWith(position.control)?.focus({ preventScroll: true });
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

addEventListener("beforeunload", () => {
  savePosition(currentEntry().id ?? 0);
  amendEntry({ positions });
});
