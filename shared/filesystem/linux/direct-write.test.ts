import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { expect, test } from 'vitest';
import { scratchFolder } from '../../../test/harness/scratch.js';
import { MIB } from '../../sizes.js';
import { alignedBuffer, writeDirectly, writeStreamDirectly } from './direct-write.js';

const SIZES = [0, 1, 4096, MIB - 1, MIB, 3 * MIB + 17];

test.for(SIZES)('%i bytes arrive whole, however they lie in memory', async (size) => {
  const data = randomBytes(size);
  const aligned = alignedBuffer(size + 1);
  const pieces = Array.from({ length: Math.ceil(size / 70_001) }, (_, at) =>
    data.subarray(at * 70_001, (at + 1) * 70_001),
  );
  const path = join(scratchFolder(), 'file');
  for (const way of ['aligned', 'shifted', 'in pieces', 'in one piece']) {
    const file = await open(path, 'w');
    const start = way === 'shifted' ? 1 : 0;
    aligned.set(data, start);
    if (way.startsWith('in'))
      await writeStreamDirectly(file, Readable.from(way === 'in pieces' ? pieces : [data]));
    else await writeDirectly(file, aligned.subarray(start, start + size), 0);
    await file.close();
    expect(readFileSync(path).equals(data), way).toBe(true);
  }
});
