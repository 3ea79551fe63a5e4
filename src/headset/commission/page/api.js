// The link to the server. Commands go one at a time and in order, and each answer brings the new state.

/** @import {State} from "./store.js" */
import { element } from "../../page/dom.js";
import { guarded } from "../../page/link.js";
import { app, changed } from "./store.js";
import { toast } from "./ui.js";

const RETRY_MS = 1000;
const UNREACHABLE = "partsight doesn't answer, so that was not done. Start it again: your work is saved.";
const UPLOAD_HINTS = new Map([["recording", "copy it into the working folder, or raise --max-mb"]]);

/** @type {Promise<unknown>} */
let queue = Promise.resolve();

/** @param {string} path */
export const address = (path) => guarded(`/v1/commission/${path}`);

/** Fails with words for the engineer. @param {string} path @param {RequestInit} options */
export async function ask(path, options = {}) {
  const answer = await fetch(address(path), options).catch(() => null);
  if (!answer?.ok) throw new Error(answer ? await answer.text() : UNREACHABLE, { cause: answer?.status });
  return answer;
}

/** @param {State} state */
function adopt(state) {
  if (app.link === "open" && state.revision < app.state.revision) return;
  const { notice } = state;
  if (notice && notice.id !== app.state.notice?.id && (app.link === "open" || notice.is_failure))
    toast(notice.text, notice.is_failure);
  Object.assign(app, { state, link: "open" });
  changed();
}

/** Keeps the state up to date, for as long as the page is open. */
export async function follow() {
  for (;;) {
    try {
      adopt(await (await ask(`state/${app.link === "open" ? app.state.revision : 0}`)).json());
    } catch (error) {
      const isBarred = error instanceof Error && [401, 403].includes(Number(error.cause));
      Object.assign(app, isBarred ? { link: "barred", barring: error.message } : { link: "down" });
      changed();
      await new Promise((resume) => setTimeout(resume, RETRY_MS));
    }
  }
}

/** Gives the outcome once the change is on the disk.
 * @param {string} type @param {object | (() => object)} fields A function is called when the command's turn comes. */
export function send(type, fields = {}) {
  app.unanswered++;
  changed();
  const sent = queue.then(async () => {
    try {
      const body = JSON.stringify({ type, ...(typeof fields === "function" ? fields() : fields) });
      const { outcome, state } = await (await ask("commands", { method: "POST", body })).json();
      adopt(state);
      return outcome;
    } finally {
      app.unanswered--;
      changed();
    }
  });
  queue = sent.catch(() => null);
  return sent;
}

/** @param {{type: string} & Record<string, unknown>} what @param {File} file */
export async function upload(what, file) {
  const limit = app.state.limits[what.type];
  if (file.size > limit) {
    const hint = UPLOAD_HINTS.get(what.type) ?? "is it the right file?";
    throw new Error(`${file.name} is larger than the limit of ${Math.floor(limit / 1e6)} MB; ${hint}`);
  }
  // Only this older interface reports an upload's progress.
  const request = new XMLHttpRequest();
  request.open("POST", address(`uploads/${[JSON.stringify(what), file.name].map(encodeURIComponent).join("/")}`));
  request.upload.onprogress = ({ loaded, total }) => {
    app.upload = { name: file.name, percent: (100 * loaded) / total };
    changed();
  };
  await new Promise((resume) => Object.assign(request, { onloadend: resume }).send(file));
  app.upload = null;
  changed();
  if (request.status !== 200) throw new Error(request.responseText || UNREACHABLE);
  const { outcome, state } = JSON.parse(request.responseText);
  adopt(state);
  return outcome;
}

/** @param {string} path @param {string} name */
export async function download(path, name, method = "GET") {
  await queue;
  const href = URL.createObjectURL(await (await ask(path, { method })).blob());
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
