// The map of states, and what is known of the one that is selected.

import { findingLink, report, stateLink, stateName, stateNumbers, statesById, stepLink } from "./data.js";
import { el, facts, fill, firstOf, section, svg } from "./dom.js";
import { abbreviated, action, counted, inWords, number } from "./format.js";
import { edgesFrom, edgesTo, layOut, parentEdges, pathTo } from "./layout.js";

/** In pixels: a state's box, and the cell of the grid that it stands in. */
const BOX = { width: 156, height: 42 };
const CELL = { width: 180, height: 52 };
const MARGIN = 14;

const findingsIn = Map.groupBy(report.findings, (finding) => finding.state);
const drawing = el("div.panel.stage");
const sidebar = el("aside.panel", { "aria-label": "Selected state" });
const drawnNote = el("span");

export function mapView() {
  const [first] = report.graph.states;
  if (!first) return null;
  selectState(first.id);
  const lead =
    "Each state hangs on the shortest known way to it. Select one to see its other ways in and out.";
  const legend = [
    el("span", el("i.swatch.bad"), "has findings"),
    el("span", el("i.swatch.untried"), "has untried controls"),
    drawnNote,
  ];
  return section("map", "Map of states", lead, el("div.atlas", drawing, sidebar), el("p.legend", legend));
}

/**
 * Draws the map around a state, and returns its box.
 * @param {number} id
 */
export function selectState(id) {
  const state = statesById.get(id);
  if (!state) return undefined;
  const places = layOut([id, ...report.findings.flatMap((finding) => finding.state ?? [])]);
  /** @param {number} id */
  const corner = (id) => {
    const { column = 0, row = 0 } = places.get(id) ?? {};
    return { x: MARGIN + column * CELL.width, y: MARGIN + row * CELL.height };
  };
  const drawn = [...places.keys()];
  const corners = drawn.map(corner);
  const width = Math.max(...corners.map(({ x }) => x)) + CELL.width + MARGIN;
  const height = Math.max(...corners.map(({ y }) => y)) + BOX.height + MARGIN;

  /**
   * @param {Edge} edge
   * @param {string} kind
   */
  const link = (edge, kind) => {
    const [from, to] = [corner(edge.from), corner(edge.to)];
    const [x, y, endY] = [from.x + BOX.width, from.y + BOX.height / 2, to.y + BOX.height / 2];
    const bend = (CELL.width - BOX.width) / 2;
    const rest =
      kind === "other"
        ? `C${x + 3 * bend} ${y} ${to.x - 3 * bend} ${endY} ${to.x} ${endY}`
        : `h${bend}V${endY}H${to.x}`;
    return svg("path", { class: kind, d: `M${x} ${y}${rest}` });
  };
  const others = [...(edgesFrom.get(id) ?? []), ...(edgesTo.get(id) ?? [])].filter(
    (edge) => places.has(edge.from) && places.has(edge.to) && parentEdges.get(edge.to) !== edge,
  );
  const links = [
    drawn.flatMap((id) => parentEdges.get(id) ?? []).map((edge) => link(edge, "branch")),
    others.map((edge) => link(edge, "other")),
    pathTo(id).map((edge) => link(edge, "trail")),
  ];
  const boxes = new Map(drawn.map((other) => [other, stateBox(other, corner(other), other === id)]));
  const { scrollLeft, scrollTop } = drawing;
  fill(drawing, svg("svg", { width, height, "aria-hidden": "true" }, links), [...boxes.values()]);
  drawing.scrollTo(scrollLeft, scrollTop);
  fill(sidebar, stateFacts(state));
  const note = `${number(places.size)} of ${counted(statesById.size, "state")} are drawn.`;
  fill(drawnNote, places.size < statesById.size && note);
  return boxes.get(id);
}

/**
 * @param {number} id
 * @param {{x: number, y: number}} corner
 * @param {boolean} isSelected
 */
function stateBox(id, { x, y }, isSelected) {
  const { url, title, start, untried } = /** @type {State} */ (statesById.get(id));
  const arrival = parentEdges.get(id)?.description ?? (start ? "start page" : title);
  const attributes = {
    class: `state${findingsIn.has(id) ? " bad" : ""}${untried ? " untried" : ""}`,
    style: `left:${x}px;top:${y}px;width:${BOX.width}px;height:${BOX.height}px`,
    "aria-pressed": String(isSelected),
    title: `${url}\n${arrival}`,
    click: () => selectState(id)?.focus({ preventScroll: true }),
  };
  return el("button", attributes, el("span", stateName(id)), el("small", abbreviated(arrival)));
}

/** @param {State} state */
function stateFacts({ id, title, url, labels, visits, first_step: first, untried }) {
  const way = pathTo(id).map((edge) => el("li", action(edge.description)));
  const exits = (edgesFrom.get(id) ?? []).toSorted((a, b) => b.count - a.count);
  return [
    el("h3", `#${stateNumbers.get(id)} `, el("bdi", title)),
    facts([
      ["Address", el("code", url)],
      ["Looks like", labels.map(inWords).join(", ")],
      ["Visits", [number(visits), visits > 0 && first > 0 && [", first at ", stepLink(first)]]],
      ["Untried", untried > 0 && `${counted(untried, "kind")} of control`],
      ["Findings", findingsIn.get(id)?.map((finding) => [findingLink(finding), " "])],
    ]),
    way.length > 0 && [el("h3", "Shortest way here"), el("ol.way", way)],
    exits.length > 0 && [
      el("h3", "Ways out"),
      firstOf(el("ul.rows"), exits, 8, (edge) =>
        el("li", action(edge.description), " → ", stateLink(edge.to)),
      ),
    ],
  ];
}
