// The page's widgets, and bringing elements up to date without taking away the focus or a half-made click.

/** @import {Child} from "../../page/dom.js" */
import { byId, element, paragraph, present } from "../../page/dom.js";

const TOAST_MS = { news: 4000, failure: 12_000 };
const HANDLERS = ["onclick", "oninput", "onchange", "onkeydown", "onsubmit"];
const ICONS = {
  undo: "M9 14 4 9l5-5M4 9h10.5a5.5 5.5 0 0 1 0 11H11",
  redo: "m15 14 5-5-5-5m5 5H9.5a5.5 5.5 0 0 0 0 11H13",
  box: "M4 8V4h4m8 0h4v4m0 8v4h-4m-8 0H4v-4M12 9v6m-3-3h6",
  row: "M2 12h20m-3-3 3 3-3 3M5 7v10M10 7v10M15 7v10",
  plus: "M12 5v14M5 12h14",
  minus: "M5 12h14",
  play: "M7 4v16l13-8z",
  pause: "M8 5v14m8-14v14",
  previous: "m15 6-6 6 6 6",
  next: "m9 6 6 6-6 6",
  up: "m6 15 6-6 6 6",
  down: "m6 9 6 6 6-6",
  close: "M6 6l12 12M18 6 6 18",
  tick: "m5 12 5 5 9-10",
  bin: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
  eye: "M2 12s4-7 10-7 10 7 10 7-4 7-10 7S2 12 2 12m13 0a3 3 0 1 1-6 0 3 3 0 0 1 6 0",
  help: "M9 9a3 3 0 1 1 4.5 2.6C12.5 12.2 12 13 12 14m0 4v.01",
};
let toastTimer = 0;

/** Makes `parent`'s children like `children`, keeping each that has the same tag and id.
 * @param {Element} parent @param {Child[]} children */
export function patch(parent, children) {
  /** @param {Node} node */
  const kind = (node) => `${node.nodeName}#${node instanceof Element ? node.id : ""}`;
  /** @type {Map<string, ChildNode[]>} */
  const old = new Map();
  for (const node of [...parent.childNodes].reverse()) old.get(kind(node))?.push(node) ?? old.set(kind(node), [node]);
  const nodes = present(children).map((child) => {
    const fresh = typeof child === "string" ? new Text(child) : child;
    const kept = old.get(kind(fresh))?.pop();
    return kept ? update(kept, fresh) : fresh;
  });
  [...old.values()].flat().forEach((node) => node.remove());
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/** @param {Node} kept @param {Node} fresh */
function update(kept, fresh) {
  if (!(kept instanceof Element && fresh instanceof Element)) {
    if (kept.nodeValue !== fresh.nodeValue) kept.nodeValue = fresh.nodeValue;
    return kept;
  }
  const isField = fresh.matches("input, select, textarea");
  const [value, checked] = ["value", "checked"].map((property) => Reflect.get(fresh, property));
  for (const name of new Set([...kept.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const wanted = fresh.getAttribute(name);
    if (wanted === kept.getAttribute(name)) continue;
    // The page's policy bars the attribute, but not the property.
    if (name === "style") Reflect.get(kept, "style").cssText = wanted ?? "";
    else if (wanted === null) kept.removeAttribute(name);
    else kept.setAttribute(name, wanted);
  }
  HANDLERS.forEach((handler) => Reflect.set(kept, handler, Reflect.get(fresh, handler)));
  patch(kept, [...fresh.childNodes]);
  if (isField && !(kept === document.activeElement && isTextField(kept))) Object.assign(kept, { value, checked });
  return kept;
}

/** @param {unknown} node @returns {node is HTMLInputElement} */
export const isTextField = (node) => node instanceof Element && node.matches("input[type=text], textarea");

/** Gives a field the focus, once the change that was just announced has built it. @param {string} id */
export function focusSoon(id) {
  queueMicrotask(() => {
    const field = document.getElementById(id);
    field?.focus();
    if (field instanceof HTMLInputElement) field.select();
  });
}

/** The server's reasons are clauses. @param {string} text */
export const sentence = (text) =>
  text.replace(/^[a-z](?=[a-z']* )(?!artsight)/, (first) => first.toUpperCase()).replace(/[^.?!…]$/, "$&.");

/** @param {string} text */
export function toast(text, isFailure = false) {
  const box = Object.assign(byId("toast"), { hidden: false, className: isFailure ? "failure" : "" });
  patch(box, [element("span", {}, sentence(text)), iconButton("close", "Dismiss", () => (box.hidden = true))]);
  clearTimeout(toastTimer);
  toastTimer = window.setTimeout(() => (box.hidden = true), isFailure ? TOAST_MS.failure : TOAST_MS.news);
}

/** @param {unknown} error */
export const reason = (error) => (error instanceof Error ? error.message : String(error));

/** Does something that may be refused, and says so if it is. @param {() => unknown} action */
export async function attempt(action) {
  try {
    await action();
  } catch (error) {
    toast(reason(error), true);
  }
}

/** @param {keyof typeof ICONS} name */
export function icon(name) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  svg.setAttribute("viewBox", "0 0 24 24");
  path.setAttribute("d", ICONS[name]);
  svg.append(path);
  return Object.assign(svg, { ariaHidden: "true" });
}

/** @param {Child | Child[]} label @param {() => unknown} action @param {Partial<HTMLButtonElement>} properties */
export const button = (label, action, properties = {}) =>
  Object.assign(
    element("button", { type: "button", onclick: () => void attempt(action) }, ...[label].flat()),
    properties,
  );

/** @param {Child | Child[]} label @param {() => unknown} action @param {Partial<HTMLButtonElement>} properties */
export const primary = (label, action, properties = {}) =>
  button(label, action, { className: "primary", ...properties });

/** @param {keyof typeof ICONS} name @param {string} label @param {() => unknown} action */
export const iconButton = (name, label, action, disabled = false) =>
  button(icon(name), action, { className: `icon icon-${name}`, ariaLabel: label, title: label, disabled });

/** @param {string} className @param {Child[]} children */
export const group = (className, ...children) => element("div", { className }, ...children);

/** @param {string} title @param {Child[]} children */
export const section = (title, ...children) =>
  element("section", { id: title.replace(/\W+/g, "-") }, element("h2", {}, title), ...children);

/** What to do next. @param {string} title @param {string} text @param {Child[]} actions */
export const guide = (title, text, ...actions) =>
  element("div", { id: "guide" }, element("h1", {}, title), paragraph("", text), ...actions);

/** @param {string} label @param {number} [percent] */
export const meter = (label, percent) =>
  group(
    "meter",
    paragraph("", element("span", {}, label), percent !== undefined && `${Math.floor(percent)}%`),
    element("progress", { max: 100, ariaLabel: label, ...(percent !== undefined && { value: percent }) }),
  );

/** @param {string} label @param {HTMLElement} control */
export const field = (label, control) => element("label", { className: "field" }, element("span", {}, label), control);

/** @param {Event} event */
export const controlOf = (event) => /** @type {HTMLInputElement} */ (event.currentTarget);

/** @param {string} id @param {string} value @param {(value: string) => unknown} onInput
 * @param {Partial<HTMLInputElement>} properties */
export const textInput = (id, value, onInput, properties = {}) =>
  element("input", {
    ...{ id, value, type: "text", autocomplete: "off", spellcheck: false, autocapitalize: "off", ...properties },
    oninput: (event) => void onInput(controlOf(event).value),
  });

/** @param {string} label @param {[string, string][]} options value and text @param {string} value
 * @param {(value: string) => unknown} action */
export function select(label, options, value, action) {
  const choices = options.map(([value, text]) => element("option", { value }, text));
  const onchange = (/** @type {Event} */ event) => void attempt(() => action(controlOf(event).value));
  return Object.assign(element("select", { ariaLabel: label, onchange }, ...choices), { value });
}

/** @param {string} label @param {boolean} checked @param {(checked: boolean) => unknown} action */
export function checkbox(label, checked, action) {
  const onchange = (/** @type {Event} */ event) => void action(controlOf(event).checked);
  return element("label", { className: "check" }, element("input", { type: "checkbox", checked, onchange }), label);
}

/** @param {string} accept @returns {Promise<File>} Never settles if no file is chosen. */
export const pickFile = (accept) =>
  new Promise((resolve) => {
    const input = element("input", { type: "file", accept });
    input.onchange = () => input.files?.[0] && resolve(input.files[0]);
    input.click();
  });

// What one click deletes makes room for the next, so a double click would take two.
addEventListener(
  "click",
  (event) => {
    if (event.detail > 1 && event.target instanceof Element && event.target.closest(".danger, .icon-bin"))
      event.stopPropagation();
  },
  true,
);

export const dialog = /** @type {HTMLDialogElement} */ (byId("dialog"));

/** Opens the dialog, or brings it up to date. @param {string} title @param {Child[]} body */
export function showDialog(title, body, className = "") {
  const close = iconButton("close", "Close", () => dialog.close());
  patch(dialog, [element("header", {}, element("h2", { id: "dialog-title" }, title), close), ...body]);
  dialog.className = className;
  if (!dialog.open) dialog.showModal();
}

/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** @param {number} seconds */
export const clock = (seconds) => `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;
