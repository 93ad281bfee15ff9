import { expect, test } from 'vitest';
import { BlobIndex } from '../repository/blob-index.js';
import { Cipher, type Allocate } from '../repository/cipher.js';
import { Sealer } from './sealer.js';

test.for(['before', 'after'])('a bit that flips %s encryption stops the backup', (when) => {
  class Faulty extends Cipher {
    override encrypt(plain: Uint8Array, into?: Allocate) {
      const payload = Buffer.from(plain);
      if (when === 'before') payload[0] ^= 1;
      const sealed = super.encrypt(payload, into);
      if (when === 'after') sealed[16] ^= 1;
      return sealed;
    }
  }
  const sealer = new Sealer(new Faulty(Buffer.alloc(64, 1)), new BlobIndex(), true);
  expect(() => sealer.add('data', Buffer.from('too short to compress'))).toThrow(/changed in memory/);
});
