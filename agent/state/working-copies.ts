import { join } from 'node:path';
import { z } from 'zod';
import type { WorkingCopy } from '../../shared/generated/bkp/v1/link.js';
import type { Logger } from '../../shared/log.js';
import { StateFile } from '../../shared/state-file.js';
import { ifPossible } from './dispensable.js';

const schema = z.object({
  version: z.literal(1),
  sources: z.array(z.object({ source: z.string(), bytes: z.int().nonnegative() })),
});

export function workingCopiesFile(folder: string): StateFile<z.infer<typeof schema>> {
  return new StateFile(join(folder, 'working-copies.json'), schema);
}

/** Each source's size at its last run. */
export class WorkingCopies {
  sizes: WorkingCopy[];

  constructor(
    private readonly folder: string,
    private readonly log: Logger,
  ) {
    this.sizes = ifPossible(log, () => workingCopiesFile(folder).read()?.sources) ?? [];
  }

  record(measured: WorkingCopy): void {
    this.keep([...this.sizes.filter(({ source }) => source !== measured.source), measured]);
  }

  /** A source that was removed or renamed would otherwise be counted for ever. */
  keepOnly(sources: string[]): void {
    this.keep(this.sizes.filter(({ source }) => sources.includes(source)));
  }

  private keep(sources: WorkingCopy[]): void {
    this.sizes = sources;
    ifPossible(this.log, () => workingCopiesFile(this.folder).write({ version: 1, sources }));
  }
}
