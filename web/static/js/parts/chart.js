// One small bar chart: a figure over the last nights, each bar leading to its night.

import { h } from "../dom.js";
import { fullNight, night, percent, startOf } from "../format.js";
import { icon } from "./widgets.js";

/** @param {string} title @param {Point[]} points Oldest first. @param {(n: number) => string} label */
export function chart(title, points, label) {
  const highest = Math.max(...points.map(({ value }) => value ?? 0));
  const bars = points.map(({ run, state, value, href }, at) => {
    const text = `${fullNight(run)}: ${value === null ? "" : `${label(value)}, `}${state}`;
    return h(
      `a.${state}`,
      {
        key: run,
        href,
        title: text,
        "aria-label": text,
        tabindex: at === points.length - 1 ? 0 : -1,
      },
      state !== "success" && icon(state),
      h("span", { style: `height: ${percent((value ?? 0) / (highest || 1))}` }),
    );
  });
  return h(
    "figure.chart.panel",
    {},
    h("figcaption", {}, h("h3", {}, title), h("span.faint", {}, `highest ${label(highest)}`)),
    h("div.bars", { "data-cells": true }, bars),
    h(
      "div.ends.faint",
      {},
      [points[0], points[points.length - 1]].map(({ run }) =>
        h("span", {}, `${night(run)} ${startOf(run)}`),
      ),
    ),
  );
}
