// Which tables give trouble: their figures over a range of runs, beside a page of those runs.

import { ask } from "../api.js";
import { h } from "../dom.js";
import { NOTHING, SECOND, change, count, countOf, duration } from "../format.js";
import { fullNight, night, startOf, time } from "../format.js";
import { stateName } from "../night.js";
import { MOST_ROWS, choice, filterChoices, listNote } from "../parts/filter.js";
import { searchBox, searched } from "../parts/filter.js";
import { verdictName } from "../parts/verdict.js";
import { badge, breakable, button, icon, mark } from "../parts/widgets.js";
import { hereWith, linkTo, parameter } from "../route.js";

const RANGES = [30, 90, 365];
const DEFAULT_RANGE = 90;
const TRENDS_KEPT_MS = 20 * SECOND;
const NOTABLE_GROWTH = 0.25;

/** By the parameter `sort`. @type {Map<string, (a: Row, b: Row) => number>} */
const ORDERS = new Map([
  ["", (a, b) => b.failures - a.failures || b.retries - a.retries],
  ["name", (a, b) => a.name.localeCompare(b.name)],
  ["retries", (a, b) => b.retries - a.retries],
  ["duration", (a, b) => (b.durations_ms.at(-1) ?? 0) - (a.durations_ms.at(-1) ?? 0)],
  ["trend", (a, b) => b.growth - a.growth],
]);

/** @type {[string, string, (row: Row) => boolean][]} */
const FILTERS = [
  ["", "All", () => true],
  ["failed", "Failed", (row) => row.failures > 0],
  ["retried", "Retried", (row) => row.retries > 0],
  ["slower", "Slower", (row) => row.growth >= NOTABLE_GROWTH],
];

/** @type {{key: string, askedMs: number, range: Trends} | undefined} */
let kept;

/** @param {Night} run */
function nightHeading(run) {
  const wasLate = run.late && run.verdict === "complete";
  const ending = wasLate ? "late" : run.has_begun ? run.state : "scheduled";
  const state = run.table_counts.rolled_back ? "rolled_back" : ending;
  const [day, month] = night(run.run).split(" ");
  const start = startOf(run.run);
  const label = `${fullNight(run.run)}: ${verdictName(run)}${wasLate ? ", but late" : ""}`;
  return h(
    "th",
    { key: run.run, scope: "col" },
    h(
      "a",
      { href: linkTo(run), "aria-label": label },
      h("small", {}, start ? night(run.run) : month),
      h("b", {}, start || day),
      mark(state),
      h(
        "small",
        {},
        run.has_begun && run.finished_ms ? time(run.finished_ms, run.timezone) : NOTHING,
      ),
    ),
  );
}

/**
 * Success at the first attempt is left plain, so that the eye finds all else.
 * @param {Night} run @param {Row} row @param {NamedOutcome} [outcome]
 */
function cell(run, { name, is_table }, outcome) {
  if (!outcome) return h("td", { key: run.run });
  const { state, failures, retries } = outcome;
  const look = state === "success" && failures + retries > 0 ? "retrying" : state;
  const trouble = `${countOf(failures, "failure")}, ${countOf(retries, "retry", "retries")}`;
  const label = `${name}, ${fullNight(run.run)}: ${stateName(state, is_table)}, ${trouble}`;
  const href = linkTo(run, is_table ? "tables" : "tasks", name);
  return h(
    "td",
    { key: run.run },
    h(
      `a.step.${look}`,
      { href, title: label, "aria-label": label },
      look !== "success" && icon(look),
      failures > 1 && failures,
    ),
  );
}

/** @param {number[]} values */
function sparkline(values) {
  const highest = Math.max(...values, 1);
  const points = values.map((value, at) => `${at},${1 - value / highest}`).join(" ");
  const frame = { viewBox: `0 0 ${values.length - 1} 1`, preserveAspectRatio: "none" };
  return values.length > 1 && h("svg.spark", frame, h("polyline", { points }));
}

/** @param {Row} row */
function figures({ failures, retries, durations_ms, growth }) {
  const latest = durations_ms.at(-1);
  return [
    h("td.number", { class: failures ? "unusual" : "faint" }, count(failures)),
    h("td.number", { class: retries ? "unusual" : "faint" }, count(retries)),
    h("td.number", {}, latest === undefined ? NOTHING : duration(latest)),
    h(
      "td.number",
      { class: growth >= NOTABLE_GROWTH ? "unusual" : "faint" },
      growth !== 0 && change(growth),
      sparkline(durations_ms),
    ),
  ];
}

/** Whatever is in the range or on the page. @param {string} dag @param {Night[]} runs @param {Trends} range */
function rowsOf(dag, runs, { trends }) {
  const none = { failures: 0, retries: 0, durations_ms: [] };
  const onPage = [...runs]
    .reverse()
    .flatMap(({ run, tables, tasks }) => [
      ...tables.map(({ name }) => ({ ...none, name, is_table: true, last_run: run })),
      ...tasks.map(({ name }) => ({ ...none, name, is_table: false, last_run: run })),
    ]);
  const byName = new Map([...onPage, ...trends].map((each) => [each.name, each]));

  return [...byName.values()].map((/** @type {Trend} */ trend) => {
    const [first, last] = [trend.durations_ms.at(0) ?? 0, trend.durations_ms.at(-1) ?? 0];
    const kind = trend.is_table ? "tables" : "tasks";
    return {
      ...trend,
      href: linkTo({ dag, run: trend.last_run }, kind, trend.name),
      growth: Math.abs(last - first) < SECOND ? 0 : last / Math.max(first, 1) - 1,
    };
  });
}

/** @param {Night[]} runs @param {Row[]} rows */
function table(runs, rows) {
  const outcomes = runs.map(
    ({ tables, tasks }) => new Map([...tables, ...tasks].map((each) => [each.name, each])),
  );
  /** @param {string} order @param {string} label */
  const sortBy = (order, label) => h("th.sort", { scope: "col" }, choice("sort", order, label));
  const lines = rows.map((row) =>
    h(
      "tr",
      { key: row.name, "data-cells": true },
      h("th", { scope: "row" }, h("a", { href: row.href, "data-row": true }, breakable(row.name))),
      figures(row),
      runs.map((run, at) => cell(run, row, outcomes[at].get(row.name))),
    ),
  );
  const headings = [
    sortBy("name", "Name"),
    sortBy("", "Failures"),
    sortBy("retries", "Retries"),
    sortBy("duration", "Takes"),
    sortBy("trend", "Trend"),
    runs.map(nightHeading),
  ];
  return h(
    "table.history",
    {},
    h("thead", {}, h("tr", { "data-cells": true }, headings)),
    h("tbody", {}, lines),
  );
}

/** @param {RunPage} page @param {Trends} range */
function controls({ next, previous }, range) {
  /** @param {string | null} before */
  const turnTo = (before) => () => (location.hash = hereWith({ before }));
  /** @param {number} runs */
  const rangeChoice = (runs) => {
    const value = runs === DEFAULT_RANGE ? "" : `${runs}`;
    const onclick = () => (location.hash = hereWith({ runs: value }));
    const isChosen = `${parameter("runs") === value}`;
    return h("button", { type: "button", "aria-pressed": isChosen, onclick }, `${runs} runs`);
  };
  return h(
    "div.toolbar",
    {},
    h("div.choices", { role: "group", "aria-label": "Range" }, RANGES.map(rangeChoice)),
    h(
      "span.faint.rest",
      {},
      `Figures of ${countOf(range.runs, "run")} since ${fullNight(range.since)}`,
    ),
    h(
      "div.choices",
      { role: "group", "aria-label": "Page" },
      button("Newer", parameter("before") && turnTo(previous)),
      button("Older", next && turnTo(next)),
    ),
  );
}

const legend = () =>
  h(
    "div.legend",
    {},
    h("span", {}, "A heading sorts. Under each date: how and when that run ended."),
    h(
      "span.keys",
      {},
      badge("retrying", "succeeded after a retry"),
      ["failed", "blocked", "skipped", "rolled_back", "late"].map((state) => badge(state)),
    ),
  );

/** @param {string} dag @param {RunPage} page @param {Trends} range */
function drawHistory(dag, page, range) {
  const rows = rowsOf(dag, page.runs, range).sort(ORDERS.get(parameter("sort")) ?? ORDERS.get(""));
  const found = searched(rows, ({ name }) => [name]);
  const [, , isShown] = FILTERS.find(([name]) => name === parameter("show")) ?? FILTERS[0];
  const shown = found.filter(isShown);
  return h(
    "section",
    {},
    h(
      "div.toolbar",
      {},
      h("h2", {}, "History"),
      filterChoices(FILTERS.map(([name, label, test]) => [name, label, found.filter(test).length])),
      searchBox(shown),
    ),
    controls(page, range),
    h(
      "div.panel.scroller",
      {},
      table(page.runs, shown.slice(0, MOST_ROWS)),
      listNote(shown.length),
    ),
    legend(),
  );
}

/** They read far more than a page does, so are asked for only when it changes, or now and then. */
async function trendsOf(/** @type {string} */ dag, /** @type {RunPage} */ page) {
  const limit = RANGES.find((runs) => `${runs}` === parameter("runs")) ?? DEFAULT_RANGE;
  const newest = page.runs.at(0);
  const key = JSON.stringify([dag, limit, newest?.run, newest?.state, newest?.task_counts.failed]);
  if (kept?.key === key && Date.now() - kept.askedMs < TRENDS_KEPT_MS) return kept.range;

  /** @type {Trends} */
  const range = await ask([dag, "trends"], { limit });
  kept = { key, askedMs: Date.now(), range };
  return range;
}

/** @type {View} */
export async function historyView({ dag, parameters }) {
  const before = parameters.get("before");
  const page = await ask([dag, "runs"], before ? { before } : {});
  const range = await trendsOf(dag, page);
  return () => drawHistory(dag, page, range);
}
