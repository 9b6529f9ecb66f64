// Reads inputs as text, and undoes what editors do to them.

/** @import { Text } from "../types.js" */

import { unreadable } from "./broken-rule.js";

const UTF8_DECODER = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });
const WHITE_SPACE = /\p{White_Space}/u;
const WHITE_SPACE_OR_MARK = /[\p{White_Space}\uFEFF]/u;
const LONGEST_QUOTATION = 80;

/**
 * @param {Text} input
 * @param {string} rule The rule that asks for UTF-8.
 * @returns {string} The text, without a byte-order mark.
 */
export function decodeText(input, rule) {
  let text;
  try {
    text = typeof input === "string" ? input : UTF8_DECODER.decode(input);
  } catch {
    throw unreadable(rule, "it is not UTF-8");
  }
  if (hasLoneSurrogate(text)) {
    throw unreadable(rule, "it has half of a surrogate pair");
  }
  return text.startsWith("\uFEFF") ? text.slice(1) : text;
}

/** @param {string} text */
export function hasLoneSurrogate(text) {
  return /\p{Surrogate}/u.test(text);
}

/**
 * The lines of a checkpoint, a proof or a note, under `checkpoint-tidy`.
 * @param {Text} input
 */
export function tidyLines(input) {
  const text = trimAround(decodeText(input, "checkpoint-tidy"), WHITE_SPACE_OR_MARK);
  const lines = text.split("\n").map((line) => trimAfter(line));
  return lines.filter((line, index) => line !== "" || lines[index - 1] !== "");
}

/**
 * JavaScript's own `trim` has another idea of white space than Unicode has.
 * @param {string} text
 */
export function trimAround(text, dropped = WHITE_SPACE) {
  let start = 0;
  while (start < text.length && dropped.test(text[start])) {
    start += 1;
  }
  return trimAfter(text.slice(start), dropped);
}

/**
 * A loop, since a pattern that ends in `+$` takes quadratic time on a long run of spaces.
 * @param {string} text
 */
export function trimAfter(text, dropped = WHITE_SPACE) {
  let end = text.length;
  while (end > 0 && dropped.test(text[end - 1])) {
    end -= 1;
  }
  return text.slice(0, end);
}

/** @param {string[]} lines */
export function joinLines(lines) {
  return lines.map((line) => `${line}\n`).join("");
}

/**
 * A stranger's text, for a message: short, and with nothing that can steer a terminal or reorder
 * the words around it.
 * @param {string} text
 */
export function quote(text) {
  const start = JSON.stringify(text.slice(0, LONGEST_QUOTATION));
  const plain = start.replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, "\uFFFD");
  return text.length > LONGEST_QUOTATION ? `${plain}…` : plain;
}
