import type { Id } from './layout.js';
import type { Pack } from './pack.js';
import type { Repository } from './repository.js';

// What an index file says, as pack headers, which load fifteen times faster than its JSON.
// For each pack: its id, its size, its header's length, and its header.

const SIZE_AT = 32;
const HEADER_LENGTH_AT = 36;
const HEADER_AT = 40;

/** A smaller file is parsed sooner than a memo is opened. */
export const MIN_MEMO_FILE_BYTES = 16 * 1024;

export async function rememberIndex({ memos }: Repository, file: Id, packs: Pack[]): Promise<void> {
  const parts = packs.flatMap(({ id, size, header }) => {
    const start = Buffer.alloc(HEADER_AT);
    start.write(id, 'hex');
    start.writeUInt32LE(size, SIZE_AT);
    start.writeUInt32LE(header.length, HEADER_LENGTH_AT);
    return [start, header];
  });
  await memos?.write('indexes', file, parts);
}

export async function recallIndex({ memos }: Repository, file: Id): Promise<Pack[] | undefined> {
  let rest = await memos?.read('indexes', file);
  if (!rest) return undefined;
  const packs: Pack[] = [];
  while (rest.length > 0) {
    const end = HEADER_AT + rest.readUInt32LE(HEADER_LENGTH_AT);
    const header = rest.subarray(HEADER_AT, end);
    packs.push({ id: rest.toString('hex', 0, SIZE_AT), size: rest.readUInt32LE(SIZE_AT), header });
    rest = rest.subarray(end);
  }
  return packs;
}
