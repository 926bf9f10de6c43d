// Asks the server. Every address is relative, so the page works under any path.

const TIMEOUT_MS = 10_000;
const DATE_HEADER_RESOLUTION_MS = 2000;
const MOST_CACHED = 32;

/** @type {Map<string, {tag: string, body: unknown}>} */
const cache = new Map();
let skewMs = 0;

/** The server is there, and says that what was asked for is not. */
export class NotFound extends Error {}

/** The server's time, so that a phone with a wrong clock still reads the night correctly. */
export const now = () => Date.now() + skewMs;

/** @param {Response} response */
function noteServerTime(response) {
  const difference = Date.parse(response.headers.get("Date") ?? "") - Date.now();
  skewMs = Math.abs(difference) > DATE_HEADER_RESOLUTION_MS ? difference : 0;
}

/**
 * @param {string[]} segments The path after /api/dags.
 * @param {Record<string, string | number>} parameters
 * @returns {Promise<any>}
 */
export async function ask(segments, parameters = {}) {
  const path = ["api/dags", ...segments.map(encodeURIComponent)].join("/");
  const query = new URLSearchParams(Object.entries(parameters).map(([k, v]) => [k, `${v}`]));
  // fetch() refuses an address that inherits a password from the page's own.
  const url = new URL(`${path}?${query}`, location.origin + location.pathname).href;
  const known = cache.get(url);
  const response = await fetch(url, {
    cache: "no-store",
    headers: known ? { "If-None-Match": known.tag } : {},
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });

  noteServerTime(response);
  if (known && response.status === 304) return known.body;
  const body = await response.json();
  if (!response.ok) throw new (response.status < 500 ? NotFound : Error)(body.error);
  if (cache.size >= MOST_CACHED) cache.clear();
  cache.set(url, { tag: response.headers.get("ETag") ?? "", body });
  return body;
}

/** @param {RunSummary} run @param {string[]} rest */
export const pathIn = (run, ...rest) => [run.dag, "runs", run.run, ...rest];
