// Attempts as bars along the night, with now, the forecast, the deadline and the links' windows.

import { ask, now, pathIn } from "../api.js";
import { h } from "../dom.js";
import { DAY, HOUR, MINUTE, SECOND } from "../format.js";
import { dateTime, duration, exactTime, percent, size, time, zoneOffset } from "../format.js";
import { STEPS, groupBy, unitsOf } from "../night.js";
import { MOST_ROWS, filtered, listNote, toolbar } from "../parts/filter.js";
import { mark } from "../parts/widgets.js";
import { linkTo } from "../route.js";

/** @typedef {{from: number, to: number}} Span */

const TICK_STEPS = [
  ...[1, 2, 5, 10, 30].flatMap((n) => [n * SECOND, n * MINUTE]),
  ...[1, 2, 6, 12].map((n) => n * HOUR),
].sort((a, b) => a - b);
const PX_A_TICK = 130;
const HEADROOM = 1.04;

/** The deadline stays off the chart if it would squeeze the work into less than this share. */
const LEAST_SHARE_OF_WORK = 1 / 3;

/** @param {Run} run @param {Timeline} timeline @returns {Span} */
function spanOf(run, { attempts }) {
  const from = Math.min(run.started_ms, attempts[0]?.started_ms ?? Infinity);
  const seen = attempts.reduce(
    (ms, each) => Math.max(ms, each.finished_ms ?? each.started_ms),
    from,
  );
  const work =
    Math.max(run.state === "running" ? now() : seen, run.forecast_ms ?? 0, from + SECOND) - from;
  const allowed = (run.deadline_ms ?? 0) - from;
  const length = work >= allowed * LEAST_SHARE_OF_WORK ? Math.max(work, allowed) : work;
  return { from, to: from + length * HEADROOM };
}

/** @param {Span} span @param {number} ms */
const along = ({ from, to }, ms) => Math.min(Math.max((ms - from) / (to - from), 0), 1);

/** @param {Span} span @param {number} from @param {number} to */
const placed = (span, from, to = from) =>
  `left: ${percent(along(span, from))}; width: ${percent(along(span, to) - along(span, from))}`;

/** @param {Span} span @param {string} zone */
function ticks(span, zone) {
  const least = (span.to - span.from) / Math.max(innerWidth / PX_A_TICK, 2);
  const step = TICK_STEPS.find((each) => each >= least) ?? Math.ceil(least / DAY) * DAY;
  const label = step < MINUTE ? exactTime : step < DAY / 2 ? time : dateTime;
  const offset = zoneOffset(span.from, zone);
  const found = [];
  for (let ms = Math.ceil((span.from + offset) / step) * step - offset; ms < span.to; ms += step) {
    found.push(h("div.tick", { style: placed(span, ms) }, h("span", {}, label(ms, zone))));
  }
  return found;
}

/** @param {Run} run @param {Span} span */
function timeMarkers(run, span) {
  /** @type {[string, number | null][]} */
  const all = [
    ["now", run.state === "running" ? now() : null],
    ["forecast", run.forecast_ms],
    ["deadline", run.deadline_ms],
  ];
  return all.map(
    ([name, ms]) =>
      ms !== null &&
      ms >= span.from &&
      h(
        `div.time-marker.${name}`,
        {
          key: name,
          class: ms > span.to ? "beyond" : along(span, ms) < 0.2 && "early",
          style: placed(span, ms),
        },
        h("span", {}, `${name} ${time(ms, run.timezone)}`, ms > span.to && " →"),
      ),
  );
}

/** @param {Timeline} timeline @param {Span} span */
const linkWindows = ({ windows }, span) =>
  windows
    .filter((each) => each.from_ms < span.to)
    .map(({ link, bytes_per_second: rate, from_ms, to_ms }) =>
      h(
        "div.window",
        { style: placed(span, from_ms, to_ms) },
        h("span", {}, `${link} ${rate ? `at ${size(rate)}/s` : "paused"}`),
      ),
    );

/** @param {Run} run @param {Span} span @param {Task} task @param {Attempt[]} attempts */
function bars(run, span, task, attempts) {
  const href = linkTo(run, "tasks", task.id);
  const kind = `step-${STEPS.indexOf(task.step ?? "")}`;
  const openEnd = run.engine === "alive" ? now() : 0;
  const past = attempts.map(({ number, started_ms, finished_ms, outcome }) => {
    const end = Math.max(finished_ms ?? openEnd, started_ms);
    return h(`a.bar.${kind}`, {
      class: outcome && !["success", "skipped"].includes(outcome) && "spoilt",
      href: `${href}?attempt=${number}`,
      tabindex: -1,
      title: `${task.id}, attempt ${number}: ${outcome ?? "running"}, ${duration(end - started_ms)}`,
      style: placed(span, started_ms, end),
    });
  });
  const start = Math.max(task.forecast_start_ms ?? 0, now());
  const finish = (run.forecast_ms && !task.finished_ms && task.forecast_finish_ms) || 0;
  return [
    past,
    finish > start &&
      h("span.bar.expected", { title: `${task.id}: forecast`, style: placed(span, start, finish) }),
  ];
}

/** @param {import("../night.js").Unit} unit @param {Map<string, Attempt[]>} attempts */
const firstStart = ({ tasks: [first] }, attempts) =>
  attempts.get(first.id)?.[0].started_ms ?? first.forecast_start_ms ?? Number.MAX_SAFE_INTEGER;

function legend() {
  /** @param {string} kind @param {string} name */
  const key = (kind, name) => h("span", {}, h(`span.swatch.${kind}`), name);
  return h(
    "div.legend",
    {},
    h(
      "span.keys",
      {},
      STEPS.map((step, at) => key(`step-${at}`, step)),
      key("spoilt", "failed attempt"),
      key("expected", "forecast"),
    ),
  );
}

/** @param {Run} run @param {Timeline} timeline */
function drawTimeline(run, timeline) {
  const span = spanOf(run, timeline);
  const attempts = groupBy(timeline.attempts, (attempt) => attempt.task);
  const units = unitsOf(run).sort((a, b) => firstStart(a, attempts) - firstStart(b, attempts));
  const shown = filtered(units);
  const lanes = shown.slice(0, MOST_ROWS).map(({ name, state, href, tasks }) =>
    h(
      "div.lane",
      { key: name },
      h("a", { href, title: name, "data-row": true }, mark(state), h("span", {}, name)),
      h(
        "div.track",
        {},
        tasks.map((task) => bars(run, span, task, attempts.get(task.id) ?? [])),
      ),
    ),
  );
  return h(
    "section",
    {},
    toolbar(`Timeline, ${run.timezone}`, units),
    legend(),
    h(
      "div.panel.timeline",
      {},
      h(
        "div.backdrop",
        {},
        linkWindows(timeline, span),
        ticks(span, run.timezone),
        timeMarkers(run, span),
      ),
      lanes,
      listNote(shown.length),
    ),
  );
}

/** @type {View} */
export async function timelineView(_, run) {
  const timeline = await ask(pathIn(run, "timeline"));
  return () => drawTimeline(run, timeline);
}
