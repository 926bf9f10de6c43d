// What a table or task holds back, and what holds it back.

import { groupBy, hasPassed, hasStopped, unitName } from "./night.js";

/** @param {Task[]} starts @param {(task: Task) => Task[]} neighboursOf */
function reachable(starts, neighboursOf) {
  const found = new Set(starts);
  for (const task of found) neighboursOf(task).forEach((each) => found.add(each));
  return [...found];
}

/** @param {Unit[]} units @param {Task[]} tasks @param {Unit} excepted */
function unitsWith(units, tasks, excepted) {
  const names = new Set(tasks.map(unitName));
  return units.filter((unit) => unit !== excepted && names.has(unit.name));
}

/** @param {Task} task */
const isOpen = (task) => !hasPassed(task.state);

/** True until all of its tasks have passed. @param {Unit} unit */
export const isUnfinished = (unit) => unit.tasks.some(isOpen);

/**
 * All that cannot finish before `unit` does or, once it has finished, all that came after it.
 * @param {Unit[]} units @param {Unit} unit
 */
export function followersOf(units, unit) {
  const counts = isUnfinished(unit) ? isOpen : () => true;
  const tasks = units.flatMap((each) => each.tasks).filter(counts);
  const edges = tasks.flatMap((task) => task.after.map((id) => ({ id, task })));
  const outOf = groupBy(edges, ({ id }) => id);
  /** @param {Task} task */
  const next = ({ id }) => outOf.get(id)?.map(({ task }) => task) ?? [];
  return unitsWith(units, reachable(unit.tasks.filter(counts), next), unit);
}

/**
 * `causes` have failed or were cancelled, and block `unit`. `chain` has them and all between.
 * @param {Unit[]} units @param {Unit} unit
 */
export function blockersOf(units, unit) {
  /** @param {Task} task */
  const isHolding = ({ state }) => state === "blocked" || hasStopped(state);
  const holding = units.flatMap((each) => each.tasks).filter(isHolding);
  const byId = new Map(holding.map((task) => [task.id, task]));
  /** @param {Task} task */
  const earlier = ({ state, after }) =>
    state === "blocked" ? after.flatMap((id) => byId.get(id) ?? []) : [];
  const tasks = reachable(unit.tasks, earlier);
  const stopped = tasks.filter(({ state }) => hasStopped(state));
  return { causes: unitsWith(units, stopped, unit), chain: unitsWith(units, tasks, unit) };
}
