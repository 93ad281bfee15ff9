import { randomBytes } from 'node:crypto';
import { appendFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { linuxSource } from '../harness/linux-source.js';

const MIB = 1 << 20;

/** Each makes its data, in `folder` if need be, and returns the path to back up. */
export const DATA_SETS: Record<string, (folder: string) => string> = {
  linux: () => linuxSource(),

  /** Incompressible: 100 files of photo size and one of 512 MiB. */
  media(folder) {
    mkdirSync(folder);
    for (let photo = 0; photo < 100; photo++)
      writeFileSync(join(folder, `${photo}.jpg`), randomBytes(5 * MIB));
    for (let part = 0; part < 16; part++) appendFileSync(join(folder, 'film.mp4'), randomBytes(32 * MIB));
    return folder;
  },

  /** Ten small files, where start-up and the password's cost are all there is. */
  tiny(folder) {
    mkdirSync(folder);
    for (let note = 0; note < 10; note++) writeFileSync(join(folder, `${note}.txt`), `note ${note}\n`);
    return folder;
  },
};
