// How an element looks: colour, size, shape, emphasis and picture.

import { attribute } from "./dom.js";

/** The sides of a canvas's grid of colours. */
export const GRID_SIDE = 7;
/** @type {Record<string, string>} */
const SVG_SHAPES = {
  rect: "rectangle",
  circle: "circle",
  ellipse: "circle",
  line: "line",
  polyline: "line",
  path: "path",
};
/** Of 255. Scaling down smears a little colour into the squares around. */
const LEAST_ALPHA = 16;
const NO_COLOR = "rgba(0, 0, 0, 0)";

/**
 * @param {Seen} seen
 * @param {boolean} hasText
 * @returns {Looks}
 */
export function looksOf(seen, hasText) {
  const { element, style } = seen;
  const isDrawn = element instanceof SVGElement && seen.tag !== "svg";
  const fill = isDrawn ? style.fill : "";
  const color = !isDrawn
    ? hasText && style.color
    : fill === "none" || seen.tag === "line"
      ? style.stroke
      : fill;
  const bordered = !isDrawn && style.borderBottomWidth !== "0px";
  const background = isDrawn ? "" : style.backgroundColor;
  if (!hasText) return [color || "", background, 0, false, false, "", bordered, shapeOf(seen, isDrawn)];
  const [size, bold] = [Number.parseFloat(style.fontSize), Number(style.fontWeight) >= 600];
  return [
    color || "",
    background,
    size || 0,
    bold,
    style.fontStyle !== "normal",
    style.textDecorationLine,
    bordered,
    null,
  ];
}

/** @param {Seen} seen */
export function hasBackground({ style }) {
  return style.backgroundColor !== NO_COLOR;
}

/**
 * The name of the file that an element with no text shows.
 * @param {Seen} seen
 */
export function pictureOf({ element, style }) {
  const address =
    attribute(element, "src") || `${style.content}${style.backgroundImage}`.match(/url\("([^"]*)/)?.[1];
  if (!address || /^(data|blob):/.test(address)) return "";
  const file = address.split(/[?#]/)[0].split("/").pop() ?? "";
  return file.replace(/\.\w+$/, "").slice(0, 80);
}

/**
 * The mean colour of each square of a canvas, row by row, or "" where nothing is drawn.
 * @param {HTMLCanvasElement} canvas
 */
export function gridOf(canvas) {
  const context = new OffscreenCanvas(GRID_SIDE, GRID_SIDE).getContext("2d", { willReadFrequently: true });
  if (!context) return [];
  try {
    context.imageSmoothingQuality = "high";
    context.drawImage(canvas, 0, 0, GRID_SIDE, GRID_SIDE);
    const { data } = context.getImageData(0, 0, GRID_SIDE, GRID_SIDE);
    return Array.from({ length: GRID_SIDE ** 2 }, (_, index) =>
      data[4 * index + 3] >= LEAST_ALPHA ? `rgb(${data.slice(4 * index, 4 * index + 3).join()})` : "",
    );
  } catch {
    // It is empty, or shows a picture from another origin.
    return [];
  }
}

/**
 * @param {Seen} seen
 * @param {boolean} isDrawn
 */
function shapeOf({ element, tag, style }, isDrawn) {
  if (element instanceof SVGPolygonElement) {
    const corners = element.points.length;
    return corners === 3 ? "triangle" : corners === 4 ? "rectangle" : "polygon";
  }
  if (isDrawn) return SVG_SHAPES[tag] ?? null;
  if (!(element instanceof HTMLElement) || style.backgroundColor === NO_COLOR) return null;
  const radius = style.borderTopLeftRadius;
  const half = radius.endsWith("%") ? 50 : Math.max(element.offsetWidth, element.offsetHeight) / 2;
  return Number.parseFloat(radius) >= half ? "circle" : "rectangle";
}
