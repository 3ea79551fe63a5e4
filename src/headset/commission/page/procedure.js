// Procedure: steps written by tapping parts, and tried on the headset's own page.

/** @import {Mark, Reading, Screen, Step} from "./store.js" */
import { element } from "../../page/dom.js";
import { COLOURS } from "../../page/paint.js";
import { address, send, upload } from "./api.js";
import { cast, draft, drafts, edit, editStep, index, mayAdvance, open, save, step, tagsOf } from "./drafts.js";
import { hit } from "./gestures.js";
import { label } from "./label.js";
import { namedBoxes } from "./marks.js";
import { app, changed, currentTake, lessons, namedParts, shown } from "./store.js";
import {
  attempt,
  button,
  checkbox,
  controlOf,
  dialog,
  field,
  focusSoon,
  group,
  guide,
  icon,
  iconButton,
  pickFile,
  primary,
  section,
  select,
  sentence,
  showDialog,
  textInput,
  toast,
} from "./ui.js";

/** @type {Step} */
const NEW_STEP = {
  ...{ text: "", parts: [], warning: null, picture: null, reading: null, isolation: false },
  ...{ removes: [], refits: [], advance_when_removed: false },
};
/** What a step may do to a part, in the order that its chip offers. */
const ROLES = { parts: "Point to", removes: "Take out", refits: "Put back" };

function addProcedure() {
  Object.assign(open, { draft: drafts().length, step: 0 });
  save(open.draft, { title: "", steps: [NEW_STEP] });
  focusSoon("title");
}

function addStep() {
  edit(({ steps }) => (open.step = steps.push(NEW_STEP) - 1));
  focusSoon("text");
}

/** @param {number} by */
const moveStep = (by) => edit(({ steps }) => steps.splice((open.step += by), 0, ...steps.splice(open.step - by, 1)));

/** @param {Reading} reading */
function readingFields(reading) {
  /** @param {"name" | "unit"} key @param {string} placeholder */
  const text = (key, placeholder) =>
    textInput(`reading-${key}`, reading[key], (value) => editStep({ reading: { ...reading, [key]: value } }, key), {
      placeholder,
    });
  const limit = (/** @type {"min" | "max"} */ key) => {
    const parsed = (/** @type {string} */ typed) =>
      typed.trim() ? Number(typed.replace(",", ".").replace("−", "-")) : null;
    const isAmbiguous = (/** @type {string} */ typed) => /^-?[1-9]\d{0,2},\d{3}$/.test(typed.trim());
    const isSound = (/** @type {string} */ typed) => Number.isFinite(parsed(typed) ?? 0) && !isAmbiguous(typed);
    const onchange = (/** @type {Event} */ event) => {
      const typed = controlOf(event).value;
      if (isSound(typed)) return editStep({ reading: { ...reading, [key]: parsed(typed) } });
      toast(`“${typed}” isn't a plain number, so the limit is as it was. Type it like 1500 or 1.5.`, true);
      controlOf(event).value = String(reading[key] ?? "");
    };
    return textInput(`reading-${key}`, String(reading[key] ?? ""), () => null, { placeholder: "none", onchange });
  };
  return group(
    "pair",
    field("Reading", text("name", "such as Voltage")),
    field("Unit", text("unit", "such as V")),
    field("At least", limit("min")),
    field("At most", limit("max")),
  );
}

/** @param {Step} step */
function pictureRow({ picture }) {
  const frame = shown();
  if (picture !== null) {
    const image = element("img", { src: address(`pictures/${picture}`), alt: "The step's picture" });
    return group(
      "line",
      image,
      button("Remove picture", () => editStep({ picture: null }), { className: "small" }),
    );
  }
  const attach = async (/** @type {Promise<number>} */ stored) => {
    const [asked, picture] = [JSON.stringify(open), await stored];
    if (asked !== JSON.stringify(open))
      throw new Error("another step was opened meanwhile, so the picture wasn't added");
    editStep({ picture });
  };
  const snap = () => attach(send("snapshot", { take: frame?.take, frame: frame?.frame }));
  const choose = async () => attach(upload({ type: "picture" }, await pickFile(".jpg,.jpeg,.png")));
  return group(
    "row",
    button("Add a photo", choose, { className: "small" }),
    frame && button("Use this frame", snap, { className: "small" }),
  );
}

/** @param {Step} step */
function partRows(step) {
  const tags = tagsOf(step);
  const known = app.state.pack?.parts ?? lessons().flatMap(namedParts);
  const others = [...new Set(known.map(({ name }) => name ?? ""))].filter((name) => !tags.includes(name));
  const rows = tags.map((tag) => {
    const role = step.removes.includes(tag) ? "removes" : step.refits.includes(tag) ? "refits" : "parts";
    const roles = select(`What to do with ${tag}`, Object.entries(ROLES), role, (role) => cast(tag, role));
    return group(
      "line",
      roles,
      element("b", { className: "tag" }, tag),
      iconButton("close", `Leave out ${tag}`, () => cast(tag, null)),
    );
  });
  const sorted = others.sort(new Intl.Collator(undefined, { numeric: true }).compare);
  const choices = sorted.map(/** @returns {[string, string]} */ (name) => [name, name]);
  return [
    ...rows,
    select("Add a part", [["", "Tap a part on the picture, or choose…"], ...choices], "", (tag) => cast(tag, "parts")),
  ];
}

/** @param {Step} step @param {number} count */
function stepEditor(step, count) {
  const oninput = (/** @type {Event} */ event) => editStep({ text: controlOf(event).value }, "text");
  const remove = () =>
    edit(({ steps }) => (steps.splice(open.step, 1), (open.step = Math.min(open.step, steps.length - 1))));
  return element(
    "div",
    { id: `step-${index()}-${open.step}`, className: "card", ariaCurrent: "true" },
    group(
      "line",
      element("b", {}, `Step ${open.step + 1}`),
      iconButton("up", "Move the step up", () => moveStep(-1), open.step === 0),
      iconButton("down", "Move the step down", () => moveStep(1), open.step === count - 1),
      iconButton("bin", "Delete the step", remove),
    ),
    field("What to do", element("textarea", { id: "text", rows: 2, maxLength: 300, value: step.text, oninput })),
    ...partRows(step),
    field(
      "Warning",
      textInput("warning", step.warning ?? "", (warning) => editStep({ warning: warning || null }, "warning"), {
        maxLength: 150,
        placeholder: "none",
      }),
    ),
    checkbox("It isolates the machine, so ask twice", step.isolation, (isolation) => editStep({ isolation })),
    checkbox("Take a reading", !!step.reading, (isOn) =>
      editStep({ reading: isOn ? { name: "", unit: "", min: null, max: null } : null }),
    ),
    step.reading && readingFields(step.reading),
    mayAdvance(step) &&
      checkbox("Go on when the camera sees it gone", step.advance_when_removed, (isOn) =>
        editStep({ advance_when_removed: isOn }),
      ),
    pictureRow(step),
  );
}

/** @param {Step} step @param {number} at */
function stepButton(step, at) {
  const choose = () => (Object.assign(open, { step: at }), changed(), focusSoon("text"));
  const parts = [
    element("b", {}, String(at + 1)),
    element("span", {}, step.text || "…"),
    element("small", {}, tagsOf(step).join(", ")),
  ];
  return button(parts, choose, { className: "item step" });
}

/** Opens the headset's page on a recording, by preference one that the pack wasn't taught from. */
async function tryIt() {
  const takes = app.state.takes.filter(({ frames }) => frames);
  await send("start_trial", {
    take: (takes.find(({ purpose }) => purpose === "check") ?? takes[0]).id,
    procedure: index(),
  });
  const frame = element("iframe", {
    src: "page/index.html#mode=camera&technician=Trial&work_order=Trial",
    title: "The headset",
  });
  showDialog("As the technician will see it. Nothing is recorded.", [frame], "trial");
  frame.focus();
  dialog.addEventListener("close", () => (frame.remove(), void attempt(() => send("end_trial"))), { once: true });
}

function nextStep() {
  const { pack, takes, draft_problems } = app.state;
  const problem = draft_problems[index()];
  const hindrance = !pack?.is_current
    ? "Train the pack to try it."
    : takes.length === 0
      ? "Trying it takes a recording."
      : problem && sentence(problem);
  const text = hindrance || "Say what to do in each step, and tap the parts that it concerns.";
  return guide("Write the steps", text, primary("Try it as the technician", tryIt, { disabled: !!hindrance }));
}

/** @type {Screen} */
export const procedure = {
  name: "Procedure",
  isDone: () => app.state.drafts.length > 0 && !app.state.draft_problems.some(Boolean),
  onward: () => (app.state.drafts.length > 0 ? "" : "Go on without a procedure"),
  takes: () => app.state.takes.filter((take) => namedParts(take).length > 0 || take.replay),
  cover: () => !currentTake() && !app.state.pack && label.cover?.(),
  scene() {
    const [{ parts, size }, current] = [namedBoxes(), step()];
    const tags = current ? tagsOf(current) : [];
    const marks = parts.map(
      /** @returns {Mark} */ ({ name, rect }) => ({
        rect,
        text: name,
        isBold: tags.includes(name),
        colour: tags.includes(name) ? COLOURS.target : COLOURS.faint,
      }),
    );
    return { marks, size };
  },
  cursor: (spot) => (step() && hit(namedBoxes().parts, spot) ? "pointer" : ""),
  tap(spot) {
    const [tag, current] = [hit(namedBoxes().parts, spot)?.name, step()];
    if (tag && current) cast(tag, tagsOf(current).includes(tag) ? null : "parts");
  },
  panel() {
    const current = draft();
    if (!current)
      return [
        guide(
          "Write a procedure",
          "It guides the technician from part to part, and records each step. A pack without one only names the parts.",
          primary("New procedure", addProcedure),
        ),
      ];
    open.step = Math.max(0, Math.min(open.step, current.steps.length - 1));
    const titles = drafts().map(
      /** @returns {[string, string]} */ ({ title }, at) => [String(at), title || "Untitled"],
    );
    const title = textInput("title", current.title, (title) => edit((draft) => (draft.title = title), "title"), {
      maxLength: 80,
      placeholder: "such as Replace breaker Q21",
    });
    return [
      nextStep(),
      titles.length > 1 &&
        select(
          "Procedure",
          titles,
          String(index()),
          (at) => (Object.assign(open, { draft: Number(at), step: 0 }), changed()),
        ),
      field("Title", title),
      section(
        "Steps",
        ...current.steps.map((step, at) =>
          at === open.step ? stepEditor(step, current.steps.length) : stepButton(step, at),
        ),
        button([icon("plus"), "Add a step"], addStep),
      ),
      group(
        "row",
        button("New procedure", addProcedure, { className: "small" }),
        button(
          "Delete procedure",
          () => send("set_draft", { index: index(), draft: null, count: drafts().length - 1 }),
          {
            className: "small danger",
          },
        ),
      ),
    ];
  },
};
