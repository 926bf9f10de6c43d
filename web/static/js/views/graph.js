// What comes after what. The filter dims nodes rather than hiding them, so the shape stays put.

import { h } from "../dom.js";
import { count } from "../format.js";
import { NODE, layOut, middle } from "../graph_layout.js";
import { hasPassed, unitsOf } from "../night.js";
import { MOST_ROWS, filtered, toolbar } from "../parts/filter.js";
import { emptyState, mark, section } from "../parts/widgets.js";

/** @typedef {import("../night.js").Unit} Unit */
/** @typedef {import("../graph_layout.js").Box} Box */

const ARROWHEAD = "m-.4 -.25l.4 .25l-.4 .25";

/** @param {Unit} unit @param {Set<Unit>} matching */
const node = (unit, matching) =>
  h(
    "a.node",
    {
      key: unit.name,
      class: !matching.has(unit) && "dim",
      href: unit.href,
      title: unit.name,
      "data-row": true,
    },
    mark(unit.state),
    h(unit.table ? "span" : "span.task", {}, unit.name),
  );

/** @param {Unit[]} units */
function caption(units) {
  const group = units[0].table?.group;
  const done = units.filter(({ state }) => hasPassed(state)).length;
  return h("div.caption", {}, group && `group ${group} · `, `${done} of ${units.length} done`);
}

/** @param {Box} box @param {Set<Unit>} matching */
function drawBox({ units, rows, x, y, width, height }, matching) {
  const style = `left: ${x}rem; top: ${y}rem; width: ${width}rem; height: ${height}rem`;
  return (
    units.length > 0 &&
    h(
      "div.box",
      { key: units[0].name, style },
      units.length > 1 && caption(units),
      h(
        "div.nodes",
        { style: `grid-template-rows: repeat(${rows}, ${NODE.height}rem)` },
        units.map((unit) => node(unit, matching)),
      ),
    )
  );
}

/** @param {Box} box @returns {boolean} */
const isBlocking = ({ units, after }) =>
  units.length
    ? units.some(({ state }) => ["failed", "blocked", "cancelled"].includes(state))
    : isBlocking(after[0]);

/** @param {Box} from @param {Box} to */
function arrow(from, to) {
  const start = from.x + from.width;
  const bend = Math.max(to.x - 1.75, (start + to.x) / 2);
  const curve = `H${2 * bend - to.x}C${bend} ${middle(from)} ${bend} ${middle(to)} ${to.x} ${middle(to)}`;
  return h("path", {
    class: isBlocking(from) && "held",
    d: `M${start} ${middle(from)}${curve}${to.units.length ? ARROWHEAD : `h${to.width}`}`,
  });
}

/** @param {Run} run */
function drawGraph(run) {
  const units = unitsOf(run);
  if (units.length > MOST_ROWS) {
    return emptyState(
      "Too large to draw",
      `This run has ${count(units.length)} tables and tasks. Each task's page lists what it comes after.`,
    );
  }

  const matching = new Set(filtered(units));
  const { boxes, width, height, loose } = layOut(units);
  return [
    h(
      "section",
      {},
      toolbar("Dependencies", units),
      boxes.length > 0 &&
        h(
          "div.panel.scroller",
          { tabindex: 0 },
          h(
            "div.graph",
            { style: `width: ${width}rem; height: ${height}rem` },
            h(
              "svg",
              { viewBox: `0 0 ${width} ${height}`, "aria-hidden": true },
              boxes.map((box) => box.after.map((from) => arrow(from, box))),
            ),
            boxes.map((box) => drawBox(box, matching)),
          ),
        ),
    ),
    loose.length > 0 &&
      section(
        "Independent of all others",
        h(
          "div.panel.loose",
          {},
          loose.map((unit) => node(unit, matching)),
        ),
      ),
  ];
}

/** @type {View} */
export const graphView = async (_, run) => () => drawGraph(run);
