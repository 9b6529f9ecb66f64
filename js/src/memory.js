// Does a piece of work once, however often it is asked for.

/**
 * @template T
 * @param {Map<string, T>} memory
 * @param {string} name
 * @param {() => T} make
 */
export function remembered(memory, name, make) {
  const value = memory.get(name) ?? make();
  memory.set(name, value);
  return value;
}
