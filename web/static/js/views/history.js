// Nights by tables, a page of nights at a time.

import { ask } from "../api.js";
import { h } from "../dom.js";
import { NOTHING, count, duration, fullNight, night, time } from "../format.js";
import { MOST_ROWS, listNote, matchesSearch, searchBox } from "../parts/filter.js";
import { icon, mark } from "../parts/widgets.js";
import { verdictName } from "../parts/verdict.js";
import { linkTo } from "../route.js";

/** @typedef {RunPage["runs"][number]} Night */

/** @param {Night} run */
function nightHeading(run) {
  const [day, month] = night(run.run).split(" ");
  const wasLate = run.late && run.verdict === "complete";
  const label = `${fullNight(run.run)}: ${verdictName(run)}${wasLate ? ", but late" : ""}`;
  return h(
    "th",
    { key: run.run, scope: "col" },
    h(
      "a",
      { href: linkTo(run), title: label },
      h("small", {}, month),
      h("b", {}, day),
      mark(wasLate ? "late" : run.state, label),
      h("small", {}, run.finished_ms ? time(run.finished_ms, run.timezone) : NOTHING),
    ),
  );
}

/** Success is left plain, so that the eye finds all else. */
function cell(/** @type {Night} */ run, /** @type {Night["tables"][number] | undefined} */ table) {
  if (!table) return h("td", { key: run.run });
  const { name, state, source_rows, duration_ms } = table;
  const figures =
    state === "success" ? `, ${count(source_rows)} rows in ${duration(duration_ms ?? 0)}` : "";
  return h(
    "td",
    { key: run.run },
    h(
      `a.step.${state}`,
      {
        href: linkTo(run, "tables", name),
        title: `${night(run.run)}: ${state}${figures}`,
        tabindex: -1,
      },
      state !== "success" && icon(state),
    ),
  );
}

/** @param {Route} route @param {RunPage} page */
function drawHistory(route, { runs, next }) {
  const byName = runs.map((run) => new Map(run.tables.map((table) => [table.name, table])));
  const names = [...new Set(byName.flatMap((tables) => [...tables.keys()]))];
  const shown = names.filter(matchesSearch);
  const rows = shown.slice(0, MOST_ROWS).map((name) => {
    const newest = runs[byName.findIndex((tables) => tables.has(name))];
    return h(
      "tr",
      { key: name },
      h(
        "th",
        { scope: "row" },
        h("a", { href: linkTo(newest, "tables", name), "data-row": true }, name),
      ),
      runs.map((run, at) => cell(run, byName[at].get(name))),
    );
  });
  const here = linkTo(route, "history");
  return h(
    "section",
    {},
    h(
      "div.toolbar",
      {},
      h("h2", {}, "History, newest first"),
      h(
        "div.choices",
        {},
        route.parameters.has("before") && h("a", { href: here }, "Newest"),
        next && h("a", { href: `${here}?before=${encodeURIComponent(next)}` }, "Older nights"),
      ),
      searchBox(),
    ),
    h(
      "div.panel.scroller",
      { tabindex: 0 },
      h(
        "table.history",
        { style: `--nights: ${runs.length}` },
        h(
          "thead",
          {},
          h(
            "tr",
            {},
            h("th", { scope: "col" }, h("small", {}, "Verdict and end")),
            runs.map(nightHeading),
          ),
        ),
        h("tbody", {}, rows),
      ),
      names.length > 0 && listNote(shown.length),
    ),
  );
}

/** @type {View} */
export async function historyView(route) {
  const before = route.parameters.get("before");
  const page = await ask([route.dag, "runs"], before ? { before } : {});
  return () => drawHistory(route, page);
}
