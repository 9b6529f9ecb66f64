// Lays canonical JSON out for reading. It is not parsed, so each value stays exactly as it was signed.

const MAX_SHOWN_CHARACTERS = 200_000;
const STRING_OR_PUNCTUATION = /"(?:[^"\\]|\\.)*"?|\{\}|\[\]|[{}[\],:]/g;

/** @param {string} canonical */
export function laidOut(canonical) {
  let depth = 0;
  const newLine = () => `\n${"  ".repeat(depth)}`;
  const shown = canonical.slice(0, MAX_SHOWN_CHARACTERS).replace(STRING_OR_PUNCTUATION, (token) => {
    switch (token) {
      case "{":
      case "[":
        depth += 1;
        return token + newLine();
      case "}":
      case "]":
        depth -= 1;
        return newLine() + token;
      case ",":
        return token + newLine();
      case ":":
        return ": ";
      default:
        return token;
    }
  });
  const left = canonical.length - MAX_SHOWN_CHARACTERS;
  return left > 0 ? `${shown}\n… and ${left} more characters` : shown;
}
