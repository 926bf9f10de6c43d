// A log of any size: the page holds a bounded part of it, and follows its end until the reader
// scrolls away from there.

import { NotFound, ask, pathIn } from "../api.js";
import { h } from "../dom.js";
import { size } from "../format.js";
import { currentEntry, linkTo, requestRedraw } from "../route.js";
import { button } from "./widgets.js";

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
  entryId = currentEntry().id;

  /** The address of a log that would have replaced this one. */
  newer = "";

  /** @param {Run} run @param {Task} task @param {number} attempt */
  constructor(run, task, attempt) {
    this.path = pathIn(run, "tasks", task.id, "log");
    this.run = run.run;
    this.task = task;
    this.attempt = attempt;
  }

  /** Only one that ended well, and that nobody is reading, gives way. @param {Run} run */
  givesWay(run) {
    const task = run.tasks.find(({ id }) => id === this.task.id);
    const isRead = !this.isFollowing || !getSelection()?.isCollapsed;
    if (!task || task.attempts < this.attempt) return true;
    return task.state === "success" && task.attempts === this.attempt && !isRead;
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
    /** @param {string} label @param {boolean} isOff @param {Record<string, number>} bounds */
    const jump = (label, isOff, bounds) => button(label, !isOff && (() => this.jump(bounds)));
    const isWhole = first.from === 0 && last.to === last.size;
    return [
      h("span.faint", {}, !isWhole && `${size(last.to - first.from)} of `, size(last.size)),
      h(
        "div.choices",
        {},
        !isWhole && [
          jump("Start", first.from === 0, { from: 0 }),
          jump("Earlier", first.from === 0, { to: first.from }),
          jump("Later", this.isFollowing || last.to === last.size, { from: last.to }),
        ],
        jump(this.isFollowing ? "Following" : "Paused: go to the end", this.isFollowing, {}),
      ),
    ];
  }

  draw() {
    const title = `Log of ${this.task.step ? `${this.task.step}, ` : ""}attempt ${this.attempt}`;
    const last = this.windows.at(-1);
    const text = this.windows.map((each) =>
      h("span", { key: each.from }, each.text.replace(TERMINAL_CODES, "")),
    );
    const onscroll = (/** @type {Event} */ event) =>
      this.noteScroll(/** @type {Element} */ (event.target));
    return h(
      "section",
      { key: "log" },
      h(
        "div.toolbar",
        {},
        h("h2", {}, title, this.newer && h("a.newer", { href: this.newer }, "Go to the newer log")),
        last && this.controls(this.windows[0], last),
      ),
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

/**
 * The log of a task's attempt, brought up to date; or the log that the reader has open, if a retry
 * would take it away.
 * @param {Run} run @param {Task} task @param {number} attempt
 */
export async function logOf(run, task, attempt) {
  const isSame = open?.run === run.run && open.task.id === task.id && open.attempt === attempt;
  const isKept = open?.run === run.run && open.entryId === currentEntry().id;
  const log =
    open && isKept && (isSame || !open.givesWay(run)) ? open : new Log(run, task, attempt);

  log.newer = log === open && !isSame ? `${linkTo(run, "tasks", task.id)}?attempt=${attempt}` : "";
  open = log;
  await log.refresh();
  return log;
}
