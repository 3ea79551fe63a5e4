// The procedures as they are being edited: shown at once, and saved in order.

/** @import {Draft, Step} from "./store.js" */
import { send } from "./api.js";
import { app, changed } from "./store.js";
import { reason, toast } from "./ui.js";

const RETRY_MS = 2000;

/** The procedure and the step that are open. */
export const open = { draft: 0, step: 0 };
/** What has been typed but not yet answered, which the server's older state must not overwrite.
 * @type {{index: number, draft: Draft, field?: string, count: number, isSent: boolean} | null} */
let ahead = null;

export const drafts = () => Object.assign([...app.state.drafts], ahead && { [ahead.index]: ahead.draft });
export const index = () => Math.max(0, Math.min(open.draft, drafts().length - 1));
/** @returns {Draft | undefined} */
export const draft = () => drafts()[index()];
/** @returns {Step | undefined} */
export const step = () => draft()?.steps[open.step];
/** @param {Step} step */
export const tagsOf = ({ parts, removes, refits }) => [...new Set([...parts, ...removes, ...refits])];

/** Shows a procedure at once, and saves it. Keystrokes in one `field` travel together, and undo as one.
 * @param {number} index @param {Draft} draft @param {string} [field] */
export function save(index, draft, field) {
  changed();
  if (field && ahead?.field === field && !ahead.isSent) return void (ahead.draft = draft);
  void deliver((ahead = { index, draft, field, count: Math.max(index + 1, drafts().length), isSent: false }));
}

/** Tries until it is saved, refused or overtaken: typed text must outlast a full disk or a lost signal.
 * @param {NonNullable<typeof ahead>} mine */
async function deliver(mine) {
  let mayPass = false;
  try {
    await send("set_draft", () => Object.assign(mine, { isSent: true }));
  } catch (error) {
    mayPass = error instanceof Error && (!error.cause || error.message.includes("not saved"));
    if (!app.isUnsaved || !mayPass) toast(reason(error), true);
  }
  app.isUnsaved = mayPass;
  if (mayPass) setTimeout(() => ahead === mine && deliver(mine), RETRY_MS);
  else if (ahead === mine) ahead = null;
  changed();
}

/** @param {(draft: Draft) => unknown} change @param {string} [typedIn] */
export function edit(change, typedIn) {
  const copy = structuredClone(draft());
  if (!copy) return;
  change(copy);
  save(index(), copy, typedIn && `${index()}/${open.step}/${typedIn}`);
}

/** @param {Partial<Step>} values @param {string} [typedIn] */
export const editStep = (values, typedIn) =>
  edit(({ steps }) => {
    const edited = Object.assign(steps[open.step], values);
    edited.advance_when_removed &&= mayAdvance(edited);
  }, typedIn);

/** @param {Step} step */
export const mayAdvance = ({ removes, isolation, reading }) => removes.length > 0 && !isolation && !reading;

/** Gives a part a role in the open step, or takes it out of the step. @param {string} tag @param {string | null} role */
export function cast(tag, role) {
  const current = step();
  if (!current) return;
  /** @param {string[]} tags @param {boolean} isIn */
  const toggled = (tags, isIn) => (!isIn ? tags.filter((other) => other !== tag) : [...new Set([...tags, tag])]);
  const { parts, removes, refits } = current;
  editStep({
    parts: toggled(parts, !!role),
    removes: toggled(removes, role === "removes"),
    refits: toggled(refits, role === "refits"),
  });
}
