// Every view has an address: #/dags/DAG/runs/RUN/VIEW/NAME?PARAMETERS, cut short at any point.
// Once a night is shown, the address names it, so that a copy means the same tomorrow. A tab that
// asked for the latest night remembers that in its history entry, and goes on following it.

export const LATEST = "latest";

/** @param {string} segment */
function decode(segment) {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}

/** The address without its parameters. */
export const currentPath = () => location.hash.split("?")[0];

const currentParameters = () => new URLSearchParams(location.hash.split("?")[1]);

/** @returns {HistoryEntry} */
export const currentEntry = () => history.state ?? {};

/** @param {HistoryEntry} members @param {string} [address] */
export const amendEntry = (members, address) =>
  history.replaceState({ ...currentEntry(), ...members }, "", address);

/** @returns {Route} */
export function currentRoute() {
  const [, top, dag = "", , run, view = "", name = ""] = currentPath().split("/").map(decode);
  const asked = top !== "dags" ? "home" : !run || run === LATEST ? "latest" : undefined;
  const follows = currentEntry().follows ?? asked;
  return { dag, run: follows ? LATEST : run, view, name, follows, parameters: currentParameters() };
}

/** @param {Place} place @param {string[]} rest */
export function linkTo({ dag, run }, ...rest) {
  const segments = ["dags", dag, "runs", run, ...rest.filter(Boolean)];
  return `#/${segments.map(encodeURIComponent).join("/")}`;
}

/**
 * An empty value removes its parameter.
 * @param {string} path @param {ParameterChanges} changes
 */
export function withParameters(path, changes, parameters = new URLSearchParams()) {
  for (const [name, value] of Object.entries(changes)) {
    if (value) parameters.set(name, `${value}`);
    else parameters.delete(name);
  }
  return path + (`${parameters}` && `?${parameters}`);
}

/** This address with some parameters changed. @param {ParameterChanges} changes */
export const hereWith = (changes, path = currentPath() || "#/") =>
  withParameters(path, changes, currentParameters());

/** Makes the address name the night that is shown. @param {Route} route @param {Run} [run] */
export function nameNightInAddress({ dag, follows, view, name }, run) {
  if (!follows) return;
  if (run) {
    const path = linkTo(run, view, name);
    if (path !== currentPath()) amendEntry({ follows }, hereWith({}, path));
  } else if (!dag && currentEntry().follows && currentPath() !== "#/") amendEntry({}, "#/");
}

/** @param {string} name */
export const parameter = (name) => currentParameters().get(name) ?? "";

/** Changes the address without adding to the browser's history. @param {ParameterChanges} changes */
export function setParameters(changes) {
  amendEntry({}, hereWith(changes));
  requestRedraw();
}

export const requestRedraw = () => dispatchEvent(new Event("redraw"));
