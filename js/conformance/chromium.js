// Drives one page of headless Chromium over its DevTools pipe, which takes no port and no package.

/** @import { Readable, Writable } from "node:stream" */

import { spawn } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const FLAGS = [
  "--headless",
  "--remote-debugging-pipe",
  "--allow-file-access-from-files",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
  "--no-first-run",
  "--disable-quic",
  "--disable-gpu",
  // Nothing here needs a host, so no name resolves.
  "--host-resolver-rules=MAP * ~NOTFOUND",
];
const LOAD_SECONDS = 30;

export class Chromium {
  #profile = mkdtempSync(join(tmpdir(), "pith-signer-chromium-"));
  #process;
  #ended;
  /** @type {Map<number, (reply: any) => void>} */
  #waiting = new Map();
  #lastId = 0;
  #unread = "";
  #errors = "";
  #hasEnded = false;
  /** @type {string | undefined} */
  #session;

  /** @param {URL} page */
  static async open(page) {
    const browser = new Chromium();
    try {
      await browser.#load(page.href);
    } catch (error) {
      await browser.close();
      throw error;
    }
    return browser;
  }

  constructor() {
    // Chromium refuses to start its sandbox as root.
    const sandbox = process.getuid?.() === 0 ? ["--no-sandbox"] : [];
    const flags = [...FLAGS, ...sandbox, `--user-data-dir=${this.#profile}`, "about:blank"];
    this.#process = spawn("chromium", flags, {
      stdio: ["ignore", "ignore", "pipe", "pipe", "pipe"],
    });
    const [, , errors, commands, replies] = this.#process.stdio;
    /** @param {unknown} trouble */
    const note = (trouble) => {
      this.#errors = `${this.#errors}${trouble}`.slice(-2000);
    };
    this.#process.on("error", note);
    errors?.on("data", note);
    commands?.on("error", note);
    replies?.on("error", note);
    /** @type {Readable} */ (replies).setEncoding("utf8").on("data", (text) => this.#receive(text));
    this.#ended = new Promise((resolve) => {
      this.#process.on("close", resolve);
    }).then(() => {
      this.#hasEnded = true;
      this.#waiting.forEach((settle) => settle({ error: `Chromium ended: ${this.#errors}` }));
    });
  }

  /**
   * Calls a module's function in the page. The argument and the result travel as JSON.
   * @param {string} module Its path from the page.
   * @param {string} name
   * @param {unknown} argument
   */
  call(module, name, argument) {
    const loaded = `import(new URL(${JSON.stringify(module)}, location.href))`;
    return this.#evaluate(
      `${loaded}.then((module) => module.${name}(${JSON.stringify(argument)}))`,
    );
  }

  async close() {
    this.#session = undefined;
    // The browser may be gone before it has answered.
    await Promise.allSettled([this.#send("Browser.close", {}), this.#ended]);
    rmSync(this.#profile, { recursive: true, force: true, maxRetries: 5 });
  }

  /** @param {string} url */
  async #load(url) {
    const { targetId } = await this.#send("Target.createTarget", { url: "about:blank" });
    const { sessionId } = await this.#send("Target.attachToTarget", { targetId, flatten: true });
    this.#session = sessionId;
    await this.#send("Page.navigate", { url });
    const deadline = Date.now() + LOAD_SECONDS * 1000;
    while ((await this.#evaluate("location.protocol + document.readyState")) !== "file:complete") {
      if (Date.now() > deadline) {
        throw new Error(`Chromium did not load ${url}`);
      }
      await sleep(20);
    }
  }

  /** @param {string} expression */
  async #evaluate(expression) {
    const parameters = { expression, awaitPromise: true, returnByValue: true };
    const { result, exceptionDetails } = await this.#send("Runtime.evaluate", parameters);
    if (exceptionDetails) {
      throw new Error(`the page threw ${result.description}`);
    }
    return result.value;
  }

  /**
   * @param {string} method
   * @param {object} params
   */
  async #send(method, params) {
    if (this.#hasEnded) {
      throw new Error(`Chromium ended: ${this.#errors}`);
    }
    this.#lastId += 1;
    const id = this.#lastId;
    const message = JSON.stringify({ id, method, params, sessionId: this.#session });
    const reply = await new Promise((resolve) => {
      this.#waiting.set(id, resolve);
      /** @type {Writable} */ (this.#process.stdio[3]).write(`${message}\0`);
    });
    this.#waiting.delete(id);
    if (reply.error) {
      throw new Error(`${method}: ${JSON.stringify(reply.error)}`);
    }
    return reply.result;
  }

  /** @param {string} text */
  #receive(text) {
    const messages = (this.#unread + text).split("\0");
    this.#unread = messages.pop() ?? "";
    for (const message of messages.map((json) => JSON.parse(json))) {
      this.#waiting.get(message.id)?.(message);
    }
  }
}
