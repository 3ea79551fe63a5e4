// The 3D view: the cloud, the camera's path, the boxed parts and the layout.

/** @import {Vector} from "../../page/maths.js" */
/** @import {Take} from "./store.js" */
import { byId } from "../../page/dom.js";
import {
  add,
  around,
  clamp,
  cross,
  distance,
  dot,
  project,
  rotate,
  scale,
  subtract,
  turnAbout,
  unit,
} from "../../page/maths.js";
import { COLOURS, outline, stroke } from "../../page/paint.js";
import { ask } from "./api.js";
import { apart, ARROWS } from "./gestures.js";
import { changed, currentTake, shown } from "./store.js";
import { selectedKey } from "./tools.js";
import { attempt } from "./ui.js";
import { freshContext, polyline, writeNames } from "./viewer.js";

export const SPACE_COLOURS = { boxed: "#4cc9f0", drawn: COLOURS.plain, path: "#ffa94d" };
const TURN_PER_PX = 0.007;
const KEY_STEP_PX = 15;
/** Behind the camera's path, so that it is in the picture too. */
const STAND_BACK = 2.6;

/** @typedef {{up: Vector, points: Vector[], colours: Vector[], path: Vector[]}} Space */

const canvas = /** @type {HTMLCanvasElement} */ (byId("space"));
const orbit = { turn: 0.35, tilt: 0.35, zoom: 1 };
/** By recording; `null` while on its way. @type {Map<number, Space | null>} */
const spaces = new Map();
let isDrawDue = false;

/** @param {Vector[]} points @returns {Vector} */
const mean = (points) => scale(points.reduce(add, [0, 0, 0]), 1 / Math.max(1, points.length));

/** Where each point appears, and how far off it is. @param {Space} space @param {Take} take */
function lens({ up, points, path }, take) {
  const target = mean(take.parts.length > 0 ? take.parts.map(({ centre }) => centre) : points);
  const toPath = subtract(mean(path), target);
  const level = rotate(turnAbout(scale(up, orbit.turn)), unit(subtract(toPath, scale(up, dot(toPath, up)))));
  const forward = scale(add(scale(level, Math.cos(orbit.tilt)), scale(up, Math.sin(orbit.tilt))), -1);
  const eye = subtract(target, scale(forward, (STAND_BACK * distance(mean(path), target)) / orbit.zoom));
  const right = unit(cross(forward, up));
  const [down, middle] = [cross(forward, right), { x: canvas.clientWidth / 2, y: canvas.clientHeight / 2 }];
  return (/** @type {Vector} */ point) => {
    const offset = subtract(point, eye);
    const depth = dot(offset, forward);
    return {
      ...project([dot(offset, right), dot(offset, down), depth], 3.1 * Math.min(middle.x, middle.y), middle),
      depth,
    };
  };
}

/** @param {Space} space @param {ReturnType<typeof lens>} see */
function cloudPicture({ points, colours }, see) {
  const { width, height } = canvas;
  const [picture, depths] = [new ImageData(width, height), new Float32Array(width * height).fill(Infinity)];
  const side = Math.round(
    clamp((orbit.zoom * Math.min(canvas.clientWidth, canvas.clientHeight)) / 60, 2, 14) * devicePixelRatio,
  );
  points.forEach((point, index) => {
    const { x, y, depth } = see(point);
    const [left, top] = [Math.round(x * devicePixelRatio), Math.round(y * devicePixelRatio)];
    if (depth <= 0 || left < 0 || top < 0 || left + side > width || top + side > height) return;
    const colour = [...colours[index], 120];
    for (let n = 0; n < side * side; n++) {
      const at = (top + Math.floor(n / side)) * width + left + (n % side);
      if (depth >= depths[at]) continue;
      depths[at] = depth;
      picture.data.set(colour, 4 * at);
    }
  });
  return picture;
}

function draw() {
  const [context, take] = [freshContext(canvas), currentTake()];
  const space = take && spaces.get(take.id);
  if (!space || space.path.length === 0 || canvas.width * canvas.height === 0) return;
  const see = lens(space, take);
  const seen = (/** @type {Vector[]} */ points) => points.map(see).filter(({ depth }) => depth > 0);
  /** @param {Vector[]} points @param {string} colour @param {number} side */
  const dots = (points, colour, side, width = side) =>
    seen(points).forEach((spot) => stroke(context, outline(around(spot, side, side), side), colour, width));
  context.putImageData(cloudPicture(space, see), 0, 0);
  stroke(context, polyline(seen(space.path)), SPACE_COLOURS.path, 1.5);
  const [eye, rows] = [shown()?.placed.eye, take.fit?.rows ?? []];
  if (eye) dots([eye], SPACE_COLOURS.path, 5);
  dots(
    Array.from(rows, ({ centre }) => centre),
    SPACE_COLOURS.drawn,
    7,
    1,
  );
  dots(
    Array.from(take.parts, ({ centre }) => centre),
    SPACE_COLOURS.boxed,
    2,
  );
  for (const { key, drawn } of take.fit?.disagreements ?? []) {
    const ends = [drawn, take.parts.find((part) => part.key === key)?.centre].flatMap((end) => (end ? [end] : []));
    if (ends.length > 1) stroke(context, polyline(seen(ends)), COLOURS.danger, 2);
    dots(ends, COLOURS.danger, 7, 2);
  }
  const marks = take.parts.flatMap(({ key, name, centre }) =>
    seen([centre]).map((spot) => ({
      rect: around(spot, 8, 8),
      text: name ?? "",
      colour: COLOURS.target,
      isBold: key === selectedKey(),
    })),
  );
  writeNames(context, marks);
}

export function showSpace() {
  const take = currentTake();
  if (take?.survey && !spaces.has(take.id)) {
    spaces.set(take.id, null);
    void attempt(async () => spaces.set(take.id, await (await ask(`takes/${take.id}/space`)).json())).then(changed);
  }
  if (isDrawDue) return;
  isDrawDue = true;
  requestAnimationFrame(() => {
    isDrawDue = false;
    draw();
  });
}

/** @param {number} right @param {number} down @param {number} factor */
function move(right, down, factor) {
  orbit.turn -= right * TURN_PER_PX;
  orbit.tilt = clamp(orbit.tilt + down * TURN_PER_PX, -1.5, 1.5);
  orbit.zoom = clamp(orbit.zoom * factor, 0.2, 10);
  showSpace();
}

export function listenToSpace() {
  /** @type {Map<number, {x: number, y: number}>} */
  const pointers = new Map();
  canvas.onpointerdown = ({ pointerId, x, y }) => (
    canvas.setPointerCapture(pointerId),
    pointers.set(pointerId, { x, y })
  );
  canvas.onpointerup = canvas.onpointercancel = ({ pointerId }) => pointers.delete(pointerId);
  canvas.onpointermove = ({ pointerId, x, y }) => {
    const before = pointers.get(pointerId);
    if (!before) return;
    const other = [...pointers.values()].find((spot) => spot !== before);
    pointers.set(pointerId, { x, y });
    if (other) move(0, 0, apart({ x, y }, other) / Math.max(1, apart(before, other)));
    else move(x - before.x, y - before.y, 1);
  };
  canvas.onwheel = (event) => (event.preventDefault(), move(0, 0, Math.exp(-event.deltaY / 600)));
  canvas.onkeydown = (event) => {
    const [arrow, factor] = [ARROWS[event.key], { "+": 1.2, "=": 1.2, "-": 1 / 1.2 }[event.key]];
    if (!arrow && !factor) return;
    event.stopPropagation();
    move(KEY_STEP_PX * (arrow?.[0] ?? 0), KEY_STEP_PX * (arrow?.[1] ?? 0), factor ?? 1);
  };
}
