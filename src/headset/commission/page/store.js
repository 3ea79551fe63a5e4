// What the page knows: the server's state, as `views.rs` gives it, and where the engineer is looking.

/** @import {Child} from "../../page/dom.js" */
/** @import {Rect, Spot, Vector} from "../../page/maths.js" */

/**
 * @typedef {[number, number, number, number]} Box x, y, width and height, in the frame's pixels
 * @typedef {{problem: string | null, lacking: string[], coverage: number}} Advice
 * @typedef {{key: number, class: string, name: string | null, proposed_name: string | null, is_proposal: boolean,
 *   centre: Vector}} Part
 * @typedef {{problem: string | null, is_disputed?: boolean, rows: {name: string, centre: Vector, key: number | null}[],
 *   disagreements: {text: string, key: number | null, drawn: Vector | null}[]}} Fit
 * @typedef {{id: number, title: string, purpose: "teach" | "check", failure: string | null,
 *   frames: {count: number, seconds: number, width: number, height: number} | null, surveyed_frames: number,
 *   survey: {tracked: [boolean, number][], suggested: number[], advice: Advice | null} | null,
 *   parts: Part[], fit: Fit | null, replay: {summary: string, states: [string, number][]} | null}} Take
 * @typedef {{text: string, parts: string[], settled_by: string[]}} Finding
 * @typedef {{key: number, notes: string[], close_m: number, confusions: Finding[], gaps: Finding[],
 *   is_decidable: boolean}} Taught
 * @typedef {{is_current: boolean, taught: Taught,
 *   parts: {name: string, class: string, centre: Vector, size: [number, number]}[]}} Pack
 * @typedef {{name: string, unit: string, min: number | null, max: number | null}} Reading
 * @typedef {{text: string, parts: string[], warning: string | null, picture: number | null, reading: Reading | null,
 *   isolation: boolean, removes: string[], refits: string[], advance_when_removed: boolean}} Step
 * @typedef {{title: string, steps: Step[]}} Draft
 * @typedef {{revision: number, folder: string, pack_path: string, limits: Record<string, number>, offers: string[],
 *   has_camera: boolean, film: {seconds: number, has_picture: boolean, advice: Advice | null} | null,
 *   undo: string | null, redo: string | null, task: {stage: string, percent: number} | null,
 *   notice: {id: number, text: string, is_failure: boolean} | null, is_searching: boolean, takes: Take[],
 *   layout: {title: string, in_metres: boolean, parts: {name: string, class: string}[]} | null, pack: Pack | null,
 *   drafts: Draft[], draft_problems: (string | null)[]}} State
 * @typedef {{boxes: {key: number, rect: Box}[], rows: ([number, number] | null)[] | null,
 *   disagreements: ([number, number] | null)[] | null, eye: Vector | null,
 *   overlay: {state: string, candidates: Box[], parts: {name: string, rect: Box, status: string}[]} | null}} Placed
 * @typedef {{take: number, frame: number, picture: ImageBitmap, placed: Placed}} Shown
 */

/**
 * @typedef {{rect: Rect, colour: string, text?: string, isDashed?: boolean, isBold?: boolean, hasDot?: boolean,
 *   hasHandles?: boolean}} Mark
 * @typedef {{marks: Mark[], lines?: {spots: Spot[], colour: string}[], size?: {width: number, height: number}}} Scene
 *   One with a `size` is a drawing, with no frame behind it.
 * @typedef {object} Screen
 * @property {string} name
 * @property {() => boolean} isDone
 * @property {() => Child[]} panel
 * @property {() => Take[]} takes Those that it can show.
 * @property {() => Child} [cover] What stands in the picture's place, if anything.
 * @property {() => Scene} [scene]
 * @property {() => Child[]} [tools]
 * @property {() => {beside: Rect, content: Node} | null} [popover]
 * @property {(spot: Spot) => void} [tap]
 * @property {(path: Spot[], isDone: boolean) => void} [drag] Without it, dragging moves the picture.
 * @property {(spot: Spot) => string} [cursor]
 * @property {(key: string) => boolean} [press] Says whether it used the key.
 * @property {() => void} [cancel] Drops whatever is half done.
 * @property {() => string} [onward] The way on, if "Next" isn't the word.
 * @property {boolean} [hasSpace]
 */

/** @type {State} */
const EMPTY = {
  ...{ revision: 0, folder: "", pack_path: "", limits: {}, offers: [], has_camera: false, film: null },
  ...{ undo: null, redo: null, task: null, notice: null, is_searching: false, takes: [], layout: null, pack: null },
  ...{ drafts: [], draft_problems: [] },
};

export const app = {
  state: EMPTY,
  link: /** @type {"connecting" | "open" | "down" | "barred"} */ ("connecting"),
  /** Why the server won't serve this page. */
  barring: "",
  /** Commands that have no answer yet. */
  unanswered: 0,
  /** Whether typed text is waiting for another try at saving it. */
  isUnsaved: false,
  upload: /** @type {{name: string, percent: number} | null} */ (null),
  screen: /** @type {Screen | null} */ (null),
  chosenTake: 0,
  /** The frame asked for, by recording. @type {Map<number, number>} */
  frames: new Map(),
  /** The frame on show, which may lag behind that. */
  shown: /** @type {Shown | null} */ (null),
};

const events = new EventTarget();
let isDue = false;

/** Has the page brought up to date, once for any number of changes. */
export function changed() {
  if (isDue) return;
  isDue = true;
  queueMicrotask(() => {
    isDue = false;
    events.dispatchEvent(new Event("change"));
  });
}

/** @param {() => void} listener */
export const onChange = (listener) => events.addEventListener("change", listener);

/** @returns {Take | undefined} */
export function currentTake() {
  const takes = app.screen?.takes().filter((take) => take.frames) ?? [];
  return takes.find(({ id }) => id === app.chosenTake) ?? takes[0];
}

/** @param {Take} take */
export const frameOf = (take) => app.frames.get(take.id) ?? take.survey?.suggested[0] ?? 0;

/** The frame on show, if it is of the current recording. */
export const shown = () => (app.shown?.take === currentTake()?.id ? app.shown : null);

export const lessons = () => app.state.takes.filter(({ purpose }) => purpose === "teach");

/** @param {Take | undefined} take */
export const namedParts = (take) => take?.parts.filter(({ name }) => name) ?? [];

/** @param {Box} box @returns {Rect} */
export const asRect = ([x, y, width, height]) => ({ x, y, width, height });

/** Each part in the frame on show, with its box. */
export function boxedParts() {
  const parts = new Map(currentTake()?.parts.map((part) => [part.key, part]));
  return (shown()?.placed.boxes ?? []).flatMap(({ key, rect }) => {
    const part = parts.get(key);
    return part ? [{ part, rect: asRect(rect) }] : [];
  });
}
