import { join } from 'node:path';
import { z } from 'zod';
import type { WorkingCopy } from '../../shared/generated/bkp/v1/link.js';
import { StateFile } from '../../shared/state-file.js';

/** As many as a heartbeat may carry. */
const MAX_SOURCES = 100;

const schema = z.object({
  version: z.literal(1),
  sources: z.array(z.object({ source: z.string(), bytes: z.int().nonnegative() })),
});

export function workingCopiesFile(folder: string): StateFile<z.infer<typeof schema>> {
  return new StateFile(join(folder, 'working-copies.json'), schema);
}

/** Newest first, so that sources which no longer run are the ones that drop out. */
export function withMeasurement(known: WorkingCopy[], measured: WorkingCopy): WorkingCopy[] {
  return [measured, ...known.filter(({ source }) => source !== measured.source)].slice(0, MAX_SOURCES);
}
