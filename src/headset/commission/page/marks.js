// The colours of marks, and the boxes of the pack's parts for the screens that come after training.

/** @import {Rect} from "../../page/maths.js" */
/** @import {Pack} from "./store.js" */
import { around, grown, hull } from "../../page/maths.js";
import { app, asRect, boxedParts, currentTake, namedParts, shown } from "./store.js";

/** Apart from one another, and from the yellow of what is selected. */
const KIND_COLOURS = ["#00b7ff", "#ff4fd8", "#19e06f", "#ff8a1f", "#a37bff", "#00e0d0", "#ff5c5c", "#b6f02e"];

/** The kinds on the current recording, in the order they were first boxed. */
export const kinds = () => [...new Set(currentTake()?.parts.map((part) => part.class))];

export function kindColours() {
  const colours = new Map(kinds().map((kind, index) => [kind, KIND_COLOURS[index % KIND_COLOURS.length]]));
  return (/** @type {string} */ kind) => colours.get(kind) ?? KIND_COLOURS[0];
}

/** The pack's parts seen from the front, for when there is no picture of them. @param {Pack} pack */
function drawing(pack) {
  const rects = pack.parts.map(({ centre: [x, , z], size }) => around({ x, y: -z }, ...size));
  const bounds = hull(rects);
  const size = grown(bounds, 0.1 * Math.max(bounds.width, bounds.height));
  const moved = (/** @type {Rect} */ rect) => ({ ...rect, x: rect.x - size.x, y: rect.y - size.y });
  return { size, parts: pack.parts.map(({ name }, index) => ({ name, rect: moved(rects[index]) })) };
}

/** @returns {{parts: {name: string, rect: Rect}[], size?: Rect}} */
export function namedBoxes() {
  const [take, { pack }] = [currentTake(), app.state];
  if (!take) return pack?.parts.length ? drawing(pack) : { parts: [] };
  const labelled = boxedParts().flatMap(({ part: { name }, rect }) => (name ? [{ name, rect }] : []));
  const replayed = shown()?.placed.overlay?.parts.map(({ name, rect }) => ({ name, rect: asRect(rect) })) ?? [];
  return { parts: namedParts(take).length > 0 ? labelled : replayed };
}
