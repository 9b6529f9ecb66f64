// Gathers what the checks find, and ranks it into one verdict.

/** @import { Problem, Result } from "../types.js" */

import { BrokenRule, attempt, undecided } from "./broken-rule.js";
import { EngineFailure } from "./engine.js";

const GRAVEST_FIRST = ["not valid", "unreadable", "undecided"];

export class Report {
  /** @type {Omit<Result, "verdict" | "reason" | "problems" | "warnings">} */
  facts = {
    kind: null,
    sha256: null,
    pithNumber: null,
    signatures: [],
    unchecked: [],
    notSigned: [],
    origin: null,
    pin: null,
  };
  /** @type {Problem[]} */
  problems = [];
  /** @type {Set<string>} */
  #warnings = new Set();

  /** @param {BrokenRule} broken */
  add({ verdict, rule, message }) {
    this.problems.push({ verdict, rule, message });
  }

  /** @param {string} warning */
  warn(warning) {
    this.#warnings.add(warning);
  }

  /**
   * Runs a check whose failure does not stop the others.
   * @template T
   * @param {() => T | Promise<T>} check
   * @returns {Promise<T | undefined>} Undefined if it broke a rule.
   */
  async check(check) {
    const outcome = await attempt(check);
    if (outcome instanceof BrokenRule) {
      this.add(outcome);
      return undefined;
    }
    return outcome;
  }

  /**
   * Records what ended the checks early. Even an error that nobody foresaw, such as running out of
   * memory, leaves a problem behind, so the verdict is never "valid".
   * @param {unknown} error
   */
  stop(error) {
    if (error instanceof BrokenRule) {
      this.add(error);
    } else if (error instanceof EngineFailure) {
      this.add(undecided("engine", error.message));
    } else {
      const cause = error instanceof Error ? `: ${error.message}` : "";
      this.add(undecided("internal", `the checks could not be finished${cause}`));
    }
  }

  /** @returns {Result} */
  finish() {
    const problems = GRAVEST_FIRST.flatMap((verdict) =>
      this.problems.filter((problem) => problem.verdict === verdict),
    );
    return {
      verdict: problems[0]?.verdict ?? "valid",
      reason: problems[0]?.message ?? null,
      problems,
      warnings: [...this.#warnings],
      ...this.facts,
    };
  }
}
