// Whether 32 bytes name a point at all. WebCrypto imports any bytes as a key, and tells only when
// a signature fails, but a recovery key or a witness's key may have signed nothing.
// No point is computed here, and the answer can only refuse a key.

/**
 * The curve has a point with this y if (y² − 1) / (d y² + 1) is a square, where d is
 * −121665 / 121666. Multiplying by a square clears the fractions, and leaves the answer as it is.
 * @param {bigint} y
 * @param {bigint} prime
 */
export function isOnCurve(y, prime) {
  const product = (y * y - 1n) * (121666n - 121665n * y * y) * 121666n;
  return isSquare(((product % prime) + prime) % prime, prime);
}

/**
 * Euler's criterion.
 * @param {bigint} value
 * @param {bigint} prime
 */
function isSquare(value, prime) {
  let power = 1n;
  for (const bit of ((prime - 1n) / 2n).toString(2)) {
    power = (power * power * (bit === "1" ? value : 1n)) % prime;
  }
  return power !== prime - 1n;
}
