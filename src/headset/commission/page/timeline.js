// Moving through a recording: scrubbing, playing, and jumping to the frames that are worth labelling.

/** @import {Take} from "./store.js" */
import { element } from "../../page/dom.js";
import { clamp } from "../../page/maths.js";
import { app, changed, currentTake, frameOf } from "./store.js";
import { button, clock, controlOf, group, iconButton } from "./ui.js";

const TICK_MS = 33;
let player = 0;

/** @param {Take} take @param {number} frame */
function setFrame(take, frame) {
  app.frames.set(take.id, clamp(Math.round(frame), 0, (take.frames?.count ?? 1) - 1));
  changed();
}

export function pause() {
  clearInterval(player);
  player = 0;
  changed();
}

/** @param {Take} take @param {number} frame */
export function seek(take, frame) {
  pause();
  setFrame(take, frame);
}

/** @param {Take} take */
export function play(take) {
  const { count = 1, seconds = 1 } = take.frames ?? {};
  const [first, start] = [frameOf(take) < count - 1 ? frameOf(take) : 0, performance.now()];
  pause();
  player = window.setInterval(() => {
    setFrame(take, first + ((performance.now() - start) * count) / (1000 * Math.max(seconds, 0.1)));
    if (frameOf(take) === count - 1 || currentTake()?.id !== take.id) pause();
  }, TICK_MS);
}

/** @param {Take} take */
const suggested = (take) => [...(take.survey?.suggested ?? [])].sort((a, b) => a - b);

/** Goes round from the last to the first. @param {Take} take @param {number} direction */
function jump(take, direction) {
  const frames = direction > 0 ? suggested(take) : suggested(take).reverse();
  seek(take, frames.find((frame) => direction * (frame - frameOf(take)) > 0) ?? frames[0] ?? frameOf(take));
}

/** Says whether it used the key. @param {KeyboardEvent} event */
export function pressOnTimeline({ key, shiftKey }) {
  const take = currentTake();
  if (!take) return false;
  const step = shiftKey ? 15 : 1;
  if (key === "ArrowLeft" || key === "ArrowRight") seek(take, frameOf(take) + (key === "ArrowLeft" ? -step : step));
  else if (key === "PageUp" || key === "PageDown") jump(take, key === "PageUp" ? -1 : 1);
  else if (key === "p") player ? pause() : play(take);
  else return false;
  return true;
}

export function timeline(showsReplay = false) {
  const take = currentTake();
  if (!take?.frames) return [];
  const [{ count, seconds }, frame] = [take.frames, frameOf(take)];
  const tracking = take.survey?.tracked.map(([isTracked, length]) => [isTracked ? "tracked" : "lost", length]);
  const stretches = ((showsReplay ? take.replay?.states : null) ?? tracking ?? []).map(([state, length]) => {
    const stretch = element("i", { className: String(state) });
    stretch.style.flexGrow = String(length);
    return stretch;
  });
  const dots = suggested(take).map((at, index) => {
    const label = `Suggested frame ${index + 1}`;
    const dot = button("", () => seek(take, at), {
      ariaLabel: label,
      title: label,
      ariaCurrent: String(at === frame),
      tabIndex: -1,
    });
    dot.style.left = `${(100 * at) / Math.max(1, count - 1)}%`;
    return dot;
  });
  const slider = element("input", {
    ...{ type: "range", max: String(count - 1), value: String(frame), ariaLabel: "Frame" },
    oninput: (event) => seek(take, Number(controlOf(event).value)),
  });
  return [
    player ? iconButton("pause", "Pause", pause) : iconButton("play", "Play", () => play(take)),
    group("track", group("stretches", ...stretches), slider, group("dots", ...dots)),
    element("span", { className: "time" }, `${clock((seconds * frame) / Math.max(1, count - 1))} / ${clock(seconds)}`),
    dots.length > 0 && iconButton("previous", "Previous suggested frame", () => jump(take, -1)),
    dots.length > 0 && iconButton("next", "Next suggested frame", () => jump(take, 1)),
  ];
}
