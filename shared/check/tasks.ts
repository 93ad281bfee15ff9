import { openBlob, reusableBuffer, type SealedBlob } from '../repository/blob.js';
import { Cipher } from '../repository/cipher.js';
import { idOf, type Id } from '../repository/layout.js';
import { blobsIn, type Pack } from '../repository/pack.js';
import { MIB } from '../sizes.js';
import { asBuffer } from '../threads/memory.js';

export type CheckTasks = {
  verifyPack(input: { pack: Pack; bytes: Uint8Array }): { matchesName: boolean; badBlobs: Id[] };
  /** Whether each opens and hashes right. */
  verifyBlobs(blobs: SealedBlob[]): boolean[];
};

/** The work that a check or a prune gives to worker threads. */
export function createTasks({ key }: { key: Uint8Array }): CheckTasks {
  const cipher = new Cipher(key);
  const space = reusableBuffer(8 * MIB);

  function opens(blob: SealedBlob): boolean {
    try {
      openBlob(cipher, blob, space);
      return true;
    } catch {
      return false;
    }
  }

  return {
    verifyPack({ pack, bytes }) {
      const bad = blobsIn({ ...pack, header: asBuffer(pack.header) }).filter(
        ({ id, offset, length, uncompressedLength }) =>
          !opens({ id, bytes: bytes.subarray(offset, offset + length), uncompressedLength }),
      );
      return { matchesName: idOf(bytes) === pack.id, badBlobs: bad.map(({ id }) => id) };
    },
    verifyBlobs: (blobs) => blobs.map(opens),
  };
}
