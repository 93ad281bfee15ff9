import { randomBytes } from 'node:crypto';

const DEGREE = 53n;
const LEADING_TERM = 1n << DEGREE;
const X = 2n;

/** A random irreducible polynomial over GF(2), in hex. We never use it, but restic chunks with it. */
export function randomChunkerPolynomial(): string {
  for (;;) {
    const candidate = BigInt.asUintN(Number(DEGREE), randomBytes(8).readBigUInt64LE()) | LEADING_TERM | 1n;
    if (isIrreducible(candidate)) return candidate.toString(16);
  }
}

/** Rabin's test. For a prime degree n it comes down to x^(2^n) = x. */
function isIrreducible(polynomial: bigint): boolean {
  let power = X;
  for (let squarings = 0n; squarings < DEGREE; squarings++) power = squareModulo(power, polynomial);
  return power === X;
}

function squareModulo(value: bigint, modulus: bigint): bigint {
  let square = 0n;
  for (let bit = DEGREE - 1n; bit >= 0n; bit--) {
    square <<= 1n;
    if (square & LEADING_TERM) square ^= modulus;
    if ((value >> bit) & 1n) square ^= value;
  }
  return square;
}
