// Mouse, touch and keys on the picture, as taps, drags and moves of the view.

/** @import {Rect, Spot} from "../../page/maths.js" */
import { best, centreOf, clamp, contains, grown } from "../../page/maths.js";
import { app, changed } from "./store.js";
import { canvas, moveView, scale, toPicture, view } from "./viewer.js";

/** A press that moves less than this is a tap. */
const TAP_PX = 5;
/** How far beside a box a finger may land. */
const SLACK_PX = 8;
const PEN_STEP_PX = { coarse: 12, fine: 2 };
/** @type {Record<string, number[] | undefined>} */
export const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** The pointers that are down, on the screen. @type {Map<number, Spot>} */
const pointers = new Map();
/** The press under way, in the picture. @type {{path: Spot[], hasMoved: boolean} | null} */
let press = null;

/** @param {Spot} a @param {Spot} b */
export const apart = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);

/** Of the boxes under a spot, the one whose centre is nearest.
 * @template {{rect: Rect}} T @param {T[]} items @param {Spot} spot */
export function hit(items, spot) {
  const near = items.filter(({ rect }) => contains(grown(rect, SLACK_PX / scale()), spot));
  return best(near, ({ rect }) => -apart(centreOf(rect), spot));
}

/** @param {MouseEvent} event @returns {Spot} */
function spotOf({ clientX, clientY }) {
  const { x, y } = canvas.getBoundingClientRect();
  return { x: clientX - x, y: clientY - y };
}

/** @param {Spot} spot */
function extend(spot) {
  if (!press) return;
  press.path.push(toPicture(spot));
  press.hasMoved ||= apart(press.path[0], toPicture(spot)) * scale() > TAP_PX;
  if (press.hasMoved) app.screen?.drag?.(press.path, false);
}

function release() {
  if (press?.hasMoved) app.screen?.drag?.(press.path, true);
  else if (press) app.screen?.tap?.(press.path[0]);
  press = null;
  changed();
}

export function cancelGesture() {
  [press, view.pen] = [null, null];
  app.screen?.cancel?.();
  changed();
}

/** @param {PointerEvent} event */
function down(event) {
  canvas.setPointerCapture(event.pointerId);
  pointers.set(event.pointerId, spotOf(event));
  if (pointers.size > 1 && press?.hasMoved) app.screen?.cancel?.();
  Object.assign(view, { pen: null, hidesMarks: false });
  press = pointers.size === 1 && event.button === 0 ? { path: [toPicture(spotOf(event))], hasMoved: false } : null;
}

/** @param {PointerEvent} event */
function move(event) {
  const [before, now] = [pointers.get(event.pointerId), spotOf(event)];
  if (!before) return void (canvas.style.cursor = app.screen?.cursor?.(toPicture(now)) ?? "");
  const other = [...pointers.values()].find((spot) => spot !== before);
  pointers.set(event.pointerId, now);
  const shift = { x: (now.x - before.x) / pointers.size, y: (now.y - before.y) / pointers.size };
  const between = other && { x: (other.x + before.x) / 2, y: (other.y + before.y) / 2 };
  extend(now);
  if (other) moveView(apart(now, other) / Math.max(1, apart(before, other)), between, shift);
  else if (!press || !app.screen?.drag) moveView(1, now, shift);
  changed();
}

/** Space brings up a pen, which the arrows move. It then begins and ends a drag, and Enter taps.
 * @param {KeyboardEvent} event */
function steerPen(event) {
  const [{ pen }, arrow] = [view, ARROWS[event.key]];
  if (event.key === " " && !pen) {
    view.pen = { x: canvas.clientWidth / 2, y: canvas.clientHeight / 2 };
  } else if (pen && arrow) {
    const step = event.shiftKey ? PEN_STEP_PX.fine : PEN_STEP_PX.coarse;
    view.pen = {
      x: clamp(pen.x + step * arrow[0], 0, canvas.clientWidth),
      y: clamp(pen.y + step * arrow[1], 0, canvas.clientHeight),
    };
    moveView(1, pen, { x: view.pen.x - pen.x - step * arrow[0], y: view.pen.y - pen.y - step * arrow[1] });
    press?.path.splice(1);
    extend(view.pen);
  } else if (pen && [" ", "Enter"].includes(event.key)) {
    const isStart = !press && event.key === " ";
    press ??= { path: [toPicture(pen)], hasMoved: false };
    if (!isStart) release();
  } else return;
  event.preventDefault();
  event.stopPropagation();
  changed();
}

export function listenToGestures() {
  canvas.onpointerdown = down;
  canvas.onpointermove = move;
  canvas.onpointerup = ({ pointerId }) => pointers.delete(pointerId) && release();
  canvas.onpointercancel = ({ pointerId }) => pointers.delete(pointerId) && cancelGesture();
  canvas.oncontextmenu = (event) => event.preventDefault();
  canvas.onkeydown = steerPen;
  canvas.onwheel = (event) => {
    event.preventDefault();
    moveView(Math.exp(-clamp(event.deltaY * (event.ctrlKey ? 5 : 1), -200, 200) / 400), spotOf(event));
  };
}
