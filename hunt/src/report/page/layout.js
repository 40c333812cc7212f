// Lays the states out as a tree of the shortest paths from a start page.

import { report, statesById } from "./data.js";

/** More would be slow to draw, and no easier to read. */
const MAX_DRAWN = 300;

const knownEdges = report.graph.edges.filter(({ from, to }) => statesById.has(from) && statesById.has(to));
export const edgesFrom = Map.groupBy(knownEdges, (edge) => edge.from);
export const edgesTo = Map.groupBy(knownEdges, (edge) => edge.to);
/** The last edge of the shortest path to each state, or null for a root. */
export const parentEdges = shortestPaths();

function shortestPaths() {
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
export function pathTo(id) {
  const way = [];
  for (let edge = parentEdges.get(id); edge; edge = parentEdges.get(edge.from)) way.push(edge);
  return way.reverse();
}

/**
 * The column and row of each state that is drawn. A state shares its row with its first child.
 * @param {number[]} required States to draw however many there are. The most visited come next.
 */
export function layOut(required) {
  /** @type {Set<number>} */
  const drawn = new Set();
  /** @param {number | undefined} id */
  const include = (id) => {
    for (let at = id; at !== undefined && !drawn.has(at); at = parentEdges.get(at)?.from) drawn.add(at);
  };
  required.filter((id) => statesById.has(id)).forEach(include);
  for (const { id } of report.graph.states.toSorted((a, b) => b.visits - a.visits)) {
    if (drawn.size < MAX_DRAWN) include(id);
  }

  const children = Map.groupBy(
    [...statesById.keys()].filter((id) => drawn.has(id)).reverse(),
    (id) => parentEdges.get(id)?.from,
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
