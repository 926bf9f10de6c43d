// Every DAG of the home, and the files that do not load.

import { now } from "../api.js";
import { h } from "../dom.js";
import { count, countOf, dateTime, duration, fullNight } from "../format.js";
import { tallyOf, total } from "../night.js";
import { card } from "../parts/attention.js";
import { badge, emptyState, mark, section } from "../parts/widgets.js";
import { tallyBar, verdictName, verdictSentence } from "../parts/verdict.js";
import { LATEST, linkTo } from "../route.js";

/** @param {Dag} dag */
function nextStart({ paused, next_start_ms, timezone, schedule }) {
  if (paused) return badge("stopped", "Paused");
  if (!next_start_ms)
    return h("span.faint", {}, schedule ? "No service schedules it" : "Run by hand");

  const wait = next_start_ms - now();
  return [
    h("div", {}, `Next start ${dateTime(next_start_ms, timezone)}`),
    h(
      "small",
      {},
      wait >= 0 ? `in ${duration(wait)}` : `${duration(-wait)} overdue`,
      ` · ${timezone}`,
    ),
  ];
}

/** @param {RunSummary} run */
function latestRun(run) {
  const { counts, noun, achieved } = tallyOf(run);
  return [
    h("div", {}, badge(run.verdict, verdictName(run)), h("small", {}, verdictSentence(run))),
    h(
      "div",
      {},
      tallyBar(run),
      h(
        "small",
        {},
        `${count(counts.success)} of ${countOf(total(counts), noun)} ${achieved} · ${fullNight(run.run)}`,
      ),
    ),
  ];
}

/** @param {Dag} dag */
function dagRow(dag) {
  const nights = [...dag.recent].reverse().map(({ run, state }) => {
    const label = `${fullNight(run)}: ${state}`;
    return h(
      "a",
      { key: run, href: linkTo({ dag: dag.name, run }), title: label, tabindex: -1 },
      mark(state, label),
    );
  });
  return h(
    "li",
    { key: dag.name },
    h(
      "div",
      {},
      h("a.name", { href: linkTo({ dag: dag.name, run: LATEST }), "data-row": true }, dag.name),
      h("div.recent", {}, nights),
    ),
    dag.latest ? latestRun(dag.latest) : [h("div.faint", {}, "Has not run yet"), h("div")],
    h("div", {}, nextStart(dag)),
  );
}

/** @param {Overview["broken_files"][number]} broken */
const brokenFile = ({ file, dag, error }) =>
  card(
    "failed",
    file,
    h("h3", {}, file),
    h("pre.error", {}, error),
    h("p.faint", {}, dag ? `The last good version of ${dag} is in use.` : "Nothing in it runs."),
  );

/** @param {Overview} overview */
export function drawOverview({ dags, broken_files }) {
  if (!dags.length && !broken_files.length) {
    return emptyState(
      "Nothing has run yet",
      "Start a night with ",
      h("code", {}, "nightjar run FILE"),
      ", or schedule a folder with ",
      h("code", {}, "nightjar serve DIR"),
      ". It will appear here by itself.",
    );
  }
  return [
    broken_files.length > 0 &&
      section("Files with errors", h("div.cards", {}, broken_files.map(brokenFile))),
    dags.length > 0 && section("DAGs", h("ul.panel.dags", {}, dags.map(dagRow))),
  ];
}
