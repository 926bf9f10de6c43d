// The stretch of time that the timeline shows, and the controls that change it.

import { now } from "../api.js";
import { h } from "../dom.js";
import { DAY, HOUR, MINUTE, SECOND } from "../format.js";
import { dateTime, exactTime, percent, time, timeSpan, zoneOffset } from "../format.js";
import { endOf } from "../night.js";
import { button } from "./widgets.js";
import { parameter, setParameters } from "../route.js";

const TICK_STEPS = [
  ...[1, 2, 5, 10, 15, 30].flatMap((n) => [n * SECOND, n * MINUTE]),
  ...[1, 2, 6, 12].map((n) => n * HOUR),
].sort((a, b) => a - b);
const PX_A_TICK = 130;
const MARGIN = 0.04;

/** The deadline stays off the chart if it would squeeze the work into less than this share. */
const LEAST_SHARE_OF_WORK = 1 / 3;

/** An idle stretch of this share of the night separates two periods of work. */
const LEAST_SHARE_OF_GAP = 1 / 6;

/** @param {Span} span */
export const lengthOf = ({ from, to }) => to - from;

/** @param {Span[]} spans @returns {Span} */
export const hullOf = (spans) =>
  spans.reduce((a, b) => ({ from: Math.min(a.from, b.from), to: Math.max(a.to, b.to) }));

/** @param {Span} a @param {Span} b */
export const overlap = (a, b) => a.from <= b.to && b.from <= a.to;

/** @param {Run} run @param {Attempt} attempt @returns {Span} */
export const spanOfAttempt = (run, attempt) => ({
  from: attempt.started_ms,
  to: endOf(run, attempt),
});

/** @param {Run} run @param {Span[]} events @returns {Span} */
export function wholeSpan(run, events) {
  const end = Math.max(run.state === "running" ? now() : 0, run.forecast_ms ?? 0, run.started_ms);
  const { from, to } = hullOf([{ from: run.started_ms, to: end }, ...events]);
  const work = Math.max(to - from, SECOND);
  const allowed = (run.deadline_ms ?? 0) - from;
  const length = work >= allowed * LEAST_SHARE_OF_WORK ? Math.max(work, allowed) : work;
  return { from, to: from + length * (1 + MARGIN) };
}

/** What the address has zoomed to, if that is part of this night. @param {Span} whole */
export function shownSpan(whole) {
  const chosen = { from: Number(parameter("from")), to: Number(parameter("to")) };
  const share = lengthOf(chosen) / lengthOf(whole);
  return share > 0 && share < 2 && overlap(chosen, whole) ? chosen : whole;
}

/** @param {number} from @param {number} length */
const show = (from, length) =>
  setParameters({ from: Math.floor(from), to: Math.ceil(from + length) });

/** @param {Span} span */
export function zoomTo(span) {
  const length = Math.max(lengthOf(span), SECOND);
  show(span.from - length * MARGIN, length * (1 + 2 * MARGIN));
}

/** @param {Span} span @param {number} ms */
export const along = ({ from, to }, ms) => Math.min(Math.max((ms - from) / (to - from), 0), 1);

/** The style that puts something on the chart. @param {Span} span @param {number} from */
export const placed = (span, from, to = from) =>
  `left: ${percent(along(span, from))}; width: ${percent(along(span, to) - along(span, from))}`;

/** @param {Span} span @param {string} zone */
export function ticks(span, zone) {
  const least = lengthOf(span) / Math.max(innerWidth / PX_A_TICK, 3);
  const step = TICK_STEPS.find((each) => each >= least) ?? Math.ceil(least / DAY) * DAY;
  const label = step < MINUTE ? exactTime : step < DAY / 2 ? time : dateTime;
  const offset = zoneOffset(span.from, zone);
  const found = [];
  for (let ms = Math.ceil((span.from + offset) / step) * step - offset; ms < span.to; ms += step) {
    found.push(h("div.tick", { style: placed(span, ms) }, h("span", {}, label(ms, zone))));
  }
  return found;
}

/** @param {Span} whole @param {Span[]} work In order of their starts. */
function periodsOf(whole, work) {
  /** @type {Span[]} */
  const periods = [];
  for (const { from, to } of work) {
    const last = periods.at(-1);
    const joins = last && from - last.to < lengthOf(whole) * LEAST_SHARE_OF_GAP;
    if (joins) last.to = Math.max(last.to, to);
    else periods.push({ from, to });
  }
  return periods;
}

/** Keeps the half in which most work starts. @param {Span} span @param {Span[]} work */
function zoomIn(span, work) {
  const length = lengthOf(span) / 2;
  /** @param {number} start */
  const starts = (start) =>
    work.filter(({ from }) => from >= start && from < start + length).length;
  const halves = [0.5, 0, 1].map((share) => span.from + share * length);
  show(halves.sort((a, b) => starts(b) - starts(a))[0], length);
}

/** @param {Span} whole @param {Span[]} work @param {string} zone */
export function zoomControls(whole, work, zone) {
  const span = shownSpan(whole);
  const length = lengthOf(span);
  const isZoomed = span !== whole;
  const periods = periodsOf(whole, work);
  const reset = () => setParameters({ from: null, to: null });
  /** @param {number} from @param {number} wanted */
  const within = (from, wanted) => () =>
    wanted >= lengthOf(whole)
      ? reset()
      : show(Math.min(Math.max(from, whole.from), whole.to - wanted), wanted);

  return h(
    "div.choices",
    { role: "group", "aria-label": "Zoom" },
    button("Zoom in", length > SECOND && (() => zoomIn(span, work))),
    button("Zoom out", isZoomed && within(span.from - length / 2, 2 * length)),
    button("Earlier", span.from > whole.from && within(span.from - length / 2, length)),
    button("Later", span.to < whole.to && within(span.from + length / 2, length)),
    button("Whole run", isZoomed && reset),
    periods.length > 1 &&
      periods.map((period) => button(timeSpan(period.from, period.to, zone), () => zoomTo(period))),
  );
}
