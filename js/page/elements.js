// Makes the page's elements. Text only ever becomes a text node.

/** Controls, and characters that hide or reorder the text around them. */
const INVISIBLE = /[^\P{Cc}\n]|[\p{Cf}\p{Zl}\p{Zp}]/gu;

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @param {string} tag
 * @param {string} classes
 * @param {(Node | string | null)[]} children
 */
export function element(tag, classes, ...children) {
  const made = document.createElement(tag);
  made.className = classes;
  for (const child of children) {
    if (child !== null) {
      made.append(typeof child === "string" ? child.replace(INVISIBLE, spellOut) : child);
    }
  }
  return made;
}

/** @param {string} character */
function spellOut(character) {
  return `\\u{${character.codePointAt(0)?.toString(16)}}`;
}
