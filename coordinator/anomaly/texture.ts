import { isUtf8 } from 'node:buffer';
import { compress } from '../../shared/repository/zstd.js';
import { KIB } from '../../shared/sizes.js';

/** Ransomware in a hurry encrypts only the start of each file, so that is where to look. */
export const HEAD_BYTES = 4 * KIB;
/** As many as JPEG, gzip, zip and MP4 files each have in common. */
const SIGNATURE_BYTES = 3;
/** Leaves room for a header before the ciphertext. */
const DENSE = 0.9;
/** Lower, so that a format whose files fall on both sides of `DENSE` is still known from the old ones. */
const FAIRLY_DENSE = 0.6;

/** `dense` does not compress, and `blank` is one byte repeated. */
export type Texture = 'plain' | 'dense' | 'blank';

/**
 * Judges the starts of new files by those of the files that were lost. Photos and archives are as dense as
 * ciphertext, but a new edition of one still begins as the old ones did.
 */
export function textureJudge(oldHeads: Buffer[]): (newHead: Buffer) => Texture {
  const formatOf = (head: Buffer, texture: Texture): string =>
    texture + head.toString('hex', 0, SIGNATURE_BYTES);
  const familiar = new Set(oldHeads.map((head) => formatOf(head, textureOf(head, FAIRLY_DENSE))));
  return (head) => {
    const texture = textureOf(head, DENSE);
    return familiar.has(formatOf(head, texture)) ? 'plain' : texture;
  };
}

function textureOf(head: Buffer, dense: number): Texture {
  if (head.length > SIGNATURE_BYTES && head.every((byte) => byte === head[0])) return 'blank';
  // A few words of text do not compress either.
  return compress(head).length >= dense * head.length && !isUtf8(head) ? 'dense' : 'plain';
}
