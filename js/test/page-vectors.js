// The vectors in the format pages, and a registry that is put together from them.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

const PAGES = ["formats", "log-format", "witness-format"]
  .map((name) => readFileSync(new URL(`../../docs/${name}.md`, import.meta.url), "utf8"))
  .join("");

/** @param {string} name */
export function vector(name) {
  const match = new RegExp(`<!-- vector: ${name} -->\n\`\`\`\\w+\n([^\`]*)`).exec(PAGES);
  assert.ok(match, `the pages have no vector ${name}`);
  return match[1];
}

/** The key document after the two statements. */
export function keyDocument() {
  const active = JSON.parse(vector("listed-key"));
  const history = [JSON.parse(vector("create")), JSON.parse(vector("schedule"))];
  const { key, rotates_at } = history[1].statement;
  const next = {
    ...active,
    ...key,
    public_key_hex: Buffer.from(key.public_key_b64, "base64").toString("hex"),
    fingerprint_sha256_b32_first128bits: "NI4AHVPQLGICUHDNV66JXJDSSI",
    fingerprint_sha256_hex: history[1].signatures[1].fingerprint,
    status: "next",
    activates_at: rotates_at,
    rotates_at: null,
  };
  return JSON.stringify({
    ...active,
    origin: "registry.example",
    keys: [active, next],
    untrusted_keys: [],
    log: { verifier_key: vector("verifier-key").trim() },
    history,
  });
}

/** The record's proof, under the cosigned checkpoint. */
export function cosignedProof() {
  const [path] = vector("proof").split("\n\n");
  return `${path}\n\n${vector("cosigned")}`;
}

export function anchorFile() {
  const rows = vector("anchor").split("\n");
  const hex = rows.map((row) => row.slice("header      ".length).replaceAll(" ", ""));
  return Buffer.from(hex.join(""), "hex");
}
