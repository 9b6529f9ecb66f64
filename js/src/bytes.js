// Bytes, and their spellings: hex, base64, base32 and UTF-8.

const BASE32_ALPHABET = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567";
const HEX_PAIRS = Array.from({ length: 256 }, (_, byte) => byte.toString(16).padStart(2, "0"));
const UTF8_ENCODER = new TextEncoder();

/** @param {string} text */
export function utf8(text) {
  return UTF8_ENCODER.encode(text);
}

/** @param {ArrayLike<number>[]} parts */
export function joinBytes(...parts) {
  const joined = new Uint8Array(parts.reduce((length, part) => length + part.length, 0));
  let offset = 0;
  for (const part of parts) {
    joined.set(part, offset);
    offset += part.length;
  }
  return joined;
}

/** @param {Uint8Array} bytes */
export function toHex(bytes) {
  let hex = "";
  for (const byte of bytes) {
    hex += HEX_PAIRS[byte];
  }
  return hex;
}

/** @param {string} hex Whole pairs of hex digits, which the caller has checked. */
export function fromHex(hex) {
  const bytes = new Uint8Array(hex.length / 2);
  for (let index = 0; index < bytes.length; index += 1) {
    bytes[index] = Number.parseInt(hex.slice(2 * index, 2 * index + 2), 16);
  }
  return bytes;
}

/** @param {Uint8Array} bytes */
export function toBase64(bytes) {
  return btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
}

/**
 * @param {unknown} text
 * @param {number} [length] How many bytes it must hold.
 * @returns {Uint8Array | null} Null unless this is the one spelling of those bytes.
 */
export function fromBase64(text, length) {
  if (typeof text !== "string") {
    return null;
  }
  let binary;
  try {
    binary = atob(text);
  } catch {
    return null;
  }
  // `atob` forgives spaces, missing padding and unused bits, none of which survives the way back.
  if (btoa(binary) !== text || binary.length !== (length ?? binary.length)) {
    return null;
  }
  const bytes = new Uint8Array(binary.length);
  for (let index = 0; index < bytes.length; index += 1) {
    bytes[index] = binary.charCodeAt(index);
  }
  return bytes;
}

/** @param {Uint8Array} bytes At least one, the most significant first. */
export function bigEndian(bytes) {
  return BigInt(`0x${toHex(bytes)}`);
}

/**
 * The first 26 base32 characters of a hash, which are its first 130 bits.
 * @param {string} hash
 */
export function base32Start(hash) {
  const bits = BigInt(`0x${hash}`) >> 126n;
  const digits = [...bits.toString(32).padStart(26, "0")];
  return digits.map((digit) => BASE32_ALPHABET[Number.parseInt(digit, 32)]).join("");
}

/**
 * The first 128 bits of 26 base32 characters, in hex.
 * @param {string} characters In upper case.
 */
export function base32StartToHex(characters) {
  let bits = 0n;
  for (const character of characters) {
    bits = (bits << 5n) | BigInt(BASE32_ALPHABET.indexOf(character));
  }
  return (bits >> 2n).toString(16).padStart(32, "0");
}
