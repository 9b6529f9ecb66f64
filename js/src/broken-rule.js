// How a check says that an input breaks a rule.

/** @import { Problem } from "../types.js" */

export class BrokenRule extends Error {
  /**
   * @param {Problem["verdict"]} verdict
   * @param {string} rule
   * @param {string} message
   */
  constructor(verdict, rule, message) {
    super(message);
    this.verdict = verdict;
    this.rule = rule;
  }
}

/** @type {(rule: string, message: string) => BrokenRule} */
export const notValid = (rule, message) => new BrokenRule("not valid", rule, message);

/** @type {(rule: string, message: string) => BrokenRule} */
export const unreadable = (rule, message) => new BrokenRule("unreadable", rule, message);

/** @type {(rule: string, message: string) => BrokenRule} */
export const undecided = (rule, message) => new BrokenRule("undecided", rule, message);

/**
 * Runs a check, and returns the rule that it breaks as a value. Any other error passes through, so
 * that a failing engine is never taken for a finding about the input.
 * @template T
 * @param {() => T | Promise<T>} check
 * @returns {Promise<T | BrokenRule>}
 */
export async function attempt(check) {
  try {
    return await check();
  } catch (error) {
    if (error instanceof BrokenRule) {
      return error;
    }
    throw error;
  }
}

/**
 * Says which input a check was about.
 * @template T
 * @param {string} subject
 * @param {() => T | Promise<T>} check
 * @returns {Promise<T>}
 */
export async function about(subject, check) {
  const outcome = await attempt(check);
  if (outcome instanceof BrokenRule) {
    throw new BrokenRule(outcome.verdict, outcome.rule, `${subject}: ${outcome.message}`);
  }
  return outcome;
}

/**
 * Gives a check's failure the outcome of the wider rule that asked for the check.
 * @template T
 * @param {Problem["verdict"]} verdict
 * @param {string} rule
 * @param {string} subject
 * @param {() => T | Promise<T>} check
 * @returns {Promise<T>}
 */
export async function underRule(verdict, rule, subject, check) {
  const outcome = await attempt(check);
  if (outcome instanceof BrokenRule) {
    throw new BrokenRule(verdict, rule, `${subject}: ${outcome.message}`);
  }
  return outcome;
}
