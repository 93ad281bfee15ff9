import { openBlob, reusableBuffer, type PackedBlob } from '../repository/blob.js';
import { Cipher } from '../repository/cipher.js';
import { idOf, type Id } from '../repository/layout.js';
import { MIB } from '../sizes.js';

export type CheckTasks = {
  verifyPack(input: { id: Id; bytes: Uint8Array; blobs: PackedBlob[] }): {
    matchesName: boolean;
    badBlobs: Id[];
  };
};

/** The work that a check gives to worker threads. */
export function createTasks({ key }: { key: Uint8Array }): CheckTasks {
  const cipher = new Cipher(key);
  const space = reusableBuffer(8 * MIB);

  function opens({ id, offset, length, uncompressedLength }: PackedBlob, pack: Uint8Array): boolean {
    try {
      openBlob(cipher, { id, bytes: pack.subarray(offset, offset + length), uncompressedLength }, space);
      return true;
    } catch {
      return false;
    }
  }

  return {
    verifyPack: ({ id, bytes, blobs }) => ({
      matchesName: idOf(bytes) === id,
      badBlobs: blobs.filter((blob) => !opens(blob, bytes)).map((blob) => blob.id),
    }),
  };
}
