// Train and check: the pack, what it may confuse, and how it does on another recording.

/** @import {Finding, Mark, Scene, Screen, Take, Taught} from "./store.js" */
import { element, paragraph } from "../../page/dom.js";
import { COLOURS } from "../../page/paint.js";
import { send } from "./api.js";
import { label, MIN_NAMED } from "./label.js";
import { namedBoxes } from "./marks.js";
import { addRecording, tracking } from "./scan.js";
import { app, asRect, changed, currentTake, lessons, shown } from "./store.js";
import { play } from "./timeline.js";
import { button, counted, group, guide, meter, primary, section, sentence } from "./ui.js";

/** As the headset says them. @type {Record<string, string>} */
const STATES = {
  locked: "Machine found",
  searching: "Looking for the machine",
  ambiguous: "Not sure which is which",
  lost: "Lost track",
};
const MAX_NOTES = 30;

/** The text of the finding that is on the picture. */
let chosen = "";
/** The recording to play once its replay is ready. */
let awaited = 0;

function finding() {
  const { confusions = [], gaps = [] } = app.state.pack?.taught ?? {};
  return [...confusions, ...gaps].find(({ text }) => text === chosen);
}

function nextStep() {
  const { pack, task, takes } = app.state;
  const train = (/** @type {string} */ text) =>
    primary(text, () => send("train"), { disabled: lessons().some(({ survey }) => !survey) });
  const left = lessons().flatMap(({ parts }) => parts.filter((part) => part.is_proposal)).length;
  const caution =
    left > 0 &&
    paragraph(
      "item warning",
      `${counted(left, "proposal")} not accepted or rejected. A real part that is left out is learned as background.`,
    );
  if (pack?.is_current && !pack.taught.is_decidable) {
    const text =
      "They will get no name from any view. Box some odd part near them, such as a lamp or a label, and train again.";
    return guide("Some parts can't be told apart", text);
  } else if (pack?.is_current) {
    const text = takes.some(({ replay }) => replay)
      ? "Scrub through the replay, and see that each name is on its own part."
      : "Replay a second recording to see the names as a technician would, and read what the check found.";
    return guide(`The pack knows ${counted(pack.parts.length, "part")}`, text);
  } else if (task) {
    return guide(
      "Training",
      "It goes on if you close this tab, and you can write the procedure meanwhile.",
      meter(task.stage, task.percent),
    );
  } else if (!label.isDone() && !(app.state.layout && lessons().some(({ parts }) => parts.length > 0))) {
    return guide(
      "Name some parts first",
      `Training takes at least ${MIN_NAMED}.`,
      element("a", { href: "#label", className: "primary" }, "Go to Label"),
    );
  } else if (pack) {
    return guide(
      "Train again",
      "The labels, the layout or the recordings have changed since this pack was made.",
      caution,
      train("Train again"),
    );
  }
  return guide(
    "Train the pack",
    "It learns the parts from every frame of the walk-round, and is then checked.",
    caution,
    train("Train"),
  );
}

/** @param {Finding} item */
function findingButton({ text, parts }) {
  if (parts.length === 0) return paragraph("item", sentence(text));
  const choose = () => {
    chosen = chosen === text ? "" : text;
    changed();
  };
  return button(sentence(text), choose, { className: "item", ariaPressed: String(text === chosen) });
}

/** @param {Taught} taught */
function findings({ notes, close_m, confusions, gaps }) {
  const listed = notes.slice(0, MAX_NOTES).map((note) => paragraph("item warning", sentence(note)));
  const close =
    confusions.length > 0
      ? `Starting from ${close_m.toFixed(2)} m, these get no name at first. Tap one to see it.`
      : "Every close view tells its parts apart.";
  return [
    notes.length > 0 &&
      section(
        "To check",
        ...listed,
        notes.length > MAX_NOTES && paragraph("quiet", `And ${notes.length - MAX_NOTES} more.`),
      ),
    section("Look-alikes from close up", paragraph("quiet", close), ...confusions.map(findingButton)),
    gaps.length > 0 && section("What teaching never saw", ...gaps.map(findingButton)),
  ];
}

/** @param {Take} take */
function replayCard(take) {
  const watch = async () => {
    [app.chosenTake, chosen] = [take.id, ""];
    app.frames.set(take.id, 0);
    if (!take.replay) await send("replay", { take: take.id });
    awaited = take.id;
    changed();
  };
  const verb = take.replay ? "Watch" : "Replay";
  return element(
    "div",
    { id: `take-${take.id}`, className: "card", ariaCurrent: String(take === currentTake() && !!take.replay) },
    group(
      "line",
      element("b", {}, take.title),
      button(verb, watch, {
        className: "small",
        ariaLabel: `${verb} ${take.title}`,
        disabled: !take.frames || (!take.replay && !!app.state.task),
      }),
    ),
    tracking(take),
    take.replay && paragraph("summary", take.replay.summary),
    take.purpose === "teach" && paragraph("quiet", "The pack was taught from this one, so it proves little."),
  );
}

/** @returns {Scene} */
function scene() {
  const [overlay, item, { parts, size }] = [shown()?.placed.overlay, finding(), namedBoxes()];
  if (overlay && !item) {
    const named = overlay.parts.map(({ name, rect, status }) => ({
      rect: asRect(rect),
      text: name,
      colour: status === "missing" ? COLOURS.danger : COLOURS.good,
      isDashed: status !== "present",
    }));
    return {
      marks: [
        ...named,
        ...overlay.candidates.map((rect) => ({ rect: asRect(rect), colour: COLOURS.unsure, isDashed: true })),
      ],
    };
  }
  const marks = parts.map(
    /** @returns {Mark} */ ({ name, rect }) => {
      if (!item) return { rect, text: name, colour: COLOURS.plain };
      const colour = item.parts.includes(name) ? COLOURS.target : item.settled_by.includes(name) && COLOURS.good;
      return colour ? { rect, text: name, colour, isBold: true } : { rect, colour: COLOURS.faint };
    },
  );
  return { marks, size };
}

/** @type {Screen} */
export const train = {
  name: "Train and check",
  isDone: () => !!app.state.pack?.is_current,
  takes: () => app.state.takes,
  cover: () => app.state.takes.length === 0 && !app.state.pack && label.cover?.(),
  scene,
  tools() {
    const [state, item] = [shown()?.placed.overlay?.state, finding()];
    if (item)
      return [
        paragraph("state target", "Concerned"),
        item.settled_by.length > 0 && paragraph("state locked", "Tells them apart"),
      ];
    return [state && paragraph(`state ${state}`, STATES[state])];
  },
  panel() {
    const { pack, takes } = app.state;
    const ready = takes.find(({ id, replay }) => id === awaited && replay);
    if (ready) [awaited] = [0, play(ready)];
    if (!pack?.is_current) return [nextStep()];
    return [
      nextStep(),
      section("Replay", ...[...takes].reverse().map(replayCard), button("Add a recording", addRecording)),
      ...findings(pack.taught),
    ];
  },
};
