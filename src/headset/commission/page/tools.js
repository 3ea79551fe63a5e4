// Drawing, correcting and naming boxes on the picture.

/** @import {Child} from "../../page/dom.js" */
/** @import {Rect, Spot} from "../../page/maths.js" */
/** @import {Mark, Part, Scene} from "./store.js" */
import { element, paragraph } from "../../page/dom.js";
import { around, best, contains, hull } from "../../page/maths.js";
import { COLOURS } from "../../page/paint.js";
import { send } from "./api.js";
import { apart, hit } from "./gestures.js";
import { kindColours, kinds } from "./marks.js";
import { app, boxedParts, changed, currentTake, shown } from "./store.js";
import { pause } from "./timeline.js";
import {
  attempt,
  button,
  counted,
  field,
  focusSoon,
  group,
  icon,
  primary,
  reason,
  sentence,
  textInput,
  toast,
} from "./ui.js";
import { corners, scale } from "./viewer.js";

/** How near a corner a drag must start to resize the box. */
const GRIP_PX = 11;
/** A smaller box, in the frame's pixels, is a slip. */
const MIN_SIDE_PX = 3;

/**
 * What is half done. A box or a row belongs to the frame that it was drawn on.
 * @typedef {{take: number, frame: number}} Place
 * @typedef {{type: "box", place: Place, rect: Rect, isDrawn: boolean}
 *   | {type: "row", place: Place, path: Spot[], keys: number[] | null}
 *   | {type: "part", key: number, rect?: Rect}} Work
 */
/** @type {Work | null} */
let work = null;
let tool = /** @type {"box" | "row"} */ ("box");
/** What is typed in the popover. The kind stays for the next box. */
const typed = { kind: "", name: "", error: "" };

/** @param {typeof tool} chosen */
export function chooseTool(chosen) {
  [tool, work] = [chosen, null];
  changed();
}

export const currentTool = () => tool;

/** @param {Work} begun @param {string} [focus] the id of a field */
function begin(begun, focus) {
  [work, typed.error] = [begun, ""];
  changed();

  if (focus) focusSoon(focus);
}

/** @param {Part} part */
export function selectPart(part, wantsFocus = false) {
  Object.assign(typed, { kind: part.class, name: part.name ?? part.proposed_name ?? "" });
  begin({ type: "part", key: part.key }, wantsFocus ? "part-name" : undefined);
}

export const selectedKey = () => (work?.type === "part" ? work.key : null);
const selected = () => boxedParts().find(({ part }) => part.key === selectedKey());

/** The work, unless the frame has moved on from it. */
function workHere() {
  const frame = shown();
  return work?.type === "part" || (work?.place.take === frame?.take && work?.place.frame === frame?.frame)
    ? work
    : null;
}

/** @param {Spot} a @param {Spot} b */
const spanned = (a, b) => hull([around(a, 0, 0), around(b, 0, 0)]);
/** @param {Rect} rect */
const asBox = ({ x, y, width, height }) => [x, y, width, height];
/** A pixel's own coordinates are those of its centre. @param {Spot[]} path */
const asStroke = (path) => path.map(({ x, y }) => [x - 0.5, y - 0.5]);

/** The selected box as a drag leaves it, if the drag took hold of it. @param {Spot} from @param {Spot} to */
function reshaped(from, to) {
  const rect = selected()?.rect;
  if (!rect || tool === "row") return null;
  const all = corners(rect);
  const nearest = best(all, (corner) => -apart(corner, from)) ?? all[0];
  const reach = contains(rect, from) ? Math.min(GRIP_PX / scale(), rect.width / 2, rect.height / 2) : GRIP_PX / scale();
  const shifted = (/** @type {Spot} */ { x, y }) => ({ x: x + to.x - from.x, y: y + to.y - from.y });
  if (apart(nearest, from) < reach) return spanned(all[3 - all.indexOf(nearest)], shifted(nearest));
  return contains(rect, from) ? { ...rect, ...shifted(rect) } : null;
}

/** @param {Spot[]} path @param {boolean} isDone */
function drag(path, isDone) {
  const frame = shown();
  if (!frame || !currentTake()?.survey) return;
  const [place, from, to] = [{ take: frame.take, frame: frame.frame }, path[0], path[path.length - 1]];
  const [moved, rect] = [reshaped(from, to), spanned(from, to)];
  pause();
  if (moved && work?.type === "part") {
    const held = Object.assign(work, { rect: moved });
    const correct = () => send("correct", { ...place, key: held.key, rect: asBox(moved) });
    if (isDone) void attempt(correct).then(() => (Object.assign(held, { rect: undefined }), changed()));
  } else if (tool === "row") {
    work = { type: "row", place, path, keys: null };
    if (isDone) void attempt(() => crossRow(place, path));
  } else if (isDone && Math.min(rect.width, rect.height) < MIN_SIDE_PX) {
    work = null;
  } else {
    typed.name = "";
    begin({ type: "box", place, rect, isDrawn: isDone }, isDone ? "part-kind" : undefined);
  }
}

/** @param {Place} place @param {Spot[]} path */
async function crossRow(place, path) {
  const keys = await send("cross", { ...place, stroke: asStroke(path) });
  typed.name = "";
  if (keys.length > 0) return begin({ type: "row", place, path, keys }, "row-names");
  chooseTool("row");
  toast("That line crosses no box. Drag through the middle of the row's boxes.");
}

/** @param {Child[]} body @param {string} label @param {() => Promise<unknown>} action @param {Child[]} others */
function form(body, label, action, ...others) {
  const sent = work;
  const onsubmit = async (/** @type {Event} */ event) => {
    event.preventDefault();
    try {
      await action();
      if (work === sent) work = null;
    } catch (error) {
      typed.error = sentence(reason(error));
    }
    changed();
  };
  const submit = primary(label, () => null, { type: "submit", disabled: app.unanswered > 0 && sent?.type !== "part" });
  const error = typed.error && element("p", { className: "error", role: "alert" }, typed.error);
  return element("form", { id: `${sent?.type}-form`, onsubmit }, ...body, error, group("actions", ...others, submit));
}

/** A name from the layout brings its kind. */
function partFields() {
  const drawn = app.state.layout?.parts ?? [];
  const setName = (/** @type {string} */ name) => {
    Object.assign(typed, { name, kind: typed.kind || (drawn.find((part) => part.name === name)?.class ?? "") });
    changed();
  };
  const kind = textInput("part-kind", typed.kind, (kind) => (typed.kind = kind), { placeholder: "such as breaker" });
  const name = textInput("part-name", typed.name, setName, { placeholder: "now or later" });
  /** @param {HTMLInputElement} input @param {string[]} values */
  const suggest = (input, values) => {
    input.setAttribute("list", `${input.id}s`);
    return element(
      "datalist",
      { id: `${input.id}s` },
      ...Array.from(new Set(values), (value) => element("option", { value })),
    );
  };
  const lists = [
    suggest(kind, [...kinds(), ...drawn.map((part) => part.class)]),
    suggest(
      name,
      drawn.map((part) => part.name),
    ),
  ];
  return [group("pair", field("Kind", kind), field("Name", name)), ...lists];
}

async function deleteSelected() {
  const key = selectedKey();
  work = null;
  await send("delete", { take: currentTake()?.id, key });
}

function popover() {
  const [here, chosen, cancel] = [workHere(), selected(), button("Cancel", () => chooseTool(tool))];
  if (here?.type === "box" && here.isDrawn) {
    const draw = () => send("draw", { ...here.place, rect: asBox(here.rect), class: typed.kind, name: typed.name });
    return { beside: here.rect, content: form(partFields(), "Add part", draw, cancel) };
  } else if (here?.type === "row" && here.keys) {
    const count = here.keys.length;
    const placeholder = count > 1 ? `such as Q1..Q${count}` : "such as Q1";
    const names = textInput("row-names", typed.name, (names) => (typed.name = names), { placeholder });
    const body = [
      field(`Names of ${counted(count, "part")}, as numbered`, names),
      paragraph("quiet", "Ranges and lists: A1, B1..B4"),
    ];
    const name = () => send("name_row", { ...here.place, stroke: asStroke(here.path), names: typed.name });
    const crossed = boxedParts().filter(({ part }) => here.keys?.includes(part.key));
    return {
      beside: hull([around(here.path[0], 0, 0), ...crossed.map(({ rect }) => rect)]),
      content: form(body, "Name them", name, cancel),
    };
  } else if (here?.type === "part" && chosen && !here.rect) {
    const { key, is_proposal } = chosen.part;
    const describe = () => send("describe", { take: currentTake()?.id, key, class: typed.kind, name: typed.name });
    const remove = button(is_proposal ? "Not a part" : "Delete", deleteSelected, { className: "danger" });
    return { beside: chosen.rect, content: form(partFields(), is_proposal ? "Accept" : "Save", describe, remove) };
  }
  return null;
}

/** @returns {Scene} */
function scene() {
  const [here, colourOf] = [workHere(), kindColours()];
  const marks = boxedParts().map(
    /** @returns {Mark} */ ({ part, rect }) => {
      const text = part.name ?? (part.proposed_name ? `${part.proposed_name}?` : "");
      const [mark, bold] = [
        { rect, text, colour: colourOf(part.class), isDashed: part.is_proposal, hasDot: !text },
        { colour: COLOURS.target, isBold: true },
      ];
      const number = here?.type === "row" && here.keys ? here.keys.indexOf(part.key) + 1 : 0;
      if (here?.type === "part" && here.key === part.key)
        return { ...mark, ...bold, rect: here.rect ?? rect, hasHandles: true };
      return number > 0 ? { ...mark, ...bold, isDashed: false, hasDot: false, text: String(number) } : mark;
    },
  );
  if (here?.type === "box") marks.push({ rect: here.rect, colour: COLOURS.target, isBold: true });
  return { marks, lines: here?.type === "row" && !here.keys ? [{ spots: here.path, colour: COLOURS.target }] : [] };
}

/** @param {string} key */
function press(key) {
  const [parts, chosen] = [boxedParts().map(({ part }) => part), selected()?.part];
  if (key === "b" || key === "r") chooseTool(key === "b" ? "box" : "row");
  else if (chosen && ["Delete", "Backspace"].includes(key)) void attempt(deleteSelected);
  else if (chosen && key === "Enter") selectPart(chosen, true);
  else if (parts.length > 0 && (key === "," || key === ".")) {
    selectPart(
      parts[
        ((chosen ? parts.indexOf(chosen) : -1) + (key === "." ? 1 : parts.length - 1) + parts.length) % parts.length
      ],
    );
  } else return false;
  return true;
}

/** What a screen needs in order to label. */
export const labelling = {
  drag,
  popover,
  scene,
  press,
  cancel: () => void (work = null),
  /** @param {Spot} spot */
  tap(spot) {
    const part = hit(boxedParts(), spot)?.part;
    if (part) selectPart(part, !part.is_proposal && matchMedia("(pointer: fine)").matches);
    else work = null;
  },
  cursor: (/** @type {Spot} */ spot) => (reshaped(spot, spot) ? "move" : "crosshair"),
  tools: () => [
    group(
      "segmented",
      button([icon("box"), "Draw a box"], () => chooseTool("box"), { ariaPressed: String(tool === "box"), title: "B" }),
      button([icon("row"), "Name a row"], () => chooseTool("row"), { ariaPressed: String(tool === "row"), title: "R" }),
    ),
  ],
};
