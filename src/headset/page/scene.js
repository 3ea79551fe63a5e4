// Draws what a mode has projected: the target, its look-alikes, names, and arrows to what is out of view.

/** @import {Wish} from "./labels.js" */
/** @import {Rect, Spot} from "./maths.js" */
/** @import {Caption, Context} from "./paint.js" */
/** @import {Finding, Status} from "./wire.js" */
import { placeLabels } from "./labels.js";
import { around, centreOf, clamp, contains, grown, hull, overlap } from "./maths.js";
import { arrow, COLOURS, crossedOut, measure, outline, stroke, write } from "./paint.js";
import { isJobOpen, machineName, state, targets } from "./state.js";

/**
 * @typedef {{part: number, rect: Rect, status: Status}} Mark
 * @typedef {object} Scene Everything is in the canvas's pixels.
 * @property {Mark[]} marks
 * @property {((part: number) => Spot) | null} locate where any part is, even out of view
 * @property {Rect[]} candidates
 * @property {Finding[]} findings
 * @property {{pack: number, rect: Rect}[]} [otherMachines] those in view whose parts aren't being named
 * @property {Spot | null} lookTowards
 * @property {Rect} field where there is room to draw
 * @property {Rect[]} taken what covers some of that
 * @property {number} remPx
 * @property {boolean} isSeeThrough
 * @typedef {{key: string, box: Rect, caption: Caption, isUrgent: boolean}} Name
 */

/** Nobody reads more names than this at once; those nearest the middle are kept. */
const MAX_NAMES = 80;
/** @type {Record<Status, string>} */
const NOTES = { present: "", unseen: "", missing: " missing", removed: " removed" };

/** @param {Context} context @param {Scene} scene */
export function drawScene(context, scene) {
  const { field } = scene;
  const isNaming = !state.job?.names_hidden;
  const marks = isNaming ? scene.marks.filter(({ rect }) => contains(field, centreOf(rect))) : [];
  context.save();
  context.clip(outline(field, 0));
  const taken = [...scene.taken];
  const names = [
    ...drawMarks(context, scene, marks),
    ...drawDoubt(context, scene, taken),
    ...drawFindings(context, scene),
    ...drawOtherMachines(context, scene),
  ];
  if (isNaming) pointToTargets(context, scene, marks, taken);
  /** @type {Wish[]} */
  const wishes = names.map((name) => ({ ...name, ...measure(context, name.caption, 0.9 * field.width) }));
  placeLabels(
    wishes,
    marks.map(({ rect }) => rect),
    taken,
    field,
  ).forEach((place, index) => {
    if (!place) return;
    const { caption } = names[index];
    context.fillStyle = caption.edge;
    context.fill(outline(place.stem, 0));
    write(context, caption, place.label, place.isTurned);
  });
  context.restore();
}

/** @param {Scene} scene @param {string} text @param {string} colour @returns {Caption} */
const caption = (scene, text, colour, size = 0.8) => ({
  text,
  sizePx: size * scene.remPx,
  ink: colour,
  ground: "#000d",
  edge: colour,
});

/** @param {Scene} scene @param {string} text @returns {Caption} */
function targetCaption(scene, text) {
  const plain = caption(scene, text, COLOURS.target, targets().length > 1 ? 1 : 1.3);
  return scene.isSeeThrough ? plain : { ...plain, ink: "#000", ground: COLOURS.target };
}

/** With a target, only it and what is missing are named. @param {Context} context @param {Scene} scene @param {Mark[]} marks */
function drawMarks(context, scene, marks) {
  const [parts, wanted, line] = [state.hello?.parts ?? [], targets(), scene.remPx / 16];
  const isTarget = (/** @type {Mark} */ mark) => wanted.some(({ part }) => part === mark.part);
  const middle = centreOf(scene.field);
  const rank = (/** @type {Mark} */ { status, rect }) =>
    NOTES[status] ? 0 : Math.hypot(centreOf(rect).x - middle.x, centreOf(rect).y - middle.y);
  const others = marks.filter((mark) => !isTarget(mark));
  /** @type {(mark: Mark, caption: Caption, isUrgent: boolean) => Name} */
  const name = ({ part, rect }, caption, isUrgent) => ({ key: `${part} ${isUrgent}`, box: rect, caption, isUrgent });
  const text = (/** @type {Mark} */ { part, status }) => parts[part].id + NOTES[status];

  const named = others.filter(({ status }) => wanted.length === 0 || NOTES[status]).sort((a, b) => rank(a) - rank(b));
  const isLookAlike = (/** @type {Mark} */ { part, status }) =>
    !NOTES[status] && wanted.some((target) => target.class === parts[part].class);
  dimAround(context, scene, marks.filter(isTarget), others.filter(isLookAlike));
  const otherNames = named.slice(0, MAX_NAMES).map((mark) => {
    const colour = { present: COLOURS.plain, unseen: COLOURS.faint, missing: COLOURS.danger, removed: COLOURS.good }[
      mark.status
    ];
    stroke(context, outline(mark.rect), colour, line, mark.status === "present" ? [] : [3 * line, 3 * line]);
    if (mark.status === "missing") stroke(context, crossedOut(mark.rect), colour, 1.5 * line);
    return name(mark, caption(scene, text(mark), colour), NOTES[mark.status] !== "");
  });
  const targetNames = marks.filter(isTarget).map((mark) => {
    const dashes = mark.status === "present" ? [] : [5 * line, 3 * line];
    stroke(context, outline(grown(mark.rect, 1.5 * line), 3 * line), COLOURS.target, 3 * line, dashes);
    if (mark.status === "missing") stroke(context, crossedOut(mark.rect), COLOURS.danger, 2 * line);
    return name(mark, targetCaption(scene, text(mark)), true);
  });
  return [...targetNames, ...otherNames];
}

/**
 * With no target in view nothing is dimmed, or a look-alike that has no mark would stand out in its place.
 * @param {Context} context @param {Scene} scene @param {Mark[]} wanted @param {Mark[]} lookAlikes
 */
function dimAround(context, { field, remPx, isSeeThrough }, wanted, lookAlikes) {
  if (wanted.length === 0) return;
  if (isSeeThrough)
    return lookAlikes.forEach(({ rect }) => stroke(context, outline(grown(rect, -remPx / 16)), "#3c4654", remPx / 16));
  context.save();
  for (const { rect } of wanted) {
    const elsewhere = outline(field, 0);
    elsewhere.addPath(outline(rect));
    context.clip(elsewhere, "evenodd");
  }
  const shade = new Path2D();
  lookAlikes.forEach(({ rect }) => shade.addPath(outline(rect)));
  context.fillStyle = "#0006";
  [outline(field, 0), shade].forEach((path) => context.fill(path));
  context.restore();
}

/** Look-alikes that can't be told apart are shown as one group. @param {Context} context @param {Scene} scene @param {Rect[]} taken */
function drawDoubt(context, scene, taken) {
  const [{ candidates, lookTowards, field, remPx }, line] = [scene, scene.remPx / 16];
  /** @type {Name[]} */
  const names = [];
  candidates.forEach((rect) => stroke(context, outline(rect), COLOURS.unsure, line, [3 * line, 3 * line]));
  if (lookTowards && contains(grown(field, -remPx), lookTowards)) {
    const box = around(lookTowards, 2 * remPx, 2 * remPx);
    stroke(context, outline(box, remPx), COLOURS.unsure, 2.5 * line);
    names.push({ key: "look", box, caption: caption(scene, "Look here", COLOURS.unsure, 1), isUrgent: true });
  } else if (lookTowards) {
    point(context, scene, lookTowards, caption(scene, "Look this way", COLOURS.unsure, 1), taken);
  }
  if (candidates.length > 1) {
    const box = grown(hull(candidates), 4 * line);
    stroke(context, outline(box, 6 * line), COLOURS.unsure, 2 * line, [8 * line, 5 * line]);
    names.push({
      key: "group",
      box,
      caption: caption(scene, `${candidates.length} parts, not yet named`, COLOURS.unsure, 0.9),
      isUrgent: true,
    });
  }
  return names;
}

/** @param {Context} context @param {Scene} scene */
function drawOtherMachines(context, scene) {
  const line = scene.remPx / 16;
  return (scene.otherMachines ?? []).map(({ pack, rect }, index) => {
    const box = grown(rect, 4 * line);
    stroke(context, outline(box, 6 * line), COLOURS.faint, 2 * line, [8 * line, 5 * line]);
    const advice = isJobOpen() ? "not named during this job" : "face it to see its names";
    const words = `${pack === state.pack ? "Another unit" : machineName(pack)}: ${advice}`;
    return { key: `machine ${index}`, box, caption: caption(scene, words, COLOURS.plain, 0.9), isUrgent: true };
  });
}

/** Repeated things that nobody taught, with one caption for each kind. @param {Context} context @param {Scene} scene */
function drawFindings(context, scene) {
  const [findings, line] = [targets().length > 0 ? [] : scene.findings, scene.remPx / 16];
  findings.forEach(({ rect }) => stroke(context, outline(rect), COLOURS.faint, line, [line, 3 * line]));
  const firsts = findings.filter(({ group }, index) => findings[index - 1]?.group !== group);
  return firsts.map(({ group, count, name, rect }) => {
    const words = name ? `${count} × ${name}?` : `${count} of these${scene.locate ? ", not in the layout" : ""}`;
    return {
      key: `group ${group}`,
      box: rect,
      caption: caption(scene, `${words} (#${group})`, COLOURS.faint),
      isUrgent: true,
    };
  });
}

/** @param {Context} context @param {Scene} scene @param {Mark[]} marks @param {Rect[]} taken */
function pointToTargets(context, scene, marks, taken) {
  const { locate, field } = scene;
  if (!locate) return;
  const unmarked = targets().filter((target) => !marks.some(({ part }) => part === target.part));
  const hidden = unmarked.filter(({ part }) => contains(grown(field, -scene.remPx), locate(part)));
  if (hidden.length > 0) {
    const note = caption(
      scene,
      `Can't see ${hidden.map(({ id }) => id).join(", ")} from here. Move round.`,
      COLOURS.plain,
      0.95,
    );
    const { width, height } = measure(context, note, 0.95 * field.width);
    taken.push(around({ x: centreOf(field).x, y: field.y + height }, width, height));
    write(context, note, taken[taken.length - 1]);
  }
  for (const target of unmarked.filter((target) => !hidden.includes(target))) {
    // Worded as a direction, so that it can't be taken for the name of the part beneath it.
    point(context, scene, locate(target.part), caption(scene, `To ${target.id}`, COLOURS.target, 1.2), taken);
  }
}

/**
 * An arrow at the field's edge, towards a spot beyond it.
 * @param {Context} context @param {Scene} scene @param {Spot} spot @param {Caption} words @param {Rect[]} taken
 */
function point(context, { field, remPx, taken: covered }, spot, words, taken) {
  const floor = Math.min(field.y + field.height, ...covered.map(({ y }) => y));
  const room = grown({ ...field, height: floor - field.y }, -0.5 * remPx);
  const [middle, size] = [centreOf(room), 2.6 * remPx];
  const heading = Math.atan2(spot.y - middle.y, spot.x - middle.x);
  const [cos, sin] = [Math.cos(heading), Math.sin(heading)];
  const toEdge = (/** @type {number} */ width, /** @type {number} */ height) =>
    Math.min(width / Math.abs(cos), height / Math.abs(sin)) / 2;
  const along = (/** @type {number} */ reach) => ({ x: middle.x + reach * cos, y: middle.y + reach * sin });
  const { width, height } = measure(context, words, 0.7 * room.width);
  const reach = toEdge(room.width, room.height);
  const { x, y } = along(reach - 1.15 * size - toEdge(width, height));
  const label = around({ x: clamp(x, room.x + width / 2, room.x + room.width - width / 2), y }, width, height);
  if (taken.some((other) => overlap(other, label))) return;
  taken.push(label, around(along(reach - size / 2), size, size));
  arrow(context, along(reach), heading, size, words.edge);
  write(context, words, label);
}
