/** A file's contents: its text, or its bytes in UTF-8. */
export type Text = string | Uint8Array;

export type Verdict = "valid" | "not valid" | "undecided" | "unreadable";

export type Kind =
  "record" | "event" | "integrity event" | "bundle" | "detached receipt" | "bare signature";

export type KeyStatus = "next" | "active" | "retired" | "revoked" | "cancelled";

/** Reads a file of a mirror, such as `log/checkpoint`. Null means that there is no such file. */
export type LogReader = (path: string) => Promise<Uint8Array | null> | Uint8Array | null;

export interface Options {
  /** The saved key document, or bare key entries. An evidence file can do without. */
  keys?: Text | undefined;
  /** The pin: a key's fingerprint, or a statement's hash. */
  trust?: string | undefined;
  /** Files of one or more proofs each. */
  proofs?: readonly Text[] | undefined;
  /** A mirror of the log. Every entry of it is read. */
  log?: LogReader | undefined;
  /** True by default with `proofs` or `log`, and always with a policy or an evidence file. */
  requireLogged?: boolean | undefined;
  /** The verifier's own witness policy. */
  policy?: Text | undefined;
  /** OpenTimestamps files. */
  anchors?: readonly Uint8Array[] | undefined;
  /** The file that a detached receipt is for. */
  raw?: Uint8Array | undefined;
  /** The most seconds since the keys were shown to be the newest. */
  maxAge?: number | undefined;
  /** The freshness note that came with `keys`. */
  freshness?: Text | undefined;
  /** The time for `maxAge`, as a date or in RFC 3339. The default is the clock's. */
  now?: Date | string | undefined;
}

/** What an anchor claims. It is never verified, since that takes Bitcoin's block headers. */
export type Claim =
  { block: number; merkle_root: string } | { calendar: string; commitment: string };

export interface Problem {
  verdict: Exclude<Verdict, "valid">;
  /** The id of a rule in the format pages, or else `options`, `engine` or `internal`. */
  rule: string;
  message: string;
}

/** Times are in UTC with six decimals, as in `2027-01-11T00:00:00.000000Z`. */
export interface Signature {
  /** The outcome of this signature alone. Only the result's verdict speaks for the document. */
  verdict: Verdict;
  /** Where its document is, as in `events[2].payload`. It is empty for the outermost one. */
  place: string;
  kind: Kind;
  sha256: string;
  /** The canonical JSON whose digest was signed, or null if the document does not hold it. */
  content: string | null;
  /** The id of the key that made it or, while `keyStatus` is null, the id that it states. */
  keyId: string | null;
  fingerprint: string | null;
  /** Null unless a key in use made the signature. */
  keyStatus: KeyStatus | null;
  /** The time that the document states, which its signer's key does not vouch for. */
  claimedAt: string | null;
  /** Null if no log or proof could tell. */
  logged: boolean | null;
  loggedAt: string | null;
  logIndex: number | null;
  witnessedAt: string | null;
  anchors: Claim[];
  warnings: string[];
}

export interface Result {
  verdict: Verdict;
  /** The message of the first problem, or null if the verdict is "valid". */
  reason: string | null;
  /** The gravest come first. */
  problems: Problem[];
  /** Every warning, those of the signatures included. */
  warnings: string[];
  kind: Kind | null;
  sha256: string | null;
  pithNumber: string | null;
  signatures: Signature[];
  /** The places of other signers' events, whose signatures were not checked. */
  unchecked: string[];
  /** The places of the members that no checked signature covers. */
  notSigned: string[];
  /** The origin of the key history in use, or null if there is none. */
  origin: string | null;
  /** The hash of that history's last statement. */
  pin: string | null;
}

/**
 * Verifies one document or evidence file. It takes text, since `JSON.parse` loses `1.0`.
 * The promise is never rejected: whatever stops a check is a verdict other than "valid".
 */
export function verify(text: Text, options?: Options): Promise<Result>;
