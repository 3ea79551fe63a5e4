// Builds elements. Text only ever becomes text nodes, so no tag or instruction can be taken for markup.

/** @typedef {Node | string | null | undefined | false} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {Child[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...present(children));
  return made;
}

/** @template T @param {(T | null | undefined | false | "")[]} items */
export const present = (items) => /** @type {T[]} */ (items.filter(Boolean));

/** @param {string} className @param {Child[]} children */
export const paragraph = (className, ...children) => element("p", { className }, ...children);

/** Voice control reads the label, so each is a short, distinct phrase.
 * @param {string} label @param {() => unknown} action */
export const button = (label, action, className = "") =>
  element("button", { type: "button", className, onclick: () => void action() }, label);

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

export const remPx = () => parseFloat(getComputedStyle(document.documentElement).fontSize);
