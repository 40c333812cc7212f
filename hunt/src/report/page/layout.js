// Lays the states out as a tree of the shortest ways from a start page.

import { grouped, report, statesById } from "./data.js";

/** More would be slow to draw, and no easier to read. */
const MOST_DRAWN = 300;

const knownEdges = report.graph.edges.filter(({ from, to }) => statesById.has(from) && statesById.has(to));
export const edgesFrom = grouped(knownEdges, (edge) => edge.from);
export const edgesTo = grouped(knownEdges, (edge) => edge.to);
/** The last edge of the shortest way to each state, or null where a way begins. */
export const arrivals = shortestWays();

function shortestWays() {
  /** @type {Map<number, Edge | null>} */
  const found = new Map();
  /** @param {State[]} roots */
  const spread = (roots) => {
    const queue = roots.map((root) => root.id).filter((id) => !found.has(id));
    for (const id of queue) found.set(id, null);
    for (const id of queue) {
      for (const edge of edgesFrom.get(id) ?? []) {
        if (found.has(edge.to)) continue;
        found.set(edge.to, edge);
        queue.push(edge.to);
      }
    }
  };
  spread(report.graph.states.filter((state) => state.start));
  for (const state of report.graph.states) spread([state]);
  return found;
}

/** @param {number} id */
export function wayTo(id) {
  const way = [];
  for (let edge = arrivals.get(id); edge; edge = arrivals.get(edge.from)) way.push(edge);
  return way.reverse();
}

/**
 * The column and row of each state that is drawn. A state shares its row with its first child.
 * @param {number[]} musts States to draw however many there are. The most visited come next.
 */
export function layOut(musts) {
  /** @type {Set<number>} */
  const drawn = new Set();
  /** @param {number | undefined} id */
  const include = (id) => {
    for (let at = id; at !== undefined && !drawn.has(at); at = arrivals.get(at)?.from) drawn.add(at);
  };
  musts.filter((id) => statesById.has(id)).forEach(include);
  for (const { id } of report.graph.states.toSorted((a, b) => b.visits - a.visits)) {
    if (drawn.size < MOST_DRAWN) include(id);
  }

  const children = grouped(
    [...statesById.keys()].filter((id) => drawn.has(id)).reverse(),
    (id) => arrivals.get(id)?.from,
  );
  /** @type {Map<number, {column: number, row: number}>} */
  const places = new Map();
  const pending = (children.get(undefined) ?? []).map((id) => ({ id, column: 0 }));
  let row = 0;
  for (let next = pending.pop(); next; next = pending.pop()) {
    const { id, column } = next;
    places.set(id, { column, row });
    const below = children.get(id) ?? [];
    pending.push(...below.map((id) => ({ id, column: column + 1 })));
    if (!below.length) row++;
  }
  return places;
}
