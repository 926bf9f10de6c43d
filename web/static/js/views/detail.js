// One table or one task: its steps or attempts, its counts, its recent nights and its log.

import { ask, now, pathIn } from "../api.js";
import { h } from "../dom.js";
import { count, countOf, dateTime, duration, exactTime, fullNight, size } from "../format.js";
import { taskSentence } from "../night.js";
import { failureCard } from "../parts/attention.js";
import { chart } from "../parts/chart.js";
import { logOf } from "../parts/log.js";
import { badge, facts, mark, runbookLink, section } from "../parts/widgets.js";
import { linkTo } from "../route.js";

const MOST_DEPENDENCIES = 100;

/** @param {Child} title @param {Tag} state @param {[string, Child][]} details */
const heading = (title, state, details) =>
  h("section.subject", { key: "subject" }, h("div", {}, h("h1", {}, title), state), facts(details));

/** @param {Run} run @param {Task} task */
function failureOf(run, { id, error }) {
  const failure = run.failures.find(({ tasks }) => tasks.includes(id));
  return failure && h("section", { key: "failure" }, failureCard(run, { ...failure, error }));
}

/** @param {Run} run @param {Task} task */
function stepItem(run, task) {
  return h(
    "li",
    { key: task.id },
    h("a", { href: linkTo(run, "tasks", task.id), "data-row": true }, mark(task.state), task.step),
    h("small", {}, task.state === "failed" ? task.state : taskSentence(run, task)),
    task.attempts > 1 && h("small", {}, countOf(task.attempts, "attempt")),
  );
}

/** How the staged rows compare with those that were read. @param {Table} table */
function stagedComparison({ source_rows, rejected_rows, staged_rows, stages_only_changes }) {
  if (source_rows === null || staged_rows === null) return null;
  if (source_rows === staged_rows + (rejected_rows ?? 0)) {
    return badge("success", "source = staged + rejected");
  }
  return stages_only_changes
    ? "only the changes are staged"
    : badge("warning", `${count(source_rows - staged_rows - (rejected_rows ?? 0))} not staged`);
}

/** @param {Table} table */
function reconciliation(table) {
  /** @param {string} place @param {number | null} rows @param {Child[]} notes */
  const stop = (place, rows, ...notes) =>
    h(
      "li",
      {},
      h("small", {}, place),
      h("b", {}, count(rows)),
      notes.map((note) => note && h("small", {}, note)),
    );
  /** @param {number | null} rows @param {string} words */
  const part = (rows, words) => rows !== null && `${count(rows)} ${words}`;
  const { inserted, updated, deleted, transferred_bytes: bytes } = table;
  const written = inserted === null ? null : inserted + (updated ?? 0);

  return section(
    "Rows, from source to target",
    h(
      "ol.panel.stops.counts",
      {},
      stop("Source", table.source_rows, part(table.usual_rows, "is usual")),
      stop("Rejected", table.rejected_rows),
      stop(
        "Staged",
        table.staged_rows,
        stagedComparison(table),
        bytes !== null && `${size(bytes)} transferred`,
      ),
      stop("Written", written, part(inserted, "inserted"), part(updated, "updated")),
      stop("Target", table.target_rows, part(deleted, "deleted")),
    ),
  );
}

/** @param {Run} run @param {TableDetail} table */
function charts({ dag }, { name, nights }) {
  /** @param {"source_rows" | "duration_ms"} figure */
  const points = (figure) =>
    [...nights].reverse().map((each) => {
      const href = linkTo({ dag, run: each.run }, "tables", name);
      return { run: each.run, state: each.state, value: each[figure], href };
    });
  return (
    nights.length > 1 &&
    section(
      `The last ${nights.length} nights`,
      h(
        "div.charts",
        {},
        chart("Rows", points("source_rows"), count),
        chart("Duration", points("duration_ms"), duration),
      ),
    )
  );
}

/** @param {Table} table */
function visibleNight({ visible_run, rolled_back }) {
  if (visible_run) return fullNight(visible_run);
  return rolled_back ? "an earlier version, after a rollback" : "no night on record";
}

/** @param {Table} table */
function warningsAndWaivers({ warnings, accepted }) {
  const waivers = accepted.map(({ check, by, reason }) => `${by} waived ${check}: ${reason}`);
  const items = [...warnings, ...waivers].map((text) =>
    h("li", {}, mark("warning"), h("span", {}, text)),
  );
  return items.length > 0 && section("Warnings", h("div.panel.lines", {}, h("ul", {}, items)));
}

/** @type {View} */
export async function tableView({ name }, run) {
  /** @type {TableDetail} */
  const table = await ask(pathIn(run, "tables", name));
  const steps = run.tasks.filter((task) => task.table === name);
  const started = steps.filter((task) => task.attempts > 0);
  const current = started.find((task) => task.step === table.step) ?? started.at(-1);
  const log = current && (await logOf(run, current.id, current.attempts));

  return () => [
    heading(name, badge(table.state, table.state === "success" ? "published" : table.state), [
      ["Analysts see", visibleNight(table)],
      ["Mode", table.mode],
      ["Group", table.group],
      ["Deadline", table.deadline_ms && dateTime(table.deadline_ms, run.timezone)],
      ["Owner", steps[0].owner],
      ["Load", table.load_id && h("code", {}, table.load_id)],
    ]),
    current && failureOf(run, current),
    warningsAndWaivers(table),
    section(
      "Steps",
      h(
        "ol.panel.stops",
        {},
        steps.map((task) => stepItem(run, task)),
      ),
    ),
    reconciliation(table),
    charts(run, table),
    log?.draw(`Log of ${current?.step}`),
  ];
}

/** @param {Run} run @param {TaskDetail} task @param {number} chosen */
function attemptList(run, task, chosen) {
  const items = task.history.map(
    ({ number, outcome, started_ms, finished_ms, executor, error }) => {
      const state = outcome === "redo" ? "retrying" : (outcome ?? "running");
      const end = finished_ms ?? (run.engine === "alive" ? now() : null);
      const href = `${linkTo(run, "tasks", task.id)}?attempt=${number}`;
      return h(
        "li",
        { key: number, "aria-current": number === chosen },
        mark(state),
        h("a", { href, "data-row": true }, `Attempt ${number}`),
        h(
          "span.faint",
          {},
          [
            outcome ?? "running",
            exactTime(started_ms, run.timezone),
            end && duration(end - started_ms),
            executor,
          ]
            .filter(Boolean)
            .join(" · "),
        ),
        h("span.why", {}, error),
      );
    },
  );
  return items.length > 0 && section("Attempts", h("div.panel.lines", {}, h("ul", {}, items)));
}

/** @param {Run} run @param {Task} task */
function dependencies(run, { after }) {
  const states = new Map(run.tasks.map(({ id, state }) => [id, state]));
  const links = after
    .slice(0, MOST_DEPENDENCIES)
    .map((id) =>
      h(
        "a.node",
        { key: id, href: linkTo(run, "tasks", id), title: id },
        mark(states.get(id) ?? "pending"),
        h("span", {}, id),
      ),
    );
  const unlisted = after.length - links.length;
  return (
    links.length > 0 &&
    section(
      "Comes after",
      h(
        "div.panel.loose",
        {},
        links,
        unlisted > 0 && h("span.node.faint", {}, `and ${unlisted} more`),
      ),
    )
  );
}

/** @type {View} */
export async function taskView({ name, parameters }, run) {
  /** @type {TaskDetail} */
  const task = await ask(pathIn(run, "tasks", name));
  const attempt = Number(parameters.get("attempt")) || task.attempts;
  const log = attempt > 0 ? await logOf(run, name, attempt) : null;
  const title = task.table
    ? [h("a", { href: linkTo(run, "tables", task.table) }, task.table), `.${task.step}`]
    : name;

  return () => [
    heading(
      title,
      badge(task.state),
      task.state === "failed"
        ? []
        : [
            ["State", taskSentence(run, task)],
            ["Owner", task.owner],
            ["Runbook", runbookLink(task.runbook)],
          ],
    ),
    failureOf(run, task),
    attemptList(run, task, attempt),
    log?.draw(`Log of attempt ${attempt}`),
    dependencies(run, task),
  ];
}
