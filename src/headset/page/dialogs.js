// The questions that a job asks.

/** @import {Job, Reading, Step} from "./wire.js" */
import { button, element, paragraph } from "./dom.js";
import { guarded, options, send } from "./link.js";
import { closeSheet, openSheet, toast } from "./sheets.js";
import { changed, machineName, ownParts, state } from "./state.js";

/** Sends a command, and says how it went. @param {object} command */
export async function act(command, whenDone = "") {
  const refusal = await send(command);
  if (refusal ?? whenDone) toast(refusal ?? whenDone);
}

/** @param {string} label @param {Partial<HTMLInputElement>} properties */
function field(label, properties) {
  const input = document.createElement("input");
  Object.assign(input, { autocomplete: "off", spellcheck: false, maxLength: 80 }, properties);
  return { input, row: element("label", {}, label, input) };
}

/** @param {HTMLButtonElement[]} buttons */
export const choices = (buttons) => element("div", { className: "choices" }, ...buttons);

export function askToStart() {
  const procedures = state.hello?.procedures ?? [];
  if (procedures.length === 1) return askForHeading(0);
  const titles = procedures.map(({ title, pack }) => (machineName(pack) ? `${machineName(pack)}: ${title}` : title));
  openSheet("Which job?", [choices(titles.map((title, index) => button(title, () => askForHeading(index))))]);
}

/** The asset tag is never remembered: typing it is what ties the record to this unit. @param {number} procedure */
function askForHeading(procedure) {
  const name = options.get("technician") ?? localStorage.getItem("technician") ?? "";
  const fields = [
    field("Your name", { value: name, autofocus: true }),
    field("Work order", { value: options.get("work_order") ?? "" }),
    field("Asset tag", { placeholder: "As on the machine's plate" }),
  ];
  const start = () => {
    const [technician, work_order, asset] = fields.map(({ input }) => input.value.trim());
    localStorage.setItem("technician", technician);
    fields.find(({ input }) => !input.value.trim())?.input.focus();
    return act({ type: "start", procedure, technician, work_order, asset });
  };
  openSheet(
    state.hello?.procedures[procedure].title ?? "",
    fields.map(({ row }) => row),
    [button("Start", start, "primary")],
  );
}

/** @param {Step} step */
export function confirmStep(step) {
  /** @param {object} answers */
  const finish = (answers) => {
    if (!step.isolation) return void act({ type: "confirm", ...answers });
    const names = step.targets.map(({ id }) => id).join(", ") || "the machine";
    const attest = button("Yes, isolated", () => act({ type: "confirm", attested: true, ...answers }), "primary");
    const caution = paragraph("warning", "Check the label on the part itself. This goes on the record in your name.");
    openSheet(`Have you isolated ${names}?`, [paragraph("instruction", step.text), caution], [attest], "Not yet");
  };
  if (step.reading) askForReading(step.reading, finish);
  else finish({});
}

/** A number as typed, or what is wrong with it. @param {string} typed */
export function parseReading(typed) {
  const text = typed.trim().replace("−", "-");
  if (/^[-+]?[1-9]\d{0,2},\d{3}$/.test(text))
    return "Is that comma for thousands or decimals? Leave it out, or use a point.";
  return /^[-+]?(\d+[.,]?\d*|[.,]\d+)$/.test(text) ? Number(text.replace(",", ".")) : "Enter the reading as a number.";
}

/** @param {Reading} asked @param {(answers: object) => void} finish */
function askForReading(asked, finish) {
  const { input, row } = field(asked.unit ? `Reading in ${asked.unit}` : "Reading", {
    inputMode: "none",
    autofocus: true,
  });
  const key = (/** @type {string} */ label, text = label) => button(label, () => (input.value += text));
  const keys = [..."1234567890"].map((digit) => key(digit));
  keys.push(
    key("Point", "."),
    key("Minus", "-"),
    button("Delete", () => (input.value = input.value.slice(0, -1)), "wide"),
  );
  const record = () => {
    const reading = parseReading(input.value);
    if (typeof reading === "string") return toast(reading);
    if (reading >= (asked.min ?? -Infinity) && reading <= (asked.max ?? Infinity)) return finish({ reading });
    const overrule = () =>
      askForReason("Why go on?", ["Supervisor agreed", "Limits don't apply"], "Go on", (reason) =>
        finish({ reading, reason }),
      );
    const caution = paragraph("warning", `${asked.name} should be ${asked.limits}. Stop and find out why.`);
    const actions = [
      button("Go on anyway", overrule),
      button("Measure again", () => askForReading(asked, finish), "primary"),
    ];
    openSheet(`${reading} ${asked.unit} is outside the limits`, [caution], actions);
  };
  const title = asked.limits ? `${asked.name}: ${asked.limits}` : asked.name;
  openSheet(title, [row, element("div", { className: "keypad" }, ...keys)], [button("Record", record, "primary")]);
}

/**
 * The usual reasons are buttons, for those who can't type.
 * @param {string} title @param {string[]} usual @param {string} verb @param {(reason: string) => unknown} then
 */
function askForReason(title, usual, verb, then, caution = "") {
  const { input, row } = field("Other reason", { maxLength: 300 });
  const typed = () => (input.value.trim() ? then(input.value.trim()) : toast("Choose a reason, or give your own."));
  const body = [
    caution && paragraph("warning", caution),
    choices(usual.map((reason) => button(reason, () => then(reason)))),
    row,
  ];
  openSheet(title, body, [button(verb, typed, "primary")]);
}

/** @param {Step} step */
export function askToSkip(step) {
  const caution = step.isolation ? "This is an isolation step. Without it, treat the machine as live." : "";
  const usual = ["Already done", "Does not apply", "No access", "No tool or spare"];
  askForReason("Why skip this step?", usual, "Skip step", (reason) => act({ type: "skip", reason }), caution);
}

/** Twins look the same to the camera, so only the wearer can say which is the job's. @param {Job} job */
export function askIfAsset(job) {
  const yes = button("Yes, this is it", () => act({ type: "resume" }), "primary");
  openSheet(
    `Is the machine before you ${job.asset}?`,
    [paragraph("warning", "Read the tag on its plate.")],
    [yes],
    "No",
  );
}

export function askToAbandon() {
  const usual = ["Wrong machine", "Wrong procedure", "Unsafe to go on", "Called away"];
  const caution = "The record is closed unsigned, and the job can't be resumed.";
  askForReason("Why abandon the job?", usual, "Abandon", (reason) => act({ type: "abandon", reason }), caution);
}

/** @param {Job} job */
export function askToSign(job) {
  const { input, row } = field("Signed by", { value: job.technician });
  const body = [
    paragraph("", `I did this work on ${job.asset} as the record says. It can't be changed afterwards.`),
    job.concerns.length > 0 &&
      element("ul", { className: "quiet" }, ...job.concerns.map((concern) => element("li", {}, concern))),
    row,
  ];
  openSheet("Sign the record", body, [
    button("Sign record", () => act({ type: "sign", name: input.value.trim() }), "primary"),
  ]);
}

/** @param {string} path */
export function showPicture(path) {
  openSheet("Picture", [element("img", { src: guarded(path), alt: "The step's picture" })], [], "Close");
}

export function askForPart() {
  const { input, row } = field("Tag", { autofocus: true });
  const find = () => {
    const parts = ownParts();
    const plain = (/** @type {string} */ tag) => tag.replace(/\s/g, "").toLowerCase();
    const exact = parts.filter(({ id }) => id === input.value.trim());
    const found = exact.length > 0 ? exact : parts.filter(({ id }) => plain(id) === plain(input.value));
    if (found.length !== 1)
      return toast(found.length > 1 ? "Several tags are like that. Type it exactly." : "No part has that tag.");
    state.sought = found[0];
    closeSheet();
    changed("content");
  };
  openSheet("Find a part", [row], [button("Find", find, "primary")]);
}
