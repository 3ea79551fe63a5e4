// The words and the buttons: the status line, the step's panel and the bar.

/** @import {Child} from "./dom.js" */
/** @import {Job, Named, Step} from "./wire.js" */
import {
  act,
  askForPart,
  askToAbandon,
  askToSign,
  askToSkip,
  askToStart,
  confirmStep,
  showPicture,
} from "./dialogs.js";
import { button, byId, element, paragraph, present } from "./dom.js";
import { guarded } from "./link.js";
import { closeSheet, controls, focusPrimary, foreground, sheetClosedAt, toast } from "./sheets.js";
import { changed, condition, machineName, state } from "./state.js";

/** @typedef {{head: Child[], detail: Child[], buttons: (HTMLButtonElement | false)[]}} Screen */

/** Nobody reads a step this fast: a second press so soon is a bounce of the first. */
const SETTLE_MS = 600;
/** The least share of its usual size that long text shrinks to, before it scrolls. */
const SMALLEST_TEXT = 0.8;

/** Each tone has its own shape, so that colour is never the only sign. */
const ICONS = {
  fine: "M4 13l5 5L20 7",
  seeking: "M15 15l6 6M10 3a7 7 0 100 14 7 7 0 000-14",
  unsure: "M7.5 8a4.5 4.5 0 1 1 7 3.7c-1.7 1.1-2.5 1.8-2.5 3.8M12 20v.1",
  fault: "M12 3L2 21h20zM12 10v5m0 3v.1",
};

/** @type {Record<ReturnType<typeof condition>, [keyof typeof ICONS, string, string]>} */
const STATUS = {
  locked: ["fine", "Machine found", ""],
  searching: ["seeking", "Looking for the machine", "Face it and step back until several parts are in view."],
  ambiguous: ["unsure", "Not sure which is which", "Step back or look along the row. Don't guess."],
  elsewhere: ["unsure", "Is this the job's machine?", "Face yours, check its tag, then choose Menu, This is it."],
  lost: ["seeking", "Lost track", "Hold still, then look back at the machine."],
  untaught: ["seeking", "Tracking only", "Run partsight with a pack to see names."],
  hidden: ["fault", "Names are hidden", "Go by the printed labels, or choose Show names."],
  stale: ["fault", "No live picture", "Names are off. Check the camera's cable and the signal."],
  connecting: ["seeking", "Connecting", "Wait a moment."],
  down: ["fault", "No connection", "Reconnecting. Check the board's battery and the Wi-Fi."],
  unpaired: ["fault", "Not paired", "Scan the QR code that partsight shows when it starts."],
  outdated: ["fault", "This page is out of date", "Reload it."],
};

const [panel, bar, status] = [byId("panel"), byId("bar"), byId("status")];
let shown = { turn: 0, place: "", since: 0, condition: "" };

export function showStatus() {
  const now = condition();
  const name = now === "locked" ? machineName(state.pack) : "";
  if (now + name === shown.condition) return;
  shown.condition = now + name;
  const [tone, usualTitle, advice] = STATUS[now];
  const title = name ? `Found ${name}` : usualTitle;
  const [icon, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  icon.setAttribute("viewBox", "0 0 24 24");
  path.setAttribute("d", ICONS[tone]);
  icon.append(path);
  status.className = tone;
  status.replaceChildren(icon, element("div", {}, element("b", {}, title), advice && paragraph("", advice)));
}

/** @param {() => void} openMenu */
export function showScreen(openMenu) {
  const { job, task, turn } = state;
  // A question about one step must not be answered for another.
  if (turn !== shown.turn) closeSheet();
  const place = JSON.stringify([job?.number, job?.phase, job?.settled, job?.names_hidden, task?.kicker, state.link]);
  const focused = place === shown.place ? document.activeElement?.textContent : null;
  shown = { ...shown, turn, place, since: place === shown.place ? shown.since : performance.now() };

  const { head, detail, buttons } = screen();
  const footer = job && !task && paragraph("quiet footer", `${job.asset} · ${job.work_order}`);
  panel.replaceChildren(
    element("div", { className: "head" }, ...head),
    element("div", { className: "detail" }, ...detail, footer),
  );
  const all = present(buttons);
  all.splice(all.at(-1)?.classList.contains("primary") ? -1 : all.length, 0, button("Menu", openMenu));
  bar.replaceChildren(...all);
  fitText();
  if (foreground().contains(bar)) {
    const same = controls().find((control) => control.textContent === focused);
    if (same) same.focus();
    else focusPrimary();
  }
}

/** Text that can't shrink enough gets a button, so that its end is never lost unnoticed. */
export function fitText() {
  panel.querySelector(".more")?.remove();
  panel.scrollTop = 0;
  for (let size = 1; size >= SMALLEST_TEXT; size -= 1 / 32) {
    panel.style.fontSize = `${size}rem`;
    if (panel.scrollHeight <= panel.clientHeight) return;
  }
  const readOn = () => {
    const before = panel.scrollTop;
    panel.scrollTop += 0.6 * panel.clientHeight;
    if (panel.scrollTop === before) panel.scrollTop = 0;
  };
  panel.append(button("More text", readOn, "more"));
}

/** A button that changes the job. Viewers get none. @param {string} label @param {() => unknown} action */
function command(label, action, className = "", isPossible = true) {
  const settled = () => performance.now() - Math.max(shown.since, sheetClosedAt()) > SETTLE_MS && action();
  const made = button(label, settled, className);
  made.disabled = !isPossible || state.link !== "open";
  return state.hello?.role === "wearer" && made;
}

/** @param {Child[]} children */
const kicker = (...children) => element("div", { className: "kicker" }, ...children);
/** @param {string} text */
const heading = (text) => element("h1", {}, text);
/** @param {string} text */
const tag = (text) => element("h1", { className: text.length > 9 ? "tag long" : "tag" }, text);
/** @param {string} text */
const instruction = (text) => paragraph("instruction", text);
/** @param {string} text */
const warning = (text) => paragraph("warning", element("b", {}, "Warning: "), text);

/** Such as "breaker, row 2, third from left". @param {Named} part */
export const whereabouts = (part) => present([part.class.replaceAll("_", " "), part.place]).join(", ");

/** @param {Named[]} parts */
function naming(parts) {
  if (parts.length === 0) return [];
  const place = parts.length === 1 ? whereabouts(parts[0]) : `${parts.length} parts`;
  return [tag(parts.map(({ id }) => id).join(", ")), paragraph("place", place)];
}

/** @returns {Screen} */
function screen() {
  const { job, task, sought } = state;
  if (task) {
    const head = [kicker(task.kicker), tag(task.title), paragraph("place", task.place)];
    return { head, detail: [instruction(task.text)], buttons: task.buttons() };
  }
  if (sought) {
    const clear = () => {
      state.sought = null;
      changed("content");
    };
    const buttons = [button("Find part", askForPart), button("Show all", clear, "primary")];
    return { head: [kicker("Find a part"), ...naming([sought])], detail: [], buttons };
  }
  if (job?.step) return stepScreen(job, job.step);
  if (job?.phase === "paused") return pausedScreen(job);
  return job?.phase === "review" ? reviewScreen(job) : idleScreen(job);
}

/** What is offered at every point of an open job. @param {Job} job @param {Step | null} step */
const standingButtons = (job, step) => [
  command("Back", () => act({ type: "back" }), "", job.settled > 0),
  step !== null && command("Skip", () => askToSkip(step)),
  job.names_hidden
    ? command("Show names", () => act({ type: "show_names" }))
    : command("Wrong part", () => act({ type: "wrong_part" }, "Reported, and noted in the record.")),
  command("Photo", () => act({ type: "photo" }, "Photo saved.")),
];

/** @param {Job} job @param {Step} step @returns {Screen} */
function stepScreen(job, step) {
  const { reading, picture } = step;
  const head = [
    kicker(
      element("span", {}, `Step ${job.settled + 1} of ${job.steps}`),
      step.isolation && element("span", { className: "badge" }, "ISOLATION"),
    ),
    element("progress", { max: job.steps, value: job.settled }),
    ...naming(step.targets),
  ];
  const detail = [
    job.isolation_skipped && warning("Isolation was skipped."),
    step.warning && warning(step.warning),
    instruction(step.text),
    reading && paragraph("asked", `${reading.name} `, element("b", {}, reading.limits)),
    picture &&
      element(
        "button",
        { className: "picture", onclick: () => showPicture(picture) },
        element("img", { src: guarded(picture), alt: "" }),
        element("span", {}, "Picture"),
      ),
  ];
  const confirm = command(reading ? "Enter reading" : "Confirm", () => confirmStep(step), "primary");
  return { head, detail, buttons: [...standingButtons(job, step), confirm] };
}

/** @param {Job} job @returns {Screen} */
const pausedScreen = (job) => ({
  head: [kicker("Job interrupted"), tag(job.asset), paragraph("place", "Is this the same machine?")],
  detail: [
    instruction(
      `Check its asset tag, then resume ${job.settled < job.steps ? `at step ${job.settled + 1}` : "to sign"}.`,
    ),
    paragraph("quiet", `${job.title}, started by ${job.technician}.`),
  ],
  buttons: [command("Abandon job", askToAbandon), command("Resume", () => act({ type: "resume" }), "primary")],
});

/** @param {Job} job @returns {Screen} */
const reviewScreen = (job) => ({
  head: [kicker(job.title), element("progress", { value: 1 }), heading("Ready to sign")],
  detail:
    job.concerns.length > 0
      ? job.concerns.map((concern) => paragraph("warning", concern))
      : [instruction("Every step is confirmed.")],
  buttons: [...standingButtons(job, null), command("Sign", () => askToSign(job), "primary")],
});

/** As a file, since a page opened by its address would print the token in its footer. @param {number} number */
async function saveReport(number) {
  const answer = await fetch(guarded(`/v1/jobs/${number}/report.html`)).catch(() => null);
  if (!answer?.ok) return toast("The report couldn't be fetched. Check the connection.");
  const href = URL.createObjectURL(await answer.blob());
  Object.assign(document.createElement("a"), { href, download: `job-${number}.html` }).click();
  toast(`Saved as job-${number}.html`);
}

/** @param {Job | null} closed @returns {Screen} */
function idleScreen(closed) {
  const { hello } = state;
  if (!hello) return { head: [kicker("partsight"), heading("Waiting for the board")], detail: [], buttons: [] };
  const find = hello.parts.length > 0 && button("Find part", askForPart);
  const start = hello.procedures.length > 0 && command(closed ? "New job" : "Start job", askToStart, "primary");
  if (closed) {
    const report = command("Save report", () => saveReport(closed.number));
    const head = [kicker(closed.title), heading(closed.phase === "signed" ? "Job signed" : "Job abandoned")];
    return {
      head,
      detail: [instruction(`Record ${closed.number} is saved on the board.`)],
      buttons: [find, report, start],
    };
  }
  const advice = start
    ? "Start a job to be guided step by step, or look round to see each part's name."
    : "Look round to see each part's name.";
  return {
    head: [kicker("partsight"), heading(hello.role === "viewer" ? "Watching" : "Ready")],
    detail: [
      instruction(advice),
      ...hello.procedures
        .slice(0, 3)
        .map(({ title, steps }) =>
          paragraph("asked", element("b", {}, title), element("br", {}), steps === 1 ? "1 step" : `${steps} steps`),
        ),
    ],
    buttons: [find, start],
  };
}
