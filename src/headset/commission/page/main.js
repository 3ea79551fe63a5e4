// Joins the screens: the way through them, the frame round them, and the keys that work everywhere.

/** @import {Screen} from "./store.js" */
import { byId, element, paragraph } from "../../page/dom.js";
import { follow, send } from "./api.js";
import { exporting } from "./export.js";
import { cancelGesture, listenToGestures } from "./gestures.js";
import { label } from "./label.js";
import { layout, openLayout } from "./layout.js";
import { procedure } from "./procedure.js";
import { openFile, scan } from "./scan.js";
import { listenToSpace, showSpace } from "./space.js";
import { app, boxedParts, changed, currentTake, onChange } from "./store.js";
import { pause, pressOnTimeline, timeline } from "./timeline.js";
import { train } from "./train.js";
import {
  attempt,
  dialog,
  group,
  guide,
  icon,
  iconButton,
  isTextField,
  meter,
  patch,
  select,
  showDialog,
  toast,
} from "./ui.js";
import { moveView, showViewer, view, zoomTo } from "./viewer.js";

const SCREENS = Object.entries({ scan, label, layout, train, procedure, export: exporting });
const ZOOM_STEP = 1.4;
const KEYS = [
  ["← →", "The frame before or after; with Shift, 15 frames"],
  ["Page Up, Page Down", "The suggested frames"],
  ["P", "Play or pause"],
  ["H", "Hide the marks, to read what is under them"],
  ["B, R", "Draw a box, or name a row"],
  ["Comma, full stop", "Select the part before or after; Enter names it, and Delete removes it"],
  ["Space", "On the picture, a pen: the arrows move it, Space starts and ends a drag, and Enter taps"],
  ["+ −", "Zoom, as do the wheel and two fingers; the right button drags the picture"],
  ["Ctrl+Z, Ctrl+Shift+Z", "Undo and redo"],
  ["Escape", "Cancel"],
];

function showKeys() {
  const rows = KEYS.map(([keys, effect]) => element("tr", {}, element("th", {}, keys), element("td", {}, effect)));
  showDialog("Keys", [element("table", { className: "keys" }, ...rows)]);
}

/** @param {"undo" | "redo"} type */
async function retrace(type) {
  const what = app.state[type];
  cancelGesture();
  await send(type);
  if (what) toast(`${type === "undo" ? "Undid" : "Redid"} ${what}`);
}

function toggleMarks() {
  view.hidesMarks = !view.hidesMarks;
  changed();
}

function header() {
  const { state, link, unanswered } = app;
  const steps = SCREENS.map(([id, screen], index) => {
    const number = element(
      "i",
      { className: screen.isDone() ? "done" : "" },
      screen.isDone() ? icon("tick") : String(index + 1),
    );
    return element(
      "a",
      { href: `#${id}`, ariaLabel: screen.name, ariaCurrent: screen === app.screen ? "step" : null },
      number,
      element("span", {}, screen.name),
    );
  });
  const trouble = app.isUnsaved ? "Not saved" : ["down", "barred"].includes(link) && "Not connected";
  const saving = trouble || (link === "open" && (unanswered > 0 ? "Saving…" : "Saved"));
  return [
    element(
      "b",
      { className: "brand" },
      element("img", { src: "page/icon.svg", alt: "" }),
      element("span", {}, "partsight"),
    ),
    element("nav", { ariaLabel: "Steps" }, ...steps),
    group(
      "line",
      element("span", { id: "saving", className: trouble ? "error" : "quiet" }, saving),
      iconButton("undo", `Undo ${state.undo ?? ""}`.trim(), () => retrace("undo"), !state.undo),
      iconButton("redo", `Redo ${state.redo ?? ""}`.trim(), () => retrace("redo"), !state.redo),
      iconButton("help", "Keys", showKeys),
    ),
  ];
}

/** @param {Screen} screen */
function toolbar(screen) {
  const titles = screen.takes().map(/** @returns {[string, string]} */ ({ id, title }) => [String(id), title]);
  const choose = (/** @type {string} */ id) => (Object.assign(app, { chosenTake: Number(id) }), cancelGesture());
  return [
    group("line grow", ...(screen.tools?.() ?? [])),
    titles.length > 1 && select("Recording", titles, String(currentTake()?.id), choose),
    screen.scene && iconButton("eye", view.hidesMarks ? "Show the marks" : "Hide the marks", toggleMarks),
    iconButton("minus", "Zoom out", () => moveView(1 / ZOOM_STEP), view.zoom === 1),
    iconButton("plus", "Zoom in", () => moveView(ZOOM_STEP)),
  ];
}

/** @param {Screen} screen */
function footer(screen) {
  const [{ task }, { upload }] = [app.state, app];
  const next = SCREENS[SCREENS.findIndex(([, other]) => other === screen) + 1];
  const className = screen.isDone() ? "primary" : "button";
  return [
    upload && meter(`Sending ${upload.name}`, upload.percent),
    task && !(screen === train && !train.isDone()) && meter(task.stage, task.percent),
    next &&
      element("a", { href: `#${next[0]}`, className }, screen.onward?.() || `Next: ${next[1].name}`, icon("next")),
  ];
}

function render() {
  const { screen, link } = app;
  if (!screen) return;
  patch(byId("header"), header());
  const isBlank = link === "barred" || app.state.revision === 0;
  const cover = isBlank ? paragraph("") : screen.cover?.();
  const trouble =
    link === "barred"
      ? guide("This page can't be used", app.barring)
      : link === "down" &&
        guide(
          "partsight has stopped",
          "Start it again with the same command. Your work is saved, and this page carries on by itself.",
        );
  patch(byId("cover"), [cover]);
  byId("live").hidden = !(screen === scan && app.state.film?.has_picture);
  byId("stage").className = cover ? "covered" : screen.hasSpace ? "split" : "";
  patch(byId("toolbar"), toolbar(screen));
  patch(byId("timeline"), timeline(screen === train));
  patch(byId("panel"), trouble ? [trouble] : isBlank ? [] : screen.panel());
  patch(byId("onward"), isBlank ? [] : footer(screen));
  showViewer();
  if (screen.hasSpace) showSpace();
}

function navigate() {
  // A new pairing link changes only the fragment.
  if (location.hash.includes("token=")) return location.reload();
  cancelGesture();
  pause();
  view.hidesMarks = false;
  if (currentTake()?.purpose === "check") app.chosenTake = 0;
  const hadSpace = app.screen?.hasSpace;
  app.screen = SCREENS.find(([id]) => location.hash === `#${id}`)?.[1] ?? scan;
  byId("panel").scrollTop = 0;
  render();
  // Beside the 3D view there is no room for more than the machine.
  if (app.screen.hasSpace || hadSpace) zoomTo(app.screen.hasSpace ? boxedParts().map(({ rect }) => rect) : []);
}

/** @param {KeyboardEvent} event */
function press(event) {
  const { target, shiftKey } = event;
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  if (dialog.open || event.altKey) return;
  if (event.ctrlKey || event.metaKey) {
    if (!["z", "y"].includes(key) || isTextField(target) || event.repeat) return;
    void attempt(() => retrace(key === "y" || shiftKey ? "redo" : "undo"));
  } else if (key === "Escape") cancelGesture();
  else if (isTextField(target) || target instanceof HTMLSelectElement) return;
  else if (key === "Enter" && target instanceof Element && target.matches("button, a")) return;
  else if (["+", "=", "-"].includes(key)) moveView(key === "-" ? 1 / ZOOM_STEP : ZOOM_STEP);
  else if (key === "h") toggleMarks();
  else if (key === "?") showKeys();
  else if (!app.screen?.press?.(key) && !pressOnTimeline(event)) return;
  event.preventDefault();
}

onChange(render);
addEventListener("hashchange", navigate);
addEventListener("keydown", press);
addEventListener(
  "beforeunload",
  (event) => (app.unanswered > 0 || app.isUnsaved || app.upload) && event.preventDefault(),
);
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  const file = event.dataTransfer?.files[0];
  if (!file) return;
  event.preventDefault();
  void attempt(() => (app.screen === layout ? openLayout(file) : openFile(file)));
});
new ResizeObserver(() => moveView(1)).observe(byId("viewer"));
listenToGestures();
listenToSpace();
navigate();
void follow();
