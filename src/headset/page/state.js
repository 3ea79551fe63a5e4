// What the page knows. Modules change it, then call `changed`.

/** @import {Hello, Job, Overlay, Target} from "./wire.js" */

/**
 * @typedef {{overlay: Overlay, picture: ImageBitmap | null, bornAt: number, isAlone: boolean}} Frame
 *   `bornAt` is when it was published, on this page's clock; `isAlone` is whether a silence came before it.
 * @typedef {{kicker: string, title: string, place: string, text: string, buttons: () => HTMLButtonElement[]}} Task
 *   An alignment, which takes over the panel and the bar.
 * @typedef {"camera" | "glasses" | "xr"} Mode
 */

/** Leaves time, within 250 ms, for the timer to fire and the display to show the result. */
export const FRESH_FOR_MS = 190;

export const state = {
  link: /** @type {"connecting" | "open" | "down" | "unpaired" | "outdated"} */ ("connecting"),
  hello: /** @type {Hello | null} */ (null),
  turn: 0,
  job: /** @type {Job | null} */ (null),
  frame: /** @type {Frame | null} */ (null),
  /** The pack of the job, or else of the machine last named. */
  pack: 0,
  /** A part that the wearer asked for, outside any step. */
  sought: /** @type {Target | null} */ (null),
  task: /** @type {Task | null} */ (null),
  mode: /** @type {Mode} */ ("camera"),
};

const events = new EventTarget();

/** @param {"content" | "frame"} what */
export const changed = (what) => void events.dispatchEvent(new Event(what));

/** @param {"content" | "frame"} what @param {() => void} listener */
export const onChange = (what, listener) => events.addEventListener(what, listener);

/** The newest frame, unless it is too old to show. Everything that draws a name goes through here. */
export function freshFrame() {
  const { frame } = state;
  return frame && state.link === "open" && performance.now() - frame.bornAt < FRESH_FOR_MS ? frame : null;
}

export const isJobOpen = () => ["paused", "working", "review"].includes(state.job?.phase ?? "");

/** The parts of the machine in hand, each with its number. */
export const ownParts = () =>
  (state.hello?.parts ?? []).map((entry, part) => ({ ...entry, part })).filter(({ pack }) => pack === state.pack);

/** Changes whenever part numbers, or the machine in hand, may have. */
export const packKey = () => JSON.stringify([state.hello?.packs, state.pack]);

/** A machine's name, where there are several to tell apart. @param {number} pack */
export const machineName = (pack) => (state.hello && state.hello.packs.length > 1 ? state.hello.packs[pack].name : "");

/** @param {number} pack */
export function turnTo(pack) {
  if (pack === state.pack) return;
  Object.assign(state, { pack, sought: null });
  changed("content");
}

export const targets = () => state.job?.step?.targets ?? (state.sought ? [state.sought] : []);

/** Which way things stand, for the status line. */
export function condition() {
  const frame = freshFrame();
  if (state.link !== "open") return state.link;
  // A stalled camera is reported as lost, a few times a second.
  if (!frame || (frame.isAlone && frame.overlay.state === "lost")) return "stale";
  if (state.job?.names_hidden) return "hidden";
  return state.hello?.parts.length === 0 && frame.overlay.state === "searching" ? "untaught" : frame.overlay.state;
}
