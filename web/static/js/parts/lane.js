// One table or task on the timeline: its attempts and waits as bars and, when picked, as a list.

import { now } from "../api.js";
import { h } from "../dom.js";
import { dateTime, duration, timeSpan } from "../format.js";
import { STEPS, hasPassed, outcomeOf } from "../night.js";
import { linkTo, parameter, setParameters } from "../route.js";
import { along, hullOf, lengthOf, overlap, placed, spanOfAttempt, zoomTo } from "./time_scale.js";
import { breakable, button, mark } from "./widgets.js";

/** @param {Run} run @param {Task} task @param {Attempt} attempt @returns {Stretch} */
export function stretchOfAttempt(run, task, attempt) {
  const { number, outcome } = attempt;
  const isSpoilt = outcome && !["success", "skipped"].includes(outcome);
  return {
    ...spanOfAttempt(run, attempt),
    task,
    look: `step-${STEPS.indexOf(task.step ?? "")}${isSpoilt ? ".spoilt" : ""}`,
    text: `attempt ${number}: ${outcomeOf(run, attempt)}`,
    href: `${linkTo(run, "tasks", task.id)}?attempt=${number}`,
  };
}

/** @param {Task} task @param {Wait} wait @returns {Stretch} */
export function stretchOfWait(task, { from_ms, to_ms, kind, reason }) {
  return { from: from_ms, to: to_ms ?? now(), task, look: `wait.${kind}-wait`, text: reason };
}

/** @param {Span} span @param {Stretch} stretch @param {() => void} onclick */
function bar(span, stretch, onclick) {
  const { from, to, task, look, text, href } = stretch;
  const label = `${task.id}, ${text}, ${duration(lengthOf(stretch))}`;
  const attributes = { title: label, "aria-label": label, style: placed(span, from, to) };
  return href
    ? h(`a.bar.${look}`, { ...attributes, href })
    : h(`button.bar.${look}`, { ...attributes, type: "button", onclick }, h("span", {}, text));
}

/** @param {Run} run @param {Span} span @param {Task} task */
function forecastBar(run, span, task) {
  const from = Math.max(task.forecast_start_ms ?? 0, now());
  const to = (run.forecast_ms && !task.finished_ms && task.forecast_finish_ms) || 0;
  const isShown = to > from && overlap(span, { from, to });
  return isShown && h("span.bar.expected", { style: placed(span, from, to) });
}

/** @param {Run} run @param {Span} span @param {Unit} unit */
function ownDeadline(run, span, { table, state }) {
  const ms = table?.deadline_ms;
  if (!ms || ms > span.to || (ms < span.from && hasPassed(state))) return null;
  return h(
    "span.own-deadline",
    { class: along(span, ms) < 0.5 && "early", style: placed(span, ms) },
    h("span", {}, ms < span.from && "← ", `its deadline ${dateTime(ms, run.timezone)}`),
  );
}

/** @param {Run} run @param {Unit} unit @param {Stretch[]} stretches */
function listOf(run, unit, stretches) {
  const items = stretches.map((stretch) => {
    const { from, to, task, look, text, href } = stretch;
    return h(
      "li",
      {},
      h(`span.swatch.${look}`),
      h("span.faint", {}, `${timeSpan(from, to, run.timezone)} · ${duration(to - from)} · `),
      h(href ? "a" : "span", { href }, task.step && `${task.step}, `, text),
    );
  });
  const zoom = stretches.length > 0 && (() => zoomTo(hullOf(stretches)));
  return h(
    "div.stretches",
    { "data-target": true },
    h("ul", {}, items),
    h("div.choices", {}, button(`Zoom to this ${unit.table ? "table" : "task"}`, zoom)),
  );
}

/** The time that the attempts took, or the waits. @param {Stretch[]} stretches */
export const timeOf = (stretches, ofAttempts = true) =>
  stretches.reduce((ms, each) => ms + (!!each.href === ofAttempts ? lengthOf(each) : 0), 0);

/**
 * @param {Run} run @param {Span} span @param {Unit} unit
 * @param {Stretch[]} stretches In order of their starts. @param {boolean} isCritical
 */
export function lane(run, span, unit, stretches, isCritical) {
  const { name, state, href, tasks } = unit;
  const work = timeOf(stretches);
  const isPicked = parameter("pick") === name;
  const onclick = () => setParameters({ pick: isPicked ? null : name });
  const took = work > 0 ? duration(work) : "";
  const label = `Attempts and waits of ${name} ${took}`;
  const toggle = { type: "button", "aria-label": label, "aria-expanded": `${isPicked}`, onclick };
  return h(
    "div.lane",
    { key: name, class: isCritical && "critical", "data-cells": true },
    h("a", { href, "data-row": true }, mark(state), h("span", {}, breakable(name))),
    h("button.took", toggle, took),
    h(
      "div.track",
      {},
      stretches.length === 0 && h("span.faint", {}, tasks[0].reason),
      stretches.filter((each) => overlap(span, each)).map((each) => bar(span, each, onclick)),
      tasks.map((task) => forecastBar(run, span, task)),
      ownDeadline(run, span, unit),
    ),
    isPicked && listOf(run, unit, stretches),
  );
}
