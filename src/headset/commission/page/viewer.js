// The picture with its marks: fetching the frame that is asked for, zooming, and drawing.

/** @import {Rect, Spot} from "../../page/maths.js" */
/** @import {Context} from "../../page/paint.js" */
/** @import {Mark, Scene} from "./store.js" */
import { byId } from "../../page/dom.js";
import { placeLabels } from "../../page/labels.js";
import { around, centreOf, clamp, grown, hull, overlap } from "../../page/maths.js";
import { COLOURS, crosshair, measure, outline, stroke, write } from "../../page/paint.js";
import { ask } from "./api.js";
import { app, changed, currentTake, frameOf, shown } from "./store.js";
import { patch, reason, toast } from "./ui.js";

const MAX_ZOOM = 12;
const NAME_PX = 12;
const HANDLE_PX = 7;
/** Between a box and its popover. */
const GAP_PX = 14;

export const canvas = /** @type {HTMLCanvasElement} */ (byId("picture"));
/** `centre` is in shares of the picture, and `pen` is the keyboard's pointer. */
export const view = { zoom: 1, hidesMarks: false, centre: { x: 0.5, y: 0.5 }, pen: /** @type {Spot | null} */ (null) };
let size = { width: 1, height: 1 };
let [isLoading, lastAsked, isDrawDue] = [false, "", false];

/** Screen pixels to one of the picture's. */
export const scale = () => view.zoom * Math.min(canvas.clientWidth / size.width, canvas.clientHeight / size.height);

/** @param {Spot} spot @returns {Spot} */
const toScreen = ({ x, y }) => ({
  x: canvas.clientWidth / 2 + scale() * (x - view.centre.x * size.width),
  y: canvas.clientHeight / 2 + scale() * (y - view.centre.y * size.height),
});

/** The nearest spot in the picture. @param {Spot} spot @returns {Spot} */
export function toPicture({ x, y }) {
  const corner = toScreen({ x: 0, y: 0 });
  return { x: clamp((x - corner.x) / scale(), 0, size.width), y: clamp((y - corner.y) / scale(), 0, size.height) };
}

/** Zooms about a spot on the screen, and then shifts. @param {number} factor @param {Spot} [about] */
export function moveView(factor, about, shift = { x: 0, y: 0 }) {
  const [middle, before] = [{ x: canvas.clientWidth / 2, y: canvas.clientHeight / 2 }, scale()];
  if (before === 0) return;
  view.zoom = clamp(view.zoom * factor, 1, MAX_ZOOM);
  for (const [axis, side] of /** @type {const} */ ([
    ["x", "width"],
    ["y", "height"],
  ])) {
    const offset = (about ?? middle)[axis] - middle[axis];
    const margin = Math.min(0.5, middle[axis] / scale() / size[side]);
    const moved = view.centre[axis] + (offset / before - (offset + shift[axis]) / scale()) / size[side];
    view.centre[axis] = clamp(moved, margin, 1 - margin);
  }
  changed();
}

/** Fills the view with these boxes, or with the whole picture if there are none. @param {Rect[]} rects */
export function zoomTo(rects) {
  view.zoom = 1;
  if (rects.length === 0) return moveView(1);
  const all = grown(hull(rects), size.width / 16);
  view.centre = { x: centreOf(all).x / size.width, y: centreOf(all).y / size.height };
  moveView(Math.min(canvas.clientWidth / all.width, canvas.clientHeight / all.height, 2 * scale()) / scale());
}

/** One request is under way at a time, so that scrubbing skips frames and never queues them. */
async function load() {
  const take = currentTake();
  if (!take || isLoading || app.link !== "open") return;
  const [frame, before] = [frameOf(take), app.shown];
  const [path, hasPicture] = [`takes/${take.id}/frames/${frame}`, before?.take === take.id && before.frame === frame];
  if (lastAsked === `${path}/${app.state.revision}`) return;
  [isLoading, lastAsked] = [true, `${path}/${app.state.revision}`];
  try {
    const [picture, placed] = await Promise.all([
      hasPicture && before
        ? before.picture
        : ask(`${path}/picture`).then(async (answer) => createImageBitmap(await answer.blob())),
      ask(`${path}/marks`).then((answer) => answer.json()),
    ]);
    if (!hasPicture) before?.picture.close();
    app.shown = { take: take.id, frame, picture, placed };
  } catch (error) {
    if (currentTake()?.id === take.id) toast(reason(error), true);
  }
  isLoading = false;
  changed();
}

/** Sizes a canvas to its place, and clears it. @param {HTMLCanvasElement} canvas */
export function freshContext(canvas) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) => Math.round(side * devicePixelRatio));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const context = /** @type {Context} */ (canvas.getContext("2d"));
  context.reset();
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}

/** @param {Spot[]} spots */
export const polyline = (spots) => new Path2D(`M${spots.map(({ x, y }) => `${x} ${y}`).join("L")}`);

/** Names what there is room to name whole: half a tag may be another part's.
 * @param {Context} context @param {Mark[]} marks in the screen's pixels @param {Spot} margin that is not drawn on */
export function writeNames(context, marks, { x, y } = { x: 0, y: 0 }) {
  const field = { x, y, width: context.canvas.clientWidth - 2 * x, height: context.canvas.clientHeight - 2 * y };
  const inView = marks.filter(({ rect }) => overlap(rect, field));
  const named = inView.filter(({ text }) => text).sort((a, b) => Number(b.isBold ?? 0) - Number(a.isBold ?? 0));
  const captions = named.map(({ text = "" }) => ({
    text,
    sizePx: NAME_PX,
    ink: "#fff",
    ground: "#10151cc8",
    edge: "#0000",
  }));
  const wishes = named.map(({ rect }, index) => ({
    ...{ key: captions[index].text, box: rect, isUrgent: false },
    ...measure(context, captions[index], field.width / 3),
  }));
  const places = placeLabels(
    wishes,
    Array.from(inView, ({ rect }) => rect),
    [],
    field,
  );
  places.forEach((place, index) => {
    const ink = named[index].isBold ? named[index].colour : captions[index].ink;
    if (place) write(context, { ...captions[index], ink }, place.label, place.isTurned);
  });
}

/** @param {Rect} rect @returns {Rect} */
const rectOnScreen = (rect) => ({ ...toScreen(rect), width: scale() * rect.width, height: scale() * rect.height });

/** @param {Rect} rect */
export const corners = ({ x, y, width, height }) =>
  [0, 1, 2, 3].map((n) => ({ x: x + (n & 1) * width, y: y + (n >> 1) * height }));

function draw() {
  /** @type {Scene} */
  const scene = app.screen?.scene?.() ?? { marks: [] };
  const [context, frame] = [freshContext(canvas), scene.size ? null : shown()];
  size = scene.size ?? currentTake()?.frames ?? size;
  if (!frame && !scene.size) return;
  const whole = rectOnScreen({ ...size, x: 0, y: 0 });
  if (frame) context.drawImage(frame.picture, whole.x, whole.y, whole.width, whole.height);
  canvas.dataset.frame = String(frame?.frame);
  if (view.hidesMarks && frame) return;
  context.clip(outline(whole, 0));
  const marks = scene.marks.map((mark) => ({ ...mark, rect: rectOnScreen(mark.rect) }));
  for (const { rect, colour, isBold, isDashed } of [
    ...marks.filter((m) => !m.isBold),
    ...marks.filter((m) => m.isBold),
  ]) {
    Object.assign(context, { fillStyle: `${colour}${isDashed ? "10" : "20"}`, strokeStyle: colour, lineWidth: 1.5 });
    context.setLineDash(isDashed ? [4, 3] : []);
    context.fill(outline(rect));
    if (isBold) stroke(context, outline(rect), colour, 2.5);
    else context.stroke(outline(rect));
  }
  // Neighbours share their edges, so only this shows that one of a row has no box.
  for (const { rect, colour } of marks.filter(({ hasDot }) => hasDot)) {
    stroke(context, outline(around(centreOf(rect), 3, 3)), colour, 3);
  }
  writeNames(context, marks, { x: Math.max(0, whole.x), y: Math.max(0, whole.y) });
  context.lineCap = "round";
  scene.lines?.forEach(({ spots, colour }) => stroke(context, polyline(spots.map(toScreen)), colour, 3));
  for (const corner of marks.filter(({ hasHandles }) => hasHandles).flatMap(({ rect }) => corners(rect))) {
    stroke(context, outline(around(corner, HANDLE_PX / 2, HANDLE_PX / 2)), COLOURS.plain, HANDLE_PX / 2);
  }
  if (view.pen) stroke(context, crosshair(view.pen, 16), COLOURS.target, 1.5);
}

/** Below the box if there is room, or else above it or beside it. */
function placePopover() {
  const [box, popover] = [byId("popover"), app.screen?.popover?.()];
  const hadFocus = box.contains(document.activeElement);
  patch(box, [popover?.content]);
  box.hidden = !popover;
  if (!popover) return hadFocus && canvas.focus();
  const [rect, width, height] = [rectOnScreen(popover.beside), box.offsetWidth, box.offsetHeight];
  const [below, above, right] = [rect.y + rect.height + GAP_PX, rect.y - GAP_PX - height, rect.x + rect.width + GAP_PX];
  const top = below + height < canvas.clientHeight ? below : above > 0 ? above : null;
  const beside = right + width < canvas.clientWidth ? right : rect.x - GAP_PX - width;
  box.style.left = `${clamp(top === null ? beside : rect.x + (rect.width - width) / 2, 8, canvas.clientWidth - width - 8)}px`;
  box.style.top = `${top ?? clamp(rect.y, 8, canvas.clientHeight - height - 8)}px`;
}

export function showViewer() {
  void load();
  placePopover();
  if (isDrawDue) return;
  isDrawDue = true;
  requestAnimationFrame(() => {
    isDrawDue = false;
    draw();
  });
}
