// What is slow: attempts and waits along the night, with the deadline and the links' windows.

import { ask, now, pathIn } from "../api.js";
import { h } from "../dom.js";
import { dateTime, duration, size, timeSpan } from "../format.js";
import { widthOfNames } from "../measure.js";
import { STEPS, groupBy, unitName, unitsOf } from "../night.js";
import { MOST_ROWS, choice, filtered, listNote, toolbar } from "../parts/filter.js";
import { lane, stretchOfAttempt, stretchOfWait, timeOf } from "../parts/lane.js";
import { breakable } from "../parts/widgets.js";
import { parameter } from "../route.js";
import { along, overlap, placed, shownSpan, ticks } from "../parts/time_scale.js";
import { wholeSpan, zoomControls } from "../parts/time_scale.js";

const MOST_CRITICAL_NAMED = 6;

/** @param {Run} run @param {Timeline} timeline */
function stretchesOf(run, { attempts, waits }) {
  const tasks = new Map(run.tasks.map((task) => [task.id, task]));
  /** @template {{task: string}} T @param {T[]} items @param {(task: Task, item: T) => Stretch} make */
  const from = (items, make) =>
    items.flatMap((item) => {
      const task = tasks.get(item.task);
      return task ? make(task, item) : [];
    });
  return [
    ...from(attempts, (task, attempt) => stretchOfAttempt(run, task, attempt)),
    ...from(waits, stretchOfWait),
  ].sort((a, b) => a.from - b.from);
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
          class: ms > span.to ? "beyond" : along(span, ms) < 0.5 && "early",
          style: placed(span, ms),
        },
        h("span", {}, `${name} ${dateTime(ms, run.timezone)}`, ms > span.to && " →"),
      ),
  );
}

/** @param {Run} run @param {Timeline} timeline @param {Span} span */
const windowsOf = (run, { windows }, span) =>
  windows
    .filter(({ from_ms, to_ms }) => overlap(span, { from: from_ms, to: to_ms }))
    .map(({ link, bytes_per_second: rate, from_ms, to_ms }) => ({
      look: rate ? "limited" : "paused",
      style: placed(span, from_ms, to_ms),
      name: `${link} ${rate ? `at ${size(rate)}/s` : "paused"}`,
      times: timeSpan(from_ms, to_ms, run.timezone),
    }));

/** @param {ReturnType<typeof windowsOf>} windows */
function legend(windows) {
  /** @param {string} kind @param {string} name */
  const key = (kind, name) => h("span", {}, h(`span.swatch.${kind}`), name);
  const steps = STEPS.map((step, at) => key(`step-${at}`, step));
  const others = [
    key("step--1", "task"),
    key("spoilt", "failed attempt"),
    key("wait", "waiting"),
    key("wait.queued-wait", "queued"),
    key("wait.paused-wait", "paused"),
    key("expected", "forecast"),
  ];
  const links = windows.map(({ look, name, times }) => key(look, `link ${name}, ${times}`));
  return [
    h("div.legend.of-bars", {}, h("span.keys", {}, steps, others)),
    links.length > 0 && h("div.legend", {}, h("span.keys", {}, links)),
  ];
}

/** The tables and tasks on the critical path, in its order. @param {Run} run @param {string[]} path */
function criticalUnits(run, path, /** @type {Stretch[]} */ stretches) {
  const tasks = new Map(run.tasks.map((task) => [task.id, task]));
  const byTask = groupBy(stretches, ({ task }) => task.id);
  const onPath = path.flatMap((id) => tasks.get(id) ?? []);
  return [...groupBy(onPath, unitName)].map(([name, steps]) => {
    const own = steps.flatMap(({ id }) => byTask.get(id) ?? []);
    return { name, work: timeOf(own), wait: timeOf(own, false) };
  });
}

/** The last, and the longest of the others. @param {Run} run @param {ReturnType<typeof criticalUnits>} all */
function criticalNames(run, all) {
  const longest = all.slice(0, -1).sort((a, b) => b.work + b.wait - a.work - a.wait);
  const unnamed = new Set(longest.slice(MOST_CRITICAL_NAMED - 1));
  const named = all.filter((each) => !unnamed.has(each));
  const names = named.map(({ name, work, wait }) =>
    choice("pick", name, [
      h("b", {}, breakable(name)),
      work > 0 && ` ${duration(work)}`,
      wait > 0 && h("span.faint", {}, ` waited ${duration(wait)}`),
    ]),
  );
  return (
    names.length > 0 &&
    h(
      "div.critical.deciding",
      {},
      h("h3", {}, run.state === "running" ? "These decide the finish" : "These decided the end"),
      h("div.choices", {}, names),
      unnamed.size > 0 && h("span.faint", {}, `and ${unnamed.size} more`),
    )
  );
}

/** @param {Run} run @param {Timeline} timeline */
function drawTimeline(run, timeline) {
  const stretches = stretchesOf(run, timeline);
  const byUnit = groupBy(stretches, ({ task }) => unitName(task));
  const whole = wholeSpan(run, stretches);
  const span = shownSpan(whole);
  const windows = windowsOf(run, timeline, span);
  const critical = criticalUnits(run, timeline.critical_path, stretches);
  const deciding = new Set(critical.map(({ name }) => name));
  /** @param {Unit} unit */
  const startOf = ({ name, tasks }) =>
    byUnit.get(name)?.[0].from ?? tasks[0].forecast_start_ms ?? Number.MAX_SAFE_INTEGER;
  const units = unitsOf(run).sort((a, b) => startOf(a) - startOf(b));
  const matches = filtered(
    run,
    units,
    ({ name }) => byUnit.get(name)?.map(({ text }) => text) ?? [],
  );
  const shown = matches.shown.filter(
    ({ name }, at) => at < MOST_ROWS || name === parameter("pick"),
  );
  const work = stretches.filter(({ href }) => href);

  return h(
    "section.stack",
    {},
    toolbar(`Timeline, ${run.timezone}`, matches),
    criticalNames(run, critical),
    zoomControls(whole, work, run.timezone),
    legend(windows),
    h(
      "div.panel.timeline",
      { style: `--widest: ${widthOfNames(shown)}rem` },
      h(
        "div.backdrop",
        {},
        windows.map(({ look, style, name }) => h(`div.window.${look}`, { style }, name)),
        ticks(span, run.timezone),
        timeMarkers(run, span),
      ),
      shown.map((unit) =>
        lane(run, span, unit, byUnit.get(unit.name) ?? [], deciding.has(unit.name)),
      ),
      listNote(matches.shown.length),
    ),
  );
}

/** @type {View} */
export async function timelineView(_, run) {
  const timeline = await ask(pathIn(run, "timeline"));
  return () => drawTimeline(run, timeline);
}
