// Reads the address, asks the server once a second, and draws the page.

import { NotFound, ask } from "./api.js";
import { patch } from "./dom.js";
import { handleKey } from "./keyboard.js";
import { frame, titleOf, viewKey } from "./parts/frame.js";
import { emptyState } from "./parts/widgets.js";
import { keepingFocus, restorePosition, revealTarget, savePosition } from "./position.js";
import { amendEntry, currentEntry, currentPath, currentRoute } from "./route.js";
import { nameNightInAddress } from "./route.js";
import { drawOverview } from "./views/overview.js";
import { tonightView } from "./views/tonight.js";

const POLL_MS = 1000;
const STALE_AFTER_MS = 3500;

const page = /** @type {HTMLElement} */ (document.getElementById("page"));

/** @type {PageState} */
let pageState = { route: currentRoute(), draw: () => null };
let lastReplyMs = Date.now();
let failure = "";
let latestRefresh = 0;
let timer = 0;
let hasPrefetchFailed = false;

/** The id of the history entry that the page has drawn. */
let drawnEntry = 0;

/** Tonight does not wait for the code of the other views. */
const otherViews = () => import("./views/others.js");

function prefetchViews() {
  if (!pageState.route.view) otherViews().catch(() => (hasPrefetchFailed = true));
}

/** @param {Route} route */
async function viewOf({ view }) {
  if (!view) return tonightView;
  // A browser remembers that a module failed to load, and asks again only after a reload.
  if (hasPrefetchFailed) location.reload();
  return (await otherViews()).views.get(view) || tonightView;
}

/** @returns {Promise<PageState>} */
async function loadPageState() {
  const route = currentRoute();
  /** @type {Overview} */
  const overview = await ask([]);
  const [first, ...others] = overview.dags;
  const isOnlyDag = first?.latest && !others.length && !overview.broken_files.length;

  if (route.follows === "home") route.dag = isOnlyDag ? first.name : "";
  if (!route.dag) return { route, overview, draw: () => drawOverview(overview) };

  let run;
  try {
    run = await ask([route.dag, "runs", route.run]);
    return { route, overview, run, draw: await (await viewOf(route))(route, run) };
  } catch (error) {
    if (!(error instanceof NotFound)) throw error;
    return { route, overview, run, draw: () => emptyState("Nothing here", `${error.message}.`) };
  }
}

function redraw() {
  // A hidden tab's timers are slowed down, so an old reply means nothing until it is shown.
  const isStale = !document.hidden && Date.now() - lastReplyMs > STALE_AFTER_MS;
  const disconnection = failure || isStale ? { lastReplyMs, cause: failure } : null;

  keepingFocus(() => patch(page, frame(pageState, disconnection)));
  document.title = titleOf(pageState, disconnection);
  dispatchEvent(new Event("drawn"));
}

/** Marks a history entry on the first visit. The tabs of a followed night follow it too. */
function enter() {
  const { route: from, run } = pageState;
  const { dag, run: night, name } = currentRoute();
  const isFollowed = from.follows && dag === run?.dag && night === run.run && !name;
  if (!currentEntry().id)
    amendEntry({ id: Math.random(), ...(isFollowed && { follows: "latest" }) });
}

/** Draws what has arrived, where the reader left it or else from its top. @param {PageState} loaded */
function show(loaded) {
  const from = pageState.route;
  const { id = 0 } = currentEntry();
  const hasMoved = id !== drawnEntry;

  if (hasMoved) savePosition(drawnEntry);
  [pageState, drawnEntry, lastReplyMs, failure] = [loaded, id, Date.now(), ""];
  nameNightInAddress(loaded.route, loaded.run);
  redraw();
  if (!hasMoved || restorePosition(id)) return;
  if (viewKey(loaded.route) !== viewKey(from)) scrollTo(0, 0);
  revealTarget();
}

/** A newer refresh, begun by a click, supersedes one that is still waiting for its answer. */
async function refresh() {
  enter();

  const number = ++latestRefresh;
  const path = currentPath();
  const watchdog = setTimeout(redraw, STALE_AFTER_MS);
  const loaded = await loadPageState().catch((/** @type {Error} */ error) => error);

  clearTimeout(watchdog);
  if (number !== latestRefresh || path !== currentPath()) return;
  clearTimeout(timer);
  timer = setTimeout(refresh, POLL_MS);
  if (loaded instanceof Error) {
    failure = loaded.name === "Error" ? loaded.message : "The server does not answer";
    redraw();
  } else show(loaded);
}

// Unlike hashchange, this also comes between two history entries that have the same address.
addEventListener("popstate", refresh);
document.addEventListener("visibilitychange", () => {
  redraw();
  refresh();
});
addEventListener("redraw", redraw);
addEventListener("resize", redraw);
addEventListener("keydown", handleKey);
refresh().then(() => setTimeout(prefetchViews, POLL_MS));
