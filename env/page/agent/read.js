// Reads the document into the plain data of src/page.

import { changes, forgetChanges, NOTICE_LENGTH } from "./changes.js";
import { readContent } from "./content.js";
import { describe, FLAG } from "./controls.js";
import { areaOf, contentBox, focusedElement, holds, intersect, textBetween } from "./dom.js";
import { readFit } from "./fit.js";
import { frameIds, matrixNumbers } from "./frames.js";
import { coveredParts, faceOf, hitTest, permanentCover, scrollsClear } from "./hit.js";
import { isHoneypot } from "./honeypots.js";
import { lookupsFor } from "./lookups.js";
import { findOverlays } from "./overlays.js";
import { findSurfaces } from "./pictures.js";
import { forFingers } from "./touch.js";
import { walkDocument } from "./walk.js";

const TEXT_LENGTH = 100000;
const MOST_MESSAGES = 10;

/** What the last reading found. A control's handle is its index in `controls`. */
export const lastRead = {
  /** @type {Seen[]} */
  controls: [],
  /** @type {Map<string, HTMLElement>} */
  frames: new Map(),
};

/**
 * @param {boolean} acted Whether the step gave the page any input.
 * @param {StepEnd} [fromHooks]
 */
export function readPage(acted, fromHooks) {
  const task = fromHooks?.task;
  const walk = walkDocument(task?.ignore ?? "", fromHooks?.reactions ?? [], Boolean(fromHooks?.content));
  /** @type {[number, Point][]} Where a click reaches each control that holds no other. */
  const points = [];
  const surroundings = {
    walk,
    lookups: lookupsFor(walk),
    focused: focusedElement(),
    forms: new Map(),
    contexts: new Map(),
  };
  const staysCovered = permanentCover(walk.layers);
  const found = [];
  /** @type {number[]} For each of the walk's controls, how many before it were kept. */
  const keptBefore = [];
  for (const seen of walk.controls) {
    keptBefore.push(found.length);
    if (fromHooks?.touch) seen.reacts = forFingers(seen.reacts);
    const face = faceOf(seen);
    const shown = locate(face);
    const placed = shown ?? locateKeySink(seen, surroundings.focused);
    if (!placed || (shown && isHoneypot(face, shown.box, (shown.flags & FLAG.inView) !== 0))) continue;
    const control = describe(seen, found.length, placed.box, surroundings);
    if (!shown) control.flags &= ~(FLAG.clicks | FLAG.doubleClicks | FLAG.rightClicks | FLAG.hovers);
    control.flags |= placed.flags || (staysCovered(seen, placed.box) ? FLAG.covered : 0);
    if (placed.point && !seen.controls) points.push([found.length, placed.point]);
    found.push({ seen, control, blocker: placed.blocker });
  }
  const frames = walk.frames.flatMap(({ seen, at }) => {
    const [id, placed] = [frameIds.get(seen.element), locate(seen)];
    if (!id || !placed) return [];
    const element = /** @type {HTMLElement} */ (seen.element);
    const matrix = matrixNumbers(element);
    const covered = coveredParts(seen, placed.box, walk.layers);
    const control = { id, at: keptBefore[at] ?? found.length, flags: placed.flags, matrix, covered };
    return [{ seen, control, blocker: placed.blocker, element }];
  });
  const overlays = findOverlays(walk, [...found, ...frames], acted);
  lastRead.controls = found.map(({ seen }) => seen);
  lastRead.frames = new Map(frames.map(({ control, element }) => [control.id, element]));

  const content = fromHooks?.content ? readContent(walk, found, fromHooks.content.grids) : undefined;
  const text = textBetween(walk.pieces, 0, walk.pieces.length, TEXT_LENGTH);
  if (text.length === TEXT_LENGTH) walk.warnings.push(`the page's text is cut at ${TEXT_LENGTH} characters`);
  const gone = [...changes.messages].filter((message) => !text.includes(message));
  const scroller = document.scrollingElement ?? document.documentElement;
  const page = {
    url: location.href,
    title: document.title.slice(0, 300),
    text,
    controls: found.map(({ control }) => control),
    overlays,
    surfaces: findSurfaces(walk),
    errors: messagesOf(walk.errors, walk),
    notices: [...gone.slice(0, MOST_MESSAGES), ...messagesOf(walk.notices, walk)],
    loading: walk.loading || /^(loading|please wait|加载中|正在加载)[.…\s]*$/i.test(text),
    scroll: {
      top: Math.round(scrollY),
      document_height: scroller?.scrollHeight ?? 0,
      width: innerWidth,
      height: innerHeight,
    },
    warnings: walk.warnings,
  };
  const fit = fromHooks?.touch ? readFit(walk, found, overlays.length > 0) : undefined;
  const reacted = changes.byAction.size > 0;
  forgetChanges();
  return {
    page,
    fit,
    content,
    frames: frames.map(({ control }) => control),
    probe: task?.probe,
    points,
    reacted,
  };
}

/**
 * Where an element is and whether it would take a click, or null if no scrolling would show it.
 * @param {Seen} seen
 */
function locate(seen) {
  const { element, clip } = seen;
  const box = contentBox(element);
  if (box.width <= 2 && box.height <= 2) return null;
  if (areaOf(intersect(box, clip.reachable)) === 0) return null;
  // What has faded out and lets clicks through is gone. What is merely transparent still takes them.
  if (seen.transparent && getComputedStyle(element).pointerEvents === "none") return null;
  const shown = intersect(box, clip.shown);
  if (shown.right - shown.left < 1 || shown.bottom - shown.top < 1) {
    return { box, flags: seen.inert ? FLAG.covered : 0, blocker: null };
  }
  const { point, blocker } = hitTest(element, clip.shown);
  if (point) return { box, flags: FLAG.inView, blocker: null, point };
  if (seen.transparent && !holds(seen.parent?.element ?? element, blocker)) return null;
  return { box, flags: scrollsClear(seen, box, blocker) ? 0 : FLAG.inView | FLAG.covered, blocker };
}

/**
 * A code editor draws its own text, and takes the keys through a hidden text area.
 * @param {Seen} seen
 * @param {Element | null} focused
 * @returns {ReturnType<typeof locate>}
 */
function locateKeySink({ element, tag, parent }, focused) {
  if (element !== focused || tag !== "textarea" || parent?.transparent) return null;
  return { box: contentBox(element), flags: FLAG.inView, blocker: null };
}

/**
 * The texts of message elements. Of nested ones the innermost counts, and a form is no message.
 * @param {Seen[]} elements Children before their parents.
 * @param {Walk} walk
 */
function messagesOf(elements, walk) {
  const texts = new Set();
  let end = 0;
  for (const seen of elements) {
    if (seen.fields > 0 || seen.role === "button" || seen.start < end || texts.size === MOST_MESSAGES)
      continue;
    const text = textBetween(walk.pieces, seen.start, seen.end, NOTICE_LENGTH);
    if (text.length < 2 || areaOf(contentBox(seen.element)) <= 4) continue;
    texts.add(text);
    end = seen.end;
  }
  return [...texts];
}
