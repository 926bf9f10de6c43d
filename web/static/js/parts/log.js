// A log of any size: the page holds a bounded part of it, and follows its end until the reader
// scrolls away from there.

import { NotFound, ask, pathIn } from "../api.js";
import { h } from "../dom.js";
import { size } from "../format.js";
import { requestRedraw } from "../route.js";

const MOST_BYTES_HELD = 256 * 1024;
const LONGEST_CHARACTER = 4;
const END_SLACK_PX = 8;
// eslint-disable-next-line no-control-regex
const TERMINAL_CODES = /\u001b\[[0-9;?]*[A-Za-z]/g;

class Log {
  /** @type {LogWindow[]} */
  windows = [];
  isFollowing = true;
  absence = "";

  /** @param {string[]} path @param {number} attempt */
  constructor(path, attempt) {
    this.path = path;
    this.attempt = attempt;
  }

  /** @param {Record<string, number>} bounds @returns {Promise<LogWindow>} */
  read(bounds) {
    return ask(this.path, { attempt: this.attempt, ...bounds });
  }

  /** Appends what is new; a log that outruns the page, or has been cut, is followed from its end. */
  async follow() {
    const held = this.windows;
    const last = held.at(-1);
    const next = last && (await this.read({ from: last.to }));
    const joins = next && next.from === last.to && next.size - next.to < LONGEST_CHARACTER;
    const windows = joins
      ? [...held, next].filter((each, at) => each.text || !at)
      : [await this.read({})];
    const end = windows[windows.length - 1].to;

    if (this.isFollowing && this.windows === held) {
      this.windows = windows.filter((each) => end - each.from <= MOST_BYTES_HELD);
    }
  }

  async refresh() {
    try {
      if (this.isFollowing) await this.follow();
      this.absence = "";
    } catch (error) {
      if (!(error instanceof NotFound)) throw error;
      this.absence = error.message;
    }
  }

  /** @param {Record<string, number>} bounds None for the end, which is then followed. */
  async jump(bounds) {
    this.windows = [await this.read(bounds)];
    this.isFollowing = Object.keys(bounds).length === 0;
    requestRedraw();
    const box = document.querySelector(".log");
    box?.scrollTo(0, "from" in bounds ? 0 : box.scrollHeight);
  }

  /** @param {Element} box */
  noteScroll(box) {
    const last = this.windows.at(-1);
    const isAtEnd = box.scrollHeight - box.scrollTop - box.clientHeight < END_SLACK_PX;
    this.isFollowing = isAtEnd && (this.isFollowing || last?.to === last?.size);
  }

  /** @param {LogWindow} first @param {LogWindow} last */
  controls(first, last) {
    /** @param {string} label @param {boolean} disabled @param {Record<string, number>} bounds */
    const button = (label, disabled, bounds) =>
      h("button", { type: "button", disabled, onclick: () => this.jump(bounds) }, label);
    const isWhole = first.from === 0 && last.to === last.size;
    return [
      h("span.faint", {}, !isWhole && `${size(last.to - first.from)} of `, size(last.size)),
      h(
        "div.choices",
        {},
        !isWhole && [
          button("Start", first.from === 0, { from: 0 }),
          button("Earlier", first.from === 0, { to: first.from }),
          button("Later", this.isFollowing || last.to === last.size, { from: last.to }),
        ],
        button(this.isFollowing ? "Following" : "Paused: go to the end", this.isFollowing, {}),
      ),
    ];
  }

  /** @param {string} title */
  draw(title) {
    const last = this.windows.at(-1);
    const text = this.windows.map((each) =>
      h("span", { key: each.from }, each.text.replace(TERMINAL_CODES, "")),
    );
    const onscroll = (/** @type {Event} */ event) =>
      this.noteScroll(/** @type {Element} */ (event.target));
    return h(
      "section",
      { key: "log" },
      h("div.toolbar", {}, h("h2", {}, title), last && this.controls(this.windows[0], last)),
      h(
        "pre.log",
        { tabindex: 0, "aria-label": title, onscroll },
        last?.size ? text : h("span.faint", {}, this.absence || "Nothing has been written."),
      ),
    );
  }
}

/** @type {Log | undefined} */
let open;

addEventListener("drawn", () => {
  const box = document.querySelector(".log");
  if (open?.isFollowing) box?.scrollTo(0, box.scrollHeight);
});

/** The log of an attempt, brought up to date. @param {Run} run @param {string} task */
export async function logOf(run, task, /** @type {number} */ attempt) {
  const path = pathIn(run, "tasks", task, "log");
  if (open?.attempt !== attempt || `${open.path}` !== `${path}`) open = new Log(path, attempt);

  const log = open;
  await log.refresh();
  return log;
}
