// Joins the parts of the page: the mode, the menu, and when to draw.

/** @import {Mode} from "./state.js" */
import { drawCameraView } from "./camera-view.js";
import { askIfAsset, askToAbandon, choices } from "./dialogs.js";
import { button, byId, present, remPx } from "./dom.js";
import { alignEye, drawGlassesView, leaveGlasses, prepareGlasses } from "./glasses-view.js";
import { connect, options } from "./link.js";
import { fitText, showScreen, showStatus } from "./panel.js";
import { closeSheet, listenToKeys, openSheet, toast } from "./sheets.js";
import { changed, condition, FRESH_FOR_MS, freshFrame, onChange, state } from "./state.js";
import { alignXr, enterXr } from "./xr-view.js";

const canvas = /** @type {HTMLCanvasElement} */ (byId("canvas"));
const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
let [isDrawDue, expiry, hasXr] = [false, 0, false];
/** @type {(() => Promise<void>) | null} */
let leaveXr = null;

function draw() {
  showStatus();
  const stage = canvas.getBoundingClientRect();
  const [width, height] = [stage.width, stage.height].map((side) => Math.round(side * devicePixelRatio));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  context.reset();
  // A hidden page isn't redrawn, and would come back showing old names.
  if (document.hidden) return;
  context.scale(devicePixelRatio, devicePixelRatio);
  const [field, status] = ["field", "status"].map((id) => {
    const { x, y, width, height } = byId(id).getBoundingClientRect();
    return { x: x - stage.x, y: y - stage.y, width, height };
  });
  const surface = { field, taken: [status], remPx: remPx() };
  if (state.mode === "camera") drawCameraView(context, surface);
  if (state.mode === "glasses") drawGlassesView(context, surface);
  // Prediction moves the names between overlays.
  if (state.mode === "glasses" && freshFrame()) drawSoon();
}

function drawSoon() {
  // The page gets no animation frames during an immersive session.
  if (state.mode === "xr") showStatus();
  if (isDrawDue) return;
  isDrawDue = true;
  requestAnimationFrame(() => {
    isDrawDue = false;
    draw();
  });
}

/** Wipes the canvas as the newest frame goes stale, whether or not anything else happens. */
function armExpiry() {
  clearTimeout(expiry);
  const leftMs = (state.frame?.bornAt ?? 0) + FRESH_FOR_MS - performance.now();
  expiry = window.setTimeout(() => (freshFrame() ? armExpiry() : draw()), Math.ceil(leftMs));
}

/** @param {Mode} mode */
function setMode(mode) {
  if (state.mode === "glasses") leaveGlasses();
  state.mode = document.body.className = mode;
  if (mode !== "xr") localStorage.setItem("mode", mode);
  connect();
  changed("content");
}

async function startXr() {
  const before = state.mode;
  setMode("xr");
  try {
    leaveXr = await enterXr(() => setMode(before));
  } catch (error) {
    setMode(before);
    toast(`AR didn't start: ${error instanceof Error ? error.message : error}`);
  }
}

function openMenu() {
  const { mode, job, hello } = state;
  /** @param {string} label @param {() => unknown} action */
  const item = (label, action) =>
    button(label, () => {
      closeSheet();
      action();
    });
  const partCount = hello?.parts.length ?? 0;
  const items = [
    hello?.role === "wearer" && job?.step && condition() === "elsewhere" && item("This is it", () => askIfAsset(job)),
    mode === "glasses" && item("Camera view", () => setMode("camera")),
    mode === "glasses" && partCount > 0 && item("Align eye", alignEye),
    mode === "camera" && item("See-through glasses", () => setMode("glasses")),
    mode !== "xr" && hasXr && partCount >= 4 && item("Enter AR", startXr),
    mode === "xr" && item("Align again", alignXr),
    mode === "xr" && item("Leave AR", () => leaveXr?.()),
    mode !== "xr" &&
      document.fullscreenEnabled &&
      !document.fullscreenElement &&
      item("Full screen", () => document.documentElement.requestFullscreen()),
    hello?.role === "wearer" &&
      job &&
      !["signed", "abandoned"].includes(job.phase) &&
      item("Abandon job", askToAbandon),
  ];
  openSheet("Menu", [choices(present(items))], [], "Close");
}

onChange("frame", () => {
  armExpiry();
  drawSoon();
});
onChange("content", () => {
  if (state.mode === "glasses") prepareGlasses();
  showScreen(openMenu);
  drawSoon();
});
addEventListener("resize", () => {
  if (state.mode === "glasses") prepareGlasses();
  fitText();
  drawSoon();
});
document.addEventListener("visibilitychange", draw);
// Scanning a new code changes only the fragment.
addEventListener("hashchange", () => location.reload());
listenToKeys(openMenu);
setMode((options.get("mode") ?? localStorage.getItem("mode")) === "glasses" ? "glasses" : "camera");
void navigator.xr?.isSessionSupported("immersive-ar").then((isSupported) => (hasXr = isSupported));
